"""The one table that every dataset becomes. Nothing after it knows a dataset's layout."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, cast

import numpy as np

from fundusflow.files import atomic
from fundusflow.imaging.arrays import Mask, Point
from fundusflow.imaging.masks import read_mask
from fundusflow.labels import MASK_LABELS, SPOTS, parts_of

Split = Literal["train", "val", "test"]

ABSENT = "absent"
LANDMARKS = ("disc", "fovea")
COLUMNS = (
    *("id", "image", "split", "group", "field", *MASK_LABELS, "mask_cut", "grade"),
    *(f"{landmark}_{axis}" for landmark in LANDMARKS for axis in "xy"),
)


@dataclass(frozen=True)
class Sample:
    """One photograph and what is known about it.

    In `masks` a label is annotated (a file), absent (None) or unknown (no entry).
    Unknown labels are left out of losses and scores.
    """

    id: str  # unique in its dataset, and safe as a file name
    image: Path
    split: Split
    group: str  # the patient or visit, which never straddles splits
    masks: dict[str, Path | None] = field(default_factory=dict)
    mask_cut: int | None = None  # for masks that hold a confidence
    field_mask: Path | None = None  # the publisher's field of view
    grade: int | None = None
    landmarks: dict[str, Point] = field(default_factory=dict)

    def knows(self, label: str) -> bool:
        if label in SPOTS:
            return SPOTS[label] in self.landmarks
        return all(part in self.masks for part in parts_of(label))

    def truth(self, label: str, shape: tuple[int, ...]) -> Mask:
        """The annotation of a known label or lesion group, for a photograph of this shape."""
        truth = np.zeros(shape[:2], bool)
        for path in filter(None, (self.masks[part] for part in parts_of(label))):
            truth |= read_mask(path, self.mask_cut, shape)
        return truth


def write_manifest(path: Path, samples: Iterable[Sample]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(map(_to_row, samples))


def read_manifest(path: Path) -> list[Sample]:
    with path.open(newline="", encoding="utf-8") as file:
        return [_from_row(row) for row in csv.DictReader(file)]


def _to_row(sample: Sample) -> dict[str, object]:
    row: dict[str, object] = {
        "id": sample.id,
        "image": sample.image,
        "split": sample.split,
        "group": sample.group,
        "field": sample.field_mask,
        "mask_cut": sample.mask_cut,
        "grade": sample.grade,
    }
    row |= {label: path or ABSENT for label, path in sample.masks.items()}
    for name, (x, y) in sample.landmarks.items():
        row |= {f"{name}_x": x, f"{name}_y": y}
    return row


def _from_row(row: dict[str, str]) -> Sample:
    return Sample(
        id=row["id"],
        image=Path(row["image"]),
        split=cast(Split, row["split"]),
        group=row["group"],
        masks={
            label: None if row[label] == ABSENT else Path(row[label])
            for label in MASK_LABELS
            if row[label]
        },
        mask_cut=int(row["mask_cut"]) if row["mask_cut"] else None,
        field_mask=Path(row["field"]) if row["field"] else None,
        grade=int(row["grade"]) if row["grade"] else None,
        landmarks={
            name: (float(row[f"{name}_x"]), float(row[f"{name}_y"]))
            for name in LANDMARKS
            if row[f"{name}_x"]
        },
    )
