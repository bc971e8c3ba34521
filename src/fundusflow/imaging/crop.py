"""The mapping between a photograph's own pixels and a crop of standard scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Mask, Point
from fundusflow.imaging.field import FieldOfView


@dataclass(frozen=True)
class CropTransform:
    """The field's visible box, scaled so that the field is round and has a set diameter."""

    box: tuple[int, int, int, int]  # left, top, right, bottom in the photograph
    size: tuple[int, int]  # width and height of the crop
    shape: tuple[int, int]  # height and width of the photograph

    @classmethod
    def around(cls, field: FieldOfView, diameter: int) -> "CropTransform":
        left, top, right, bottom = field.box
        scale = diameter / field.diameter
        lengths = np.divide((right - left, bottom - top), field.stretch)
        width, height = (min(diameter, round(length * scale)) for length in lengths)
        return cls(field.box, (width, height), field.shape)

    def crop(self, image: Image) -> Image:
        left, top, right, bottom = self.box
        return resize(image[top:bottom, left:right], self.size)

    def crop_mask(self, mask: Mask) -> Mask:
        return self.crop(mask.view(np.uint8) * np.uint8(255)) > 127

    def restore(self, cropped: Image) -> Image:
        """Undo `crop`: put a map back on the photograph's pixels, with zeros outside the box."""
        left, top, right, bottom = self.box
        restored = np.zeros(self.shape + cropped.shape[2:], cropped.dtype)
        resize(cropped, (right - left, bottom - top), restored[top:bottom, left:right])
        return restored

    def crop_point(self, point: Point) -> Point:
        x, y = (np.add(point, 0.5) - self.box[:2]) * self._scale - 0.5
        return float(x), float(y)

    def restore_point(self, point: Point) -> Point:
        x, y = np.add(point, 0.5) / self._scale + self.box[:2] - 0.5
        return float(x), float(y)

    @property
    def _scale(self) -> np.ndarray:
        return np.divide(self.size, np.subtract(self.box[2:], self.box[:2]))


def resize(image: Image, size: tuple[int, int], into: Image | None = None) -> Image:
    """Resize to width, height: by area when shrinking, so that small lesions are not skipped."""
    if size[0] >= image.shape[1]:
        return cv2.resize(image, size, into, interpolation=cv2.INTER_LINEAR)
    while _can_be_halved(image, size):
        image = halved(image)
    return cv2.resize(image, size, into, interpolation=cv2.INTER_AREA)


def halved(image: Image) -> Image:
    """OpenCV does this several times as fast as it takes any other area mean."""
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _can_be_halved(image: Image, size: tuple[int, int]) -> bool:
    height, width = image.shape[:2]
    return width >= 3 * size[0] and height >= 2 * size[1] and height % 2 == width % 2 == 0


def no_wider(image: Image, width: int) -> Image:
    scale = min(1, width / image.shape[1])
    return resize(image, (round(image.shape[1] * scale), round(image.shape[0] * scale)))
