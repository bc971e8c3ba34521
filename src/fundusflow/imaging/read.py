from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from fundusflow.imaging.arrays import Image


def read_rgb(path: Path) -> Image:
    """Decode a photograph to 8-bit RGB, as a viewer displays it."""
    with PIL.Image.open(path) as image:
        return np.asarray(PIL.ImageOps.exif_transpose(image).convert("RGB"))
