"""The ImageNet weights that compact networks start from."""

import shutil
from pathlib import Path

from fundusflow.errors import FundusflowError

ENCODER = "resnet18.tv_in1k"


def obtain_encoder(data_dir: Path, download: bool, out: Path) -> None:
    source = data_dir / "encoders" / f"{ENCODER}.safetensors"
    remedy = f"Save model.safetensors of https://huggingface.co/timm/{ENCODER} as {source}"
    if not source.exists():
        if not download:
            raise FundusflowError(f"The encoder's weights are missing. {remedy}")
        from huggingface_hub import hf_hub_download

        try:
            source = Path(hf_hub_download(f"timm/{ENCODER}", "model.safetensors"))
        except OSError as error:
            raise FundusflowError(f"The encoder did not download ({error}). {remedy}") from error
    shutil.copyfile(source, out)
