from collections.abc import Mapping

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Mask, Point
from fundusflow.imaging.frame import resize

# Okabe and Ito's palette, which colour-blind readers can tell apart, less the hues of a retina.
COLOURS = {
    "vessels": (0, 114, 178),
    "disc": (255, 255, 255),
    "ex": (240, 228, 66),
    "se": (204, 121, 167),
    "he": (0, 158, 115),
    "ma": (86, 180, 233),
    "bright": (240, 228, 66),
    "red": (86, 180, 233),
}


def overlay(
    rgb: Image,
    masks: Mapping[str, Mask],
    landmarks: Mapping[str, Point] | None = None,
    width: int | None = None,
) -> Image:
    """Paint masks and landmarks on a copy of a photograph, shrunk to at most `width`."""
    scale = min(1.0, (width or rgb.shape[1]) / rgb.shape[1])
    size = round(rgb.shape[1] * scale), round(rgb.shape[0] * scale)
    picture = resize(rgb, size)
    for label in (label for label in COLOURS if label in masks):
        # A low cut keeps a microaneurysm in sight after shrinking.
        marked = resize(masks[label].view(np.uint8) * np.uint8(255), size) > 63
        opacity = 0.4 if label == "disc" else 0.85
        picture[marked] = (1 - opacity) * picture[marked] + opacity * np.array(COLOURS[label])
    for x, y in (landmarks or {}).values():
        centre = round(x * scale), round(y * scale)
        for colour, thickness in ((0, 0, 0), 4), ((255, 255, 255), 2):
            cv2.drawMarker(picture, centre, colour, cv2.MARKER_CROSS, size[0] // 40, thickness)
    return picture
