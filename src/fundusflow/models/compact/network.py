"""One of three bodies behind the interface of a segmentation network."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from torch import Tensor, nn

from fundusflow.errors import FundusflowError
from fundusflow.inference.model_file import Weights
from fundusflow.inference.network import (
    IMAGENET_CONTRAST,
    SegmentationNetwork,
    contrast,
    load_weights,
)
from fundusflow.models.compact.resnet_unet import ResNetUnet
from fundusflow.models.compact.settings import CompactModel
from fundusflow.schema import unknown_name


class CompactNetwork(SegmentationNetwork):
    def __init__(self, model: CompactModel, encoder: Path | None = None) -> None:
        """`encoder` holds ImageNet weights to start from."""
        super().__init__()
        self.outputs, self.temperature, self.stride = model.outputs, model.temperature, model.stride
        self.norms_follow_convolutions = model.is_shipped_design
        self.body = _body(model, encoder)

    def forward(self, images: Tensor) -> Tensor:
        return self.body(contrast(images, IMAGENET_CONTRAST)).float()

    def logits(self, images: Tensor) -> Tensor:
        return self(images) / self.temperature

    def load(self, weights: Weights) -> None:
        load_weights(self.body, weights)


def as_stored(weights: Weights) -> Weights:
    """A model file holds the body's weights, with its kernels in half precision."""
    return {
        name.removeprefix("body."): array.astype(np.float16) if array.ndim == 4 else array
        for name, array in weights.items()
    }


def _body(model: CompactModel, encoder: Path | None) -> nn.Module:
    if model.network:
        return model.network.load()(len(model.outputs))
    if model.encoder:
        return _library_network(model, encoder)
    body = ResNetUnet(len(model.outputs))
    if encoder:
        imagenet = load_file(encoder)
        load_weights(body.encoder, {name: imagenet[name] for name in body.encoder.state_dict()})
    return body


def _library_network(model: CompactModel, encoder: Path | None) -> nn.Module:
    import segmentation_models_pytorch as smp
    import timm

    architecture = str(model.architecture).lower()
    if architecture not in smp.MODEL_ARCHITECTURES_MAPPING:
        known = smp.MODEL_ARCHITECTURES_MAPPING
        raise FundusflowError(f"Correct `architecture`: {unknown_name(architecture, known)}")
    if not timm.is_model(str(model.encoder)):
        raise FundusflowError(
            f"timm has no encoder '{model.encoder}'. Choose one of timm.list_models()."
        )
    weights: dict[str, Any] = {"encoder_weights": None}
    if encoder:
        weights = {"encoder_weights": True, "pretrained_cfg_overlay": {"file": str(encoder)}}
    return smp.create_model(
        architecture, f"tu-{model.encoder}", classes=len(model.outputs), **weights
    )
