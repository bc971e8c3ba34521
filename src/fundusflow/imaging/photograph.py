from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fundusflow.errors import UnusablePhotograph
from fundusflow.imaging.arrays import Image, Laterality, Mask, circle
from fundusflow.imaging.crop import CropTransform, halved, resize
from fundusflow.imaging.field import FieldOfView, find_field
from fundusflow.imaging.hidden import find_hidden
from fundusflow.imaging.read import read_laterality, read_rgb


class Cropped(NamedTuple):
    rgb: Image
    field: Mask
    transform: CropTransform


@dataclass(frozen=True, eq=False)
class Photograph:
    """What every method is given: the pixels, and their field of view."""

    rgb: Image
    field: FieldOfView
    hidden: Mask | None = None  # where text or a reflection covers the retina
    laterality: Laterality | None = None  # as a DICOM header gives it

    @classmethod
    def of(cls, rgb: Image, laterality: Laterality | None = None) -> "Photograph":
        """From height x width x RGB bytes. Raises `UnusablePhotograph` if blank, or of two eyes."""
        field = find_field(rgb)
        return cls(rgb, field, find_hidden(rgb, field), laterality)

    @classmethod
    def open(cls, path: Path, at_least: int | None = None) -> "Photograph":
        try:
            return cls.of(read_rgb(path, at_least), read_laterality(path))
        except UnusablePhotograph as error:
            raise UnusablePhotograph(error.reason, path) from error

    @cached_property
    def field_mask(self) -> Mask:
        return self.field.mask() if self.hidden is None else self.field.mask() & ~self.hidden

    def cropped(self, diameter: int) -> Cropped:
        """The field of view, cropped and scaled to this diameter."""
        transform = CropTransform.around(self.field, diameter)
        left, top, right, bottom = self.field.box
        is_far_smaller = min(np.divide((right - left, bottom - top), transform.size)) >= 4
        rgb = resize(self._halved, transform.size) if is_far_smaller else transform.crop(self.rgb)
        centre = transform.crop_point((self.field.x, self.field.y))
        field = circle(rgb.shape, centre, diameter / 2)
        if self.hidden is not None:
            field &= ~transform.crop_mask(self.hidden)
        return Cropped(rgb, field, transform)

    @cached_property
    def _halved(self) -> Image:
        """The field's box at half its size, from which all small crops start."""
        left, top, right, bottom = self.field.box
        return halved(self.rgb[top:bottom, left:right])
