from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from fundusflow.errors import FundusflowError
from fundusflow.imaging.arrays import Image, Mask

MOST_CLASSES = 16  # more colours than this come from compression or soft edges


def read_mask(path: Path, cut: int | None = None, shape: tuple[int, ...] | None = None) -> Mask:
    """Read an annotation by the colour that it shows, never by its palette index.

    A pixel is marked where its brightest channel reaches `cut`. Without a cut, that is over
    half of the file's own brightest value, which reads 0/1, 0/200/255 and 4/254 files alike.
    """
    with _opened(path) as image:
        if shape and (image.height, image.width) != shape[:2]:
            raise FundusflowError(
                f"the mask {path} is {image.width}x{image.height} pixels, but its photograph is "
                f"{shape[1]}x{shape[0]}; give both the same size"
            )
        brightness = _brightest_channel(image)
    if cut is not None:
        return brightness >= cut
    darkest, brightest = brightness.min().item(), brightness.max().item()
    return brightness > (127 if darkest == brightest else brightest / 2)


def check_mask(path: Path, shape: tuple[int, ...] | None) -> None:
    """Refuse a user's mask that `read_mask` could misread."""
    if read_mask(path, shape=shape).mean() > 0.5:
        raise FundusflowError(f"the mask {path} is mostly marked; marks must be light on black")
    with _opened(path) as image:
        colours = (image.convert("RGB") if image.mode == "P" else image).getcolors(MOST_CLASSES)
        if colours and len(colours) > 2 and image.format != "JPEG":
            raise FundusflowError(
                f"the mask {path} has {len(colours)} colours, which may be several classes; "
                "save one two-colour mask for each label"
            )


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    try:
        with PIL.Image.open(path) as image:
            yield image.convert("I") if image.mode.startswith("I;") else image
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise FundusflowError(f"the mask {path} cannot be read ({error}); replace it") from error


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
    # What is transparent is not marked, whatever colour lies under it.
    red, green, blue, alpha = cv2.split(np.asarray(image.convert("RGBA")))
    return cv2.min(cv2.max(cv2.max(red, green), blue), alpha)
