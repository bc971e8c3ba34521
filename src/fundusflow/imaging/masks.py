from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from fundusflow.errors import FundusflowError
from fundusflow.imaging.arrays import Image, Mask


def read_mask(path: Path, cut: int | None = None) -> Mask:
    """Read an annotation by the colour that it shows, never by its palette index or alpha.

    A pixel is marked where its brightest channel reaches `cut`. Without a cut, that is over
    half of the file's own brightest value, which reads 0/1, 0/200/255 and 4/254 files alike.
    """
    try:
        with PIL.Image.open(path) as image:
            brightness = _brightest_channel(image)
    except OSError as error:
        raise FundusflowError(
            f"The mask {path} cannot be read ({error}). Replace it with a whole copy."
        ) from error
    if cut is not None:
        return brightness >= cut
    darkest, brightest = int(brightness.min()), int(brightness.max())
    if darkest == brightest:
        return brightness > 127
    return brightness > brightest // 2


def _brightest_channel(image: PIL.Image.Image) -> Image:
    if image.mode == "P":
        palette = np.zeros(256, np.uint8)
        colours = np.reshape(image.getpalette() or [], (-1, 3))
        palette[: len(colours)] = colours.max(axis=1)
        return cv2.LUT(np.asarray(image), palette)
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    if len(image.getbands()) == 1:
        return np.asarray(image)
    red, green, blue = cv2.split(np.asarray(image.convert("RGB")))
    return cv2.max(cv2.max(red, green), blue)
