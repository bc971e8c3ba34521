"""What a method finds in a photograph."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fundusflow.imaging.arrays import Image, Mask, Point
from fundusflow.targets import CUTS, task_of


class Grade(NamedTuple):
    value: int | None  # from 0; None if the method tells only whether it is above 0
    at_least: tuple[float, ...] = ()  # the probabilities that it is at least 1, 2 and so on


@dataclass(frozen=True)
class Findings:
    """Each entry is by label, and in the photograph's own pixels. What nobody looked for has none.

    Attributes:
        masks: bool, height x width.
        probabilities: uint8, height x width, where 255 is certain.
        landmarks: x and y of "disc" and "fovea".
        grades: such as "grade", that of retinopathy.
        faults: the probability of each that targets.py lists, such as "hazy".
        logits: float32, height x width. They rank pixels that 8 bits cannot tell apart, and are
            there only for scoring.
        guessed: for a landmark, whether the network saw nothing there.
    """

    masks: dict[str, Mask] = field(default_factory=dict)
    probabilities: dict[str, Image] = field(default_factory=dict)
    landmarks: dict[str, Point] = field(default_factory=dict)
    grades: dict[str, Grade] = field(default_factory=dict)
    logits: dict[str, np.ndarray] = field(default_factory=dict)
    faults: dict[str, float] = field(default_factory=dict)
    guessed: dict[str, bool] = field(default_factory=dict)

    @property
    def grade(self) -> int | None:
        """Of retinopathy, from 0 to 4."""
        return self.grades["grade"].value if "grade" in self.grades else None

    @property
    def dr_probability(self) -> float | None:
        return self.probability_of("dr")

    @property
    def referable_probability(self) -> float | None:
        return self.probability_of("referable")

    def probability_of(self, cut: str) -> float | None:
        """That a grade reaches one of the cuts in targets.py."""
        chances = self.grades.get(CUTS[cut].grade, Grade(None)).at_least
        step = CUTS[cut].at_least
        return chances[step - 1] if step <= len(chances) else None

    def of(self, tasks: Collection[str]) -> "Findings":
        """Only what belongs to these tasks."""
        kept = {}
        for kind, by_label in vars(self).items():
            kept[kind] = {k: found for k, found in by_label.items() if task_of(k) in tasks}
        return Findings(**kept)

    def __or__(self, other: "Findings") -> "Findings":
        """What either found."""
        return Findings(**{kind: own | vars(other)[kind] for kind, own in vars(self).items()})
