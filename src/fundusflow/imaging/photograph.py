from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fundusflow.imaging.arrays import Image
from fundusflow.imaging.field import Field, find_field
from fundusflow.imaging.read import read_rgb


@dataclass(frozen=True, eq=False)
class Photograph:
    """What every method is given: the pixels, and their field of view, found once."""

    rgb: Image

    @classmethod
    def open(cls, path: Path) -> "Photograph":
        return cls(read_rgb(path))

    @cached_property
    def field(self) -> Field:
        return find_field(self.rgb)
