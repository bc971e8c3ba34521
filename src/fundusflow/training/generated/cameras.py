"""Simulated cameras, so that a photograph's make says nothing about its label."""

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image
from fundusflow.training.generated.artefacts import log_uniform


def reframe(
    rgb: Image, planes: np.ndarray, turn: float, rng: np.random.Generator
) -> tuple[Image, np.ndarray]:
    """Mirror, zoom and turn a square picture by up to `turn` degrees, and maybe clip its field.

    `planes` is that field's mask, or the flags of several masks.
    """
    side = len(rgb)
    matrix = cv2.getRotationMatrix2D(
        (side / 2, side / 2), rng.uniform(-turn, turn), rng.uniform(0.9, 1.12)
    )
    if rng.random() < 0.5:
        matrix[0] = (0, 0, side - 1) - matrix[0]
    rgb = cv2.warpAffine(rgb, matrix, (side, side), flags=cv2.INTER_CUBIC)
    moved = cv2.warpAffine(planes.astype(np.uint16), matrix, (side, side), flags=cv2.INTER_NEAREST)
    if rng.random() < 0.3:
        clipped = 1 + round(side * rng.uniform(0, 0.12))
        moved[:clipped] = moved[-clipped:] = 0
    return rgb, moved.astype(planes.dtype)


def recolour(rgb: Image, strength: float, rng: np.random.Generator) -> Image:
    """Another tone curve, white balance, saturation and exposure. A `strength` of 1 spans makes."""
    gamma = np.exp(strength * rng.uniform(-0.5, 0.7))
    gains = np.exp(strength * (rng.normal(0, (0.1, 0.12, 0.3)) + rng.uniform(-0.4, 0.25)))
    # Around the picture's own brightness, so that a steep curve does not also make it black.
    level = max(*cv2.mean(rgb)[:3], 1)
    curve = level * (np.arange(256) / level) ** gamma
    curve *= min(1, 330 / curve[-1]) ** 0.5
    rgb = cv2.LUT(rgb, np.clip(curve[:, None] * gains, 0, 255).astype(np.uint8)[None])
    grey = strength * rng.uniform(-0.2, 0.4)
    return cv2.transform(rgb, (1 - grey) * np.eye(3) + grey / 3)


def resample(rgb: Image, rng: np.random.Generator) -> Image:
    """Another lens, sensor and file: softer or sharpened, noisy, compressed."""
    draw = rng.random()
    if draw < 0.25:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.1))
    elif draw < 0.55:
        amount = rng.uniform(0.3, 1.5)
        soft = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.7, 2))
        rgb = cv2.addWeighted(rgb, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.4:
        rgb = add_noise(rgb, rng)
    if rng.random() < 0.5:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))
        file = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)[1]
        rgb = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))
    return rgb


def add_noise(rgb: Image, rng: np.random.Generator) -> Image:
    """Grey or coloured."""
    shape = (*rgb.shape[:2], rng.choice([1, 3]))
    noise = rng.standard_normal(shape, np.float32) * log_uniform(rng, 0.5, 3)
    return cv2.convertScaleAbs(rgb + noise)
