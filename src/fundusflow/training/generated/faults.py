"""Generated faults that make a photograph ungradable, each at any severity.

A severity of 0 does no harm, 1 leaves nothing to read, and the line is drawn half way. Every
function takes a square picture whose field of view spans it.
"""

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Mask, Point, circle
from fundusflow.imaging.crop import resize


def defocus(rgb: Image, severity: float, rng: np.random.Generator) -> Image:
    """A wrong focus or a moving eye. Half way, the blur is as wide as the thin vessels."""
    sigma = len(rgb) * _between(0.0012, 0.017, severity)
    if rng.random() < 0.5:
        return cv2.GaussianBlur(rgb, (0, 0), sigma)
    reach = int(4 * sigma) + 1
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    turned = (columns + 1j * rows) * np.exp(2j * np.pi * rng.random())
    length, width = (2, 2) if rng.random() < 0.6 else (3.5, 0.8)
    distance = np.hypot(turned.real / length, turned.imag / width)
    kernel = np.clip(2 * (sigma - distance) + 0.5, 0, 1)
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def haze(rgb: Image, severity: float, rng: np.random.Generator) -> Image:
    """A cataract or a cloudy vitreous. Half way, a quarter of the retina's contrast is left."""
    passed = _between(0.9, 0.07, severity)
    soft = cv2.GaussianBlur(rgb, (0, 0), len(rgb) * (0.0005 + severity * rng.uniform(0, 0.005)))
    red = max(cv2.mean(rgb)[:3]) * rng.uniform(1, 1.7)
    green = red * rng.uniform(0.45, 0.95)
    colour = np.array([red, green, green * rng.uniform(0.3, 1)])
    glow = resize(rng.normal(1, rng.uniform(0, 0.15), (3, 3, 1)) * colour, rgb.shape[1::-1])
    return cv2.addWeighted(soft, passed, glow, 1 - passed, 0, dtype=cv2.CV_8U)


def underexpose(rgb: Image, severity: float, rng: np.random.Generator) -> Image:
    level = _between(65, 5, severity)
    return cv2.convertScaleAbs(rgb, alpha=min(1, level / max(*cv2.mean(rgb)[:3], 1)))


def overexpose(rgb: Image, severity: float, rng: np.random.Generator) -> Image:
    """Too much flash or glare. Half way, the green channel starts to clip widely."""
    gain = max(1, _between(80, 340, severity) / max(cv2.mean(rgb)[1], 1))
    white = rng.uniform(0, 0.7) * severity
    return cv2.transform(rgb, gain * ((1 - white) * np.eye(3) + white * np.array([0, 1, 0])))


def hide_macula(rgb: Image, severity: float, fovea: Point, rng: np.random.Generator) -> Image:
    """A lid's or a small pupil's shadow, or glare, which comes nearer to the fovea or deepens."""
    side = len(rgb)
    rows, columns = np.ogrid[:side, :side]
    offset = (columns - fovea[0] + 1j * (rows - fovea[1])) / side
    softness = rng.uniform(0.02, 0.12)
    if rng.random() < 0.6:
        along = (offset * np.exp(2j * np.pi * rng.random())).real
        depth = along + 0.8 * (severity - 0.55) + rng.uniform(0, 0.4) * np.abs(offset) ** 2
        opacity = rng.uniform(0.92, 1)
    else:
        depth = rng.uniform(0.16, 0.32) - np.abs(offset - complex(*rng.normal(0, 0.03, 2)))
        opacity = min(1, 1.4 * severity)
    cover = (opacity / (1 + np.exp(-3 * depth / softness)))[..., None].astype(np.float32)
    colour = rng.uniform(0, 18, 3) if rng.random() < 0.8 else rng.uniform((235, 200, 150), 255)
    return cv2.convertScaleAbs(rgb * (1 - cover) + cover * colour.astype(np.float32))


def close_up(
    rgb: Image, field: Mask, centre: Point, width: float, rng: np.random.Generator
) -> tuple[Image, Mask]:
    """A part that is `width` pixels across, enlarged, with a round field or a square one."""
    side = len(rgb)
    shown = side if rng.random() < 0.4 else round(side * rng.uniform(0.7, 1))
    zoom = shown / width
    matrix = np.c_[zoom * np.eye(2), side / 2 - zoom * np.array(centre)]
    rgb = cv2.warpAffine(rgb, matrix, (side, side), flags=cv2.INTER_CUBIC)
    inside = cv2.warpAffine(field.view(np.uint8), matrix, (side, side)).view(bool)
    if shown == side:
        return rgb, inside & circle(inside.shape, (side / 2, side / 2), side / 2)
    within = np.abs(np.arange(side) - side / 2) < shown / 2
    return rgb, inside & within & within[:, None]


def _between(mild: float, severe: float, severity: float) -> float:
    return float(mild * (severe / mild) ** severity)
