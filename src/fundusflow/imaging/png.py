"""A mask as an 8-bit grey PNG. Through zlib-ng, that is five times as quick as through libpng."""

import struct
import zlib

import imagecodecs
import numpy as np

from fundusflow.imaging.arrays import Mask

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def mask_as_png(mask: Mask) -> bytes:
    """255 where it is marked, and 0 elsewhere."""
    height, width = mask.shape
    pixels = bytearray(height * (1 + width))
    rows = np.frombuffer(pixels, np.uint8).reshape(height, -1)
    # A row starts with its filter, and 0 is none. In a byte, -1 is 255.
    np.negative(mask.view(np.uint8), out=rows[:, 1:])
    chunks = (
        b"IHDR" + struct.pack(">IIB4x", width, height, 8),
        b"IDAT" + imagecodecs.zlibng_encode(pixels, level=2),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return SIGNATURE + b"".join(framed)
