"""Playout's augmentations. Albumentations is frozen, so it stays behind this module."""

import math

import albumentations as A
import cv2
import numpy as np

from fundusflow.imaging.arrays import Image
from fundusflow.training.settings import Augmentation

ELASTIC_SMOOTHNESS = 8  # pixels


class Augmenter:
    """Turns a window around a point into a patch. Equal seeds give equal patches."""

    def __init__(self, limits: Augmentation, patch: int) -> None:
        # Wide enough that the most turned, sheared and shrunken patch has real corners.
        stretch = math.sqrt(2) * (1 + math.tan(math.radians(limits.shear))) / (1 - limits.scale)
        self.window = 2 * math.ceil(patch * stretch * (0.5 + limits.translation))
        shift = round(limits.translation * patch)
        self.transform = A.Compose(
            [
                A.Affine(
                    scale=(1 - limits.scale, 1 + limits.scale),
                    keep_ratio=True,
                    translate_px={"x": (-shift, shift), "y": (-shift, shift)},
                    rotate=(-limits.rotation, limits.rotation),
                    shear=(-limits.shear, limits.shear),
                    p=1,
                ),
                A.CenterCrop(patch, patch),
                A.HorizontalFlip(p=0.5 * limits.flips),
                A.ElasticTransform(
                    # Smoothing shrinks the unit noise by this factor.
                    alpha=limits.elastic * 2 * math.sqrt(math.pi) * ELASTIC_SMOOTHNESS,
                    sigma=ELASTIC_SMOOTHNESS,
                    border_mode=cv2.BORDER_REFLECT_101,
                    p=0.5,
                ),
                A.RandomBrightnessContrast(limits.brightness, limits.contrast, p=0.5),
                A.RandomGamma((100 * (1 - limits.gamma), 100 * (1 + limits.gamma)), p=0.5),
                A.HueSaturationValue(0, 255 * limits.saturation, 255 * limits.value, p=0.5),
            ]
        )

    def __call__(self, rgb: Image, flags: np.ndarray, seed: int) -> tuple[Image, np.ndarray]:
        self.transform.set_random_seed(seed)
        patch = self.transform(image=rgb, mask=flags)
        return patch["image"], patch["mask"]
