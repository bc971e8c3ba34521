"""All augmentation. Albumentations is frozen, so it stays behind this module."""

import math
from typing import Any

import albumentations as A
import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, widened
from fundusflow.imaging.crop import resize
from fundusflow.imaging.normalise import scale_detail
from fundusflow.training.settings import Augmentation

ELASTIC_SMOOTHNESS = 8  # pixels


class CentredAffine(A.Affine):
    """An affine transform and a centre crop in one, so that only the crop's pixels are warped."""

    def __init__(self, side: int, **limits: Any) -> None:
        super().__init__(**limits)
        self.side = side

    def get_params_dependent_on_data(self, params: Any, data: Any) -> dict[str, Any]:
        drawn = super().get_params_dependent_on_data(params, data)
        drawn["matrix"][:2, 2] -= (params["shape"][0] - self.side) // 2
        return drawn | {"output_shape": (self.side, self.side)}


class Augmenter:
    """Turns a window around a point into a patch. Equal seeds give equal patches."""

    def __init__(self, limits: Augmentation, patch: int, vessel_bit: int = 0) -> None:
        # Wide enough that the most turned, sheared and shrunken patch has real corners.
        stretch = math.sqrt(2) * (1 + math.tan(math.radians(limits.shear))) / (1 - limits.scale)
        self.window = 2 * math.ceil(patch * stretch * (0.5 + limits.translation))
        self.limits, self.vessel_bit = limits, vessel_bit
        shift = round(limits.translation * patch)
        self.transform = A.Compose(
            [
                CentredAffine(
                    patch,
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
                    p=0.5 * (limits.elastic > 0),
                ),
                A.RandomBrightnessContrast(limits.brightness, limits.contrast, p=0.5),
                A.RandomGamma((100 * (1 - limits.gamma), 100 * (1 + limits.gamma)), p=0.5),
                A.HueSaturationValue(0, 255 * limits.saturation, 255 * limits.value, p=0.5),
                A.GaussianBlur(sigma_limit=(0.5, 2), p=limits.camera),
                A.GaussNoise(std_range=(0.003, 0.025), p=limits.camera),
                A.ImageCompression(quality_range=(40, 95), p=limits.camera),
            ]
        )

    def __call__(self, rgb: Image, flags: np.ndarray, seed: int) -> tuple[Image, np.ndarray]:
        self.transform.set_random_seed(seed)
        patch = self.transform(image=rgb, mask=flags)
        rgb, flags, rng = patch["image"], patch["mask"], np.random.default_rng([seed, 1])
        if rng.random() < 2 * self.limits.camera:
            # Cameras and pigments differ most in how much detail each channel shows.
            gains = np.exp(rng.normal(0, (0.35, 0.2, 0.45)) + rng.normal(0, 0.15))
            rgb = scale_detail(rgb, gains)
        if rng.random() < self.limits.coarse:
            side = round(len(rgb) / rng.uniform(2, 3))
            rgb = resize(resize(rgb, (side, side)), flags.shape[::-1])
            # Annotators mark each pixel that a vessel passes through, so coarse pixels widen it.
            flags = flags | widened(flags & self.vessel_bit)
        # Even light leaves the inside of a huge haemorrhage smooth, and haze must not pass for one.
        if rng.random() < self.limits.haze:
            blurred = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(1.5, 5))
            rgb = scale_detail(blurred, np.full(3, rng.uniform(0.5, 1)))
        return rgb, flags
