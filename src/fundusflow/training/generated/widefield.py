"""Imitations of wider fields, from ordinary photographs in a square.

What tells a field's width is how small the disc and the arcades are in it. So the same steps also
make fields that are hardly wider, and a network cannot get by on the traces that they leave.
"""

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Mask, circle
from fundusflow.imaging.crop import resize
from fundusflow.imaging.normalise import erode

# How much smaller the posterior pole is than at 45 degrees: 60 degrees, and 100 to 200.
ORDINARY, ULTRA_WIDE = (1, 1.35), (1.9, 3.4)


def widen_field(
    rgb: Image, field: Mask, shrinking: float, rng: np.random.Generator
) -> tuple[Image, Mask]:
    """Shrink the posterior pole, and continue its colours and vessels to the rim."""
    side = len(rgb)
    inside = erode(field, side // 24).astype(np.float32)[..., None]
    light, near = (_mean_light(rgb, inside, side * reach) for reach in (0.08, 0.02))
    # Shading fades out well inside the rim, or the rim would show as a ring.
    detail = _faded(inside, 0.03 * side) * (rgb - near) / (near + 8)
    detail += _faded(inside, 0.12 * side) ** 2 * (near - light) / (light + 8)

    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32)
    radius = np.hypot(x, y) + 1e-6

    def seen_at(picture: np.ndarray, zoom: np.ndarray | float, border: int) -> np.ndarray:
        columns, rows = ((axis * zoom + 1) * (side - 1) / 2 for axis in (x, y))
        return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, None, border)

    detail = _blurred(detail, 0.25 * shrinking) * rng.uniform(0.9, 1.6)
    # The periphery has the same grain and thinner vessels, which run outwards, but no disc.
    grain = detail - _blurred(detail, 1.5 * shrinking)
    periphery = rng.uniform(0.2, 0.9) * seen_at(grain.clip(-0.1, 0.04), shrinking, cv2.BORDER_WRAP)
    periphery -= _radiating_vessels(side, rng) * rng.uniform((0.03, 0.15, 0.1), (0.15, 0.35, 0.3))
    beyond = np.clip(4 * radius * shrinking - 2.4, 0, 1)[..., None]
    texture = 1 + seen_at(detail, shrinking, cv2.BORDER_CONSTANT) + beyond * periphery

    wide = texture * seen_at(light, np.tanh(shrinking * radius) / radius, cv2.BORDER_REPLICATE)
    wide *= resize(rng.normal(1, rng.uniform(0, 0.12), (4, 4, 3)), (side, side))
    wide *= np.clip(1 - rng.uniform(0, 0.6) * radius**3, 0, 1)[..., None]
    return cv2.convertScaleAbs(wide), circle(field.shape, (side / 2, side / 2), side / 2)


def scan_with_lasers(rgb: Image, field: Mask, rng: np.random.Generator) -> tuple[Image, Mask]:
    """As a scanning ophthalmoscope shows a wide field: in red and green, between the lashes."""
    side = len(rgb)
    colour = rng.uniform((50, 50, 0), (150, 130, 25)) / np.maximum(rgb[field].mean(axis=0), 1)
    scanned = cv2.transform(rgb, np.diag(colour))
    for edge, inwards in (0.1, 1), (0.9, -1):
        shade = rng.uniform(0, 40, 3) if rng.random() < 0.7 else rng.uniform(90, 220, 3)
        for root in rng.uniform(0, 1, rng.integers(40) * rng.integers(2)):
            tip = root + rng.normal(0, 0.05), edge + inwards * rng.uniform(0.05, 0.3)
            lash = (side * np.array([(root, edge), tip])).astype(np.int32)
            width = int(rng.integers(1, 4))
            cv2.polylines(scanned, [lash], False, shade.tolist(), width, cv2.LINE_AA)
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    return scanned, field & (np.abs(y) < rng.uniform(0.6, 1)) & (np.abs(x) < rng.uniform(0.75, 1.1))


def _radiating_vessels(side: int, rng: np.random.Generator) -> np.ndarray:
    """How much of each pixel they cover: side x side x 1."""
    picture = np.zeros((2 * side, 2 * side), np.uint8)
    for _ in range(rng.integers(10, 50)):
        bearing = rng.uniform(0, 2 * np.pi)
        headings = bearing + rng.normal(0, 0.4) + rng.normal(0, 0.17, 40).cumsum()
        path = rng.uniform(0.1, 0.6) * np.exp(1j * bearing) + np.exp(1j * headings).cumsum() / 40
        points = (side * (1 + np.c_[path.real, path.imag])).astype(np.int32)
        cv2.polylines(picture, [points], False, (rng.uniform(90, 255),), int(rng.integers(1, 3)))
    return resize(picture, (side, side))[..., None] / np.float32(255)


def _mean_light(rgb: Image, inside: np.ndarray, sigma: float) -> np.ndarray:
    """The colour around each pixel, which far outside the field is the mean of all."""
    mean = (rgb * inside).sum(axis=(0, 1)) / inside.sum()
    return (_blurred(rgb * inside, sigma) + 0.01 * mean) / (_blurred(inside, sigma) + 0.01)


def _faded(inside: np.ndarray, sigma: float) -> np.ndarray:
    return np.maximum(0, 2 * _blurred(inside, sigma) - 1)


def _blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    if sigma > 4:  # a wide blur is as good on a small copy, and far quicker
        small = cv2.resize(picture, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        return cv2.resize(_blurred(small, sigma / 4), picture.shape[1::-1]).reshape(picture.shape)
    return cv2.GaussianBlur(picture, (0, 0), sigma).reshape(picture.shape)
