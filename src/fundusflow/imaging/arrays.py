"""The arrays that pass between modules."""

from typing import Any

import numpy as np

# OpenCV's stubs lose the element type, so these say what is meant without enforcing it.
Image = np.ndarray[Any, Any]  # uint8: height x width x RGB, or height x width
Mask = np.ndarray[Any, Any]  # bool: height x width
Point = tuple[float, float]  # x, y, with pixel centres at whole numbers


def circle(shape: tuple[int, ...], centre: Point, radius: float) -> Mask:
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return (columns - centre[0]) ** 2 <= radius**2 - (rows - centre[1]) ** 2
