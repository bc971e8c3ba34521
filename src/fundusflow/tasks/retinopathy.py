"""The grade: a regression on the lesions found, and on a whole-eye classifier's opinion.

Lesions carry over to a new camera best. The classifier also sees what no lesion class covers.
"""

from dataclasses import dataclass

import numpy as np

from fundusflow.imaging.arrays import Image
from fundusflow.imaging.components import Components
from fundusflow.targets import LESIONS
from fundusflow.tasks.findings import Grade
from fundusflow.tasks.task import Maps, Measured, Measurements, Task

GRADER_WEIGHTS, GRADER_CUTS = "grader", "grader_cuts"  # in a model file
REGION_LEVEL, PEAK_LEVELS = 128, (128, 200, 230, 245)


class Retinopathy(Task):
    name = "grade"
    columns = ("dr_probability", "referable_probability", "grade")

    def measure(self, measured: Measured) -> Measurements:
        return {column: getattr(measured.findings, column) for column in self.columns}


def evidence_in(maps: Maps) -> np.ndarray:
    """What a grader weighs: 20 numbers for the lesions, and 3 if the model has an overview."""
    return np.append(lesion_evidence(maps.levels), maps.overview)


def lesion_evidence(maps: dict[str, Image]) -> np.ndarray:
    """For each class, on a log scale: its area, and how many regions reach each confidence."""
    evidence = []
    for levels in (maps[label] for label in LESIONS):
        regions = Components.of(levels >= REGION_LEVEL)
        peaks, area = regions.peaks(levels[regions.pixels]), regions.areas.sum()
        evidence += [area / 20, *(np.count_nonzero(peaks >= level) for level in PEAK_LEVELS)]
    return np.log1p(evidence)


@dataclass(frozen=True)
class Grader:
    """Four logistic regressions: is the grade at least 1, 2, 3 and 4?"""

    weights: np.ndarray  # 4 x (evidence + intercept)
    cuts: tuple[float, ...] = (0.5,) * 4  # the least probability at which each step is reached

    def __call__(self, maps: Maps) -> dict[str, Grade]:
        return {"grade": self.grade(evidence_in(maps))}

    def grade(self, evidence: np.ndarray) -> Grade:
        chances = np.minimum.accumulate(1 / (1 + np.exp(-self.weights @ np.append(evidence, 1))))
        reached = np.flatnonzero(chances >= self.cuts) + 1
        return Grade(int(reached.max(initial=0)), tuple(chances.tolist()))

    @property
    def stored(self) -> dict[str, np.ndarray]:
        return {GRADER_WEIGHTS: self.weights, GRADER_CUTS: np.array(self.cuts)}

    @classmethod
    def taken_from(
        cls, stored: dict[str, np.ndarray]
    ) -> tuple["Grader | None", dict[str, np.ndarray]]:
        """A model file's grader, if it has one, and the rest of its weights."""
        rest = {k: array for k, array in stored.items() if k not in (GRADER_WEIGHTS, GRADER_CUTS)}
        if GRADER_WEIGHTS not in stored:
            return None, rest
        return cls(stored[GRADER_WEIGHTS], tuple(stored.get(GRADER_CUTS, cls.cuts))), rest
