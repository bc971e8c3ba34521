"""Photographs as people have them, decoded to the 8-bit RGB that a viewer displays."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from fundusflow.errors import UnusablePhotograph
from fundusflow.imaging.arrays import Image

MAX_PIXELS = 50_500_000
FORMATS = ("JPEG", "PNG", "TIFF", "PPM", "BMP", "WEBP", "GIF", "JPEG2000")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".ppm", ".pnm", ".pgm"),
    *(".bmp", ".webp", ".gif", ".jp2", ".dcm", ".dicom"),
)
SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)

# Pillow warns of sizes that MAX_PIXELS refuses anyway.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
# pydicom's may quote the header, and with it the patient.
warnings.filterwarnings("ignore", module="pydicom")


def read_rgb(path: Path, at_least: int | None = None) -> Image:
    """With `at_least`, a JPEG may come reduced to that many pixels a side, which is quicker."""
    with _decoding(path):
        if is_dicom(path):
            return _read_dicom(path)
        with _open(path) as image:
            if _is_deep(image):
                return _read_deep(path, image)
            if at_least:
                image.draft(None, (at_least, at_least))
            PIL.ImageOps.exif_transpose(image, in_place=True)
            if image.has_transparency_data:
                black = PIL.Image.new("RGBA", image.size, "black")
                return as_rgb(np.asarray(PIL.Image.alpha_composite(black, image.convert("RGBA"))))
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def photograph_shape(path: Path) -> tuple[int, int]:
    """Height and width as displayed, from the header alone."""
    with _decoding(path):
        if is_dicom(path):
            with _dicom(path) as header:
                return header.Rows, header.Columns
        with _open(path) as image:
            # A PNG may keep its orientation after the pixels; looking there would decode them all.
            orientation = PIL.Image.Image.getexif(image).get(Tag.Orientation)
            sideways = orientation in SIDEWAYS_ORIENTATIONS and image.format != "TIFF"
            return (image.width, image.height) if sideways else (image.height, image.width)


def as_rgb(pixels: np.ndarray) -> Image:
    """8-bit RGB from RGB or RGBA of any depth. Floats run from 0 to 1."""
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise UnusablePhotograph(f"not a colour photograph: its pixels have shape {pixels.shape}")
    _check_size(*pixels.shape[:2])
    rgb = pixels[..., :3]
    if rgb.dtype != np.uint8:
        is_float = rgb.dtype.kind == "f"
        if is_float or rgb.itemsize > 4:
            rgb = np.nan_to_num(rgb.astype(np.float32), copy=False).clip(0)
        # Cameras store 10, 12 or 14 bits in 16, so the values tell the depth. A few may overshoot.
        peak = float(np.quantile(rgb[::4, ::4], 0.999)) / (1.5 if is_float else 1)
        depths = (1,) * is_float + tuple(2**bits - 1 for bits in range(8, 17, 2))
        white = next((depth for depth in depths if peak <= depth), peak)
        rgb = cv2.convertScaleAbs(rgb, alpha=255 / white)
    return np.ascontiguousarray(rgb)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def has_image_content(path: Path) -> bool:
    """Whether a file starts like a photograph, whatever its name."""
    try:
        with _decoding(path):
            if not is_dicom(path):
                PIL.Image.open(path, formats=FORMATS).close()
    except UnusablePhotograph:
        return False
    return True


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except PIL.Image.DecompressionBombError as error:
        raise UnusablePhotograph(_too_large("far more"), path) from error
    except PIL.UnidentifiedImageError as error:
        empty = path.stat().st_size == 0
        cause = "the file is empty" if empty else "not an image in a supported format"
        raise UnusablePhotograph(f"{cause}; copy or export it again", path) from error
    except (OSError, ValueError, SyntaxError, EOFError, struct.error, cv2.error) as error:
        cause = getattr(error, "strerror", None) or f"the file is truncated or damaged ({error})"
        raise UnusablePhotograph(f"{cause}; copy or export it again", path) from error
    except UnusablePhotograph as error:
        raise UnusablePhotograph(error.reason, path) from error


def _open(path: Path) -> PIL.Image.Image:
    image = PIL.Image.open(path, formats=FORMATS)
    _check_size(image.height, image.width)
    return image


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UnusablePhotograph(_too_large(f"{width}x{height}"))


def _too_large(size: str) -> str:
    return f"too large: the limit is {MAX_PIXELS // 10**6} megapixels and it has {size}; shrink it"


def _is_deep(image: PIL.Image.Image) -> bool:
    """Pillow keeps only the high byte of deep colour, which leaves 4 of 12 bits."""
    if isinstance(image, TiffImageFile):
        return np.max(image.tag_v2.get(Tag.BitsPerSample, 8)) > 8
    # PNG names the depth in its raw mode, and PPM gives the largest value.
    return any(re.search(r";16|65535", str(tile.args)) for tile in getattr(image, "tile", ()))


def _read_deep(path: Path, image: PIL.Image.Image) -> Image:
    if isinstance(image, TiffImageFile) and image.tag_v2.get(Tag.PlanarConfiguration) == 2:
        # OpenCV takes one plane after another for interleaved colour, without a word.
        import tifffile

        return as_rgb(np.moveaxis(tifffile.imread(path, key=0), 0, -1))
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return as_rgb(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels))


def _read_dicom(path: Path) -> Image:
    from pydicom.pixels import pixel_array

    with _dicom(path):
        return as_rgb(pixel_array(path))


@contextmanager
def _dicom(path: Path) -> Iterator[Any]:
    """A checked header. The messages quote nothing from it."""
    import pydicom

    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        _check_size(header.Rows, header.Columns)
        if int(header.get("NumberOfFrames") or 1) > 1:
            raise UnusablePhotograph("a DICOM series of several frames; export one photograph")
        yield header
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UnusablePhotograph(
            "DICOM whose pixels are missing, cut short or in an unsupported compression; "
            "export it uncompressed or as JPEG"
        ) from error
