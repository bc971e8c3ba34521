"""What a network sees: the field of view at a standard scale, under even light."""

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Mask
from fundusflow.imaging.frame import resize
from fundusflow.imaging.photograph import Framed, Photograph

RETINA_COLOUR = (160, 96, 64)
BACKGROUND_DIAMETER = 250  # light varies slowly, so it is estimated on a small copy
BACKGROUND_WINDOW = 25  # a tenth of the field's diameter
MAX_GAIN = 4.0


def normalise(photograph: Photograph, diameter: int) -> Framed:
    rgb, field, frame = photograph.framed(diameter)
    return Framed(even_light(rgb, field, diameter), field, frame)


def even_light(rgb: Image, field: Mask, diameter: int) -> Image:
    """Replace the local median by one standard colour, and undo the exposure's effect on contrast.

    The surround gets that colour too, so that the field's rim is no edge to a network.
    """
    # The rim itself fades to black over a few pixels.
    inside = shrink(field, max(1, diameter // 200))
    background = _background(rgb, inside, BACKGROUND_DIAMETER / diameter)
    exposure = sum(cv2.mean(background, inside.view(np.uint8))[:3])
    gain = min(MAX_GAIN, sum(RETINA_COLOUR) / max(exposure, 1))
    detail = cv2.subtract(rgb, background, dtype=cv2.CV_32F) * inside[..., None]
    return np.clip(np.rint(detail * gain + np.float32(RETINA_COLOUR)), 0, 255).astype(np.uint8)


def _background(rgb: Image, inside: Mask, scale: float) -> Image:
    height, width = inside.shape
    size = round(width * scale), round(height * scale)
    small = resize(rgb, size)
    known = resize(inside.view(np.uint8) * np.uint8(255), size) == 255
    # Continue the retina outwards, or the black surround would drag the median down at the rim.
    weight = known.astype(np.float32)[..., None]
    window = BACKGROUND_WINDOW, BACKGROUND_WINDOW
    continued = cv2.blur(small * weight, window) / (cv2.blur(weight, window)[..., None] + 1e-6)
    filled = np.where(known[..., None], small, np.rint(continued).astype(np.uint8))
    return resize(cv2.medianBlur(filled, BACKGROUND_WINDOW), (width, height))


def shrink(mask: Mask, pixels: int) -> Mask:
    kernel = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return cv2.erode(mask.view(np.uint8), kernel, borderValue=(0,)).view(bool)
