"""What a task may define. Each part is optional."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fundusflow.imaging.arrays import Image, Mask, Point
from fundusflow.imaging.photograph import Photograph
from fundusflow.targets import GRADES, MASK_LABELS, POINTS, task_of
from fundusflow.tasks.findings import Findings

Measurements = dict[str, float | str | None]


@dataclass
class Maps:
    """A segmentation network's output for one photograph, in the network's own pixels."""

    levels: dict[str, Image]  # by output: uint8, height x width, where 255 is certain
    rgb: Image  # what the network saw
    field_mask: Mask
    diameter: int  # of the field of view
    coarseness: float  # how much larger the photograph's pixels are than any that trained it
    landmarks: dict[str, Point] = field(default_factory=dict)
    guessed: dict[str, bool] = field(default_factory=dict)  # of each landmark
    overview: tuple[float, ...] = ()  # the logits of the model's whole-eye classifier, if any


class Lesion(NamedTuple):
    label: str
    x: float
    y: float
    width: int
    height: int
    area_px: int
    confidence: float | None  # the mean probability of its pixels, if the method gives one


class Measured(NamedTuple):
    """What a task's columns are computed from."""

    photograph: Photograph
    findings: Findings
    lesions: list[Lesion]


class Task:
    name: str  # its targets are those that name it in targets.py
    needs: tuple[str, ...] = ()  # if no model does it, the tasks that `derive` works from
    columns: tuple[str, ...] = ()  # in summary.csv

    def refine(self, maps: Maps) -> None:
        """Post-process a network's maps, by replacing them. Those of the task may be missing."""

    def derive(self, photograph: Photograph, findings: Findings) -> Findings:
        """The task's findings, from those of the tasks that it needs."""
        return Findings()

    def measure(self, measured: Measured) -> Measurements:
        """Values of its columns. What cannot be known is left out, and stays empty."""
        return {}


class PlainTask(Task):
    """For labels without a task file: a mask's area, a point's place, a grade and its chance."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.masks = [label for label in MASK_LABELS if task_of(label) == name]
        self.grades = [label for label in GRADES if task_of(label) == name]
        self.points = [label for label in POINTS if task_of(label) == name]
        if not (self.masks or self.grades or self.points):
            self.grades = [name]  # from a column of the user's own
        self.columns = (
            *(f"{label}_area_px" for label in self.masks),
            *(f"{label}_{axis}" for label in self.points for axis in "xy"),
            *(column for label in self.grades for column in (label, f"{label}_probability")),
        )

    def measure(self, measured: Measured) -> Measurements:
        values: Measurements = {}
        for label in self.masks:
            if label in measured.findings.masks:
                values[f"{label}_area_px"] = int(measured.findings.masks[label].sum())
        for label in self.points:
            if point := measured.findings.landmarks.get(label):
                values[f"{label}_x"], values[f"{label}_y"] = (round(value, 1) for value in point)
        for label in self.grades:
            if grade := measured.findings.grades.get(label):
                values[label] = grade.value
                values[f"{label}_probability"] = next(iter(grade.at_least), None)
        return values
