"""What a network sees: the field of view at a standard scale, under even light."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from fundusflow.imaging.arrays import Image, Mask
from fundusflow.imaging.crop import resize
from fundusflow.imaging.light import local_median
from fundusflow.imaging.photograph import Cropped, Photograph
from fundusflow.schema import Strict

RETINA_COLOUR = (160, 96, 64)
# Light varies slowly, so a small copy serves, on which the window is this wide.
BACKGROUND_WINDOW = 25
MAX_GAIN = 4.0
VESSEL_SCALES = 0.002, 0.008  # of the field's diameter
VESSEL_STRENGTH = 2.0  # grey levels between those two blurs, on average


class Preprocessing(Strict):
    diameter: Annotated[int, Field(ge=128)]  # of the field of view, in the network's pixels
    light_window: Annotated[float, Field(ge=0.05, le=0.5)] = 0.1  # of that diameter


def normalise(photograph: Photograph, view: Preprocessing) -> Cropped:
    rgb, field, transform = photograph.cropped(view.diameter)
    return Cropped(even_light(rgb, field, view), field, transform)


def even_light(rgb: Image, field: Mask, view: Preprocessing) -> Image:
    """Replace the local median by one standard colour, and undo the exposure's effect on contrast.

    The surround gets that colour too, so that the field's rim is no edge to a network.
    """
    # The rim itself fades to black over a few pixels.
    inside = erode(field, max(1, view.diameter // 200))
    background = _background(rgb, inside, BACKGROUND_WINDOW / (view.light_window * view.diameter))
    exposure = sum(cv2.mean(background, inside.view(np.uint8))[:3])
    gain = min(MAX_GAIN, sum(RETINA_COLOUR) / max(exposure, 1))
    detail = cv2.subtract(rgb, background, mask=inside.view(np.uint8), dtype=cv2.CV_16S)
    row = np.full((1, field.shape[1], 3), RETINA_COLOUR, np.int16)
    retina = row.repeat(len(field), axis=0)  # far quicker than filling pixel by pixel
    return cv2.addWeighted(detail, gain, retina, 1, 0, dtype=cv2.CV_8U)


def even_contrast(rgb: Image, field: Mask) -> Image:
    """Give an evenly lit picture's vessels a standard strength, whatever the camera or the lens."""
    green, side = cv2.extractChannel(rgb, 1).astype(np.float32), max(field.shape)
    fine, coarse = (cv2.GaussianBlur(green, (0, 0), side * share) for share in VESSEL_SCALES)
    strength = cv2.mean(cv2.absdiff(fine, coarse), erode(field, side // 25).view(np.uint8))[0]
    gain = VESSEL_STRENGTH / max(strength, VESSEL_STRENGTH / MAX_GAIN)
    return scale_detail(rgb, np.full(3, gain))


def scale_detail(rgb: Image, gains: np.ndarray) -> Image:
    """Multiply an evenly lit picture's contrast by a gain for each channel."""
    return cv2.transform(rgb, np.c_[np.diag(gains), (1 - gains) * RETINA_COLOUR])


def _background(rgb: Image, inside: Mask, scale: float) -> Image:
    height, width = inside.shape
    size = round(width * scale), round(height * scale)
    small = resize(rgb, size)
    known = resize(inside.view(np.uint8) * np.uint8(255), size) == 255
    return resize(local_median(small, known, BACKGROUND_WINDOW), (width, height))


def erode(mask: Mask, pixels: int) -> Mask:
    kernel = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return cv2.erode(mask.view(np.uint8), kernel, borderValue=(0,)).view(bool)
