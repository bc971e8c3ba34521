"""Lesions alone, by fundus-lesions-toolkit's default network: a U-Net on SE-ResNeXt-50.

It runs as there: at 1024 px, in float32, one photograph at a time. Its weights are random, which
changes nothing in its speed. Usage: lesion_toolkit.py OUT PHOTOGRAPH...
"""

import sys
from pathlib import Path

import cv2
import segmentation_models_pytorch as smp
import torch

SIDE = 1024

if __name__ == "__main__":
    out, *photographs = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    unet = smp.Unet("se_resnext50_32x4d", encoder_weights=None, classes=5).to(device).eval()
    for path in photographs:
        rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        square = cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        image = torch.from_numpy(square).to(device).permute(2, 0, 1).contiguous()[None] / 127.5 - 1
        with torch.inference_mode():
            classes = unet(image)[0].max(dim=0).indices.byte().cpu().numpy()
        mask = cv2.resize(classes, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        cv2.imwrite(str(out / f"{path.stem}.png"), mask)
