"""The one interface of all methods. Evaluation and `analyze` share it."""

from dataclasses import dataclass, field
from typing import Protocol

from fundusflow.imaging.arrays import Image, Mask, Point
from fundusflow.imaging.photograph import Photograph


@dataclass(frozen=True)
class Findings:
    """What a method found, in the photograph's own pixels. It fills only what it looks for."""

    masks: dict[str, Mask] = field(default_factory=dict)
    probabilities: dict[str, Image] = field(default_factory=dict)  # 255 is certain
    landmarks: dict[str, Point] = field(default_factory=dict)  # "disc", "fovea"
    dr_probability: float | None = None  # of any diabetic retinopathy
    referable_probability: float | None = None  # of grade 2 or more
    grade: int | None = None


class Method(Protocol):
    def __call__(self, photograph: Photograph) -> Findings: ...
