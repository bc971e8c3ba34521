"""Lesions: how many, how large, and how near the fovea."""

from collections.abc import Iterator

import numpy as np

from fundusflow.imaging.arrays import Image, Mask
from fundusflow.imaging.components import Components
from fundusflow.imaging.photograph import Photograph
from fundusflow.targets import MASK_LABELS, MASKS, is_lesion
from fundusflow.tasks.findings import Findings
from fundusflow.tasks.task import Lesion, Measured, Measurements, Task

# The annotated classes come before their unions.
LABELS = tuple(filter(is_lesion, dict.fromkeys([*MASK_LABELS, *MASKS])))


class Lesions(Task):
    name = "lesions"
    columns = (
        *(f"{label}_{size}" for label in LABELS for size in ("count", "area_px", "area_discs")),
        "fovea_to_exudate_discs",
    )

    def measure(self, measured: Measured) -> Measurements:
        findings = measured.findings
        values: Measurements = {}
        disc_area = int(np.count_nonzero(findings.masks.get("disc", 0)))
        for label in filter(is_lesion, findings.masks):
            areas = [lesion.area_px for lesion in measured.lesions if lesion.label == label]
            values[f"{label}_count"], values[f"{label}_area_px"] = len(areas), sum(areas)
            values[f"{label}_area_discs"] = sum(areas) / disc_area if disc_area else None
        distances = exudate_distances(measured.photograph, findings)
        if distances is not None and len(distances):
            values["fovea_to_exudate_discs"] = distances.min()
        return values


def exudate_distances(photograph: Photograph, findings: Findings) -> np.ndarray | None:
    """From the fovea to each pixel of hard exudate, in disc diameters. None if one is unknown."""
    disc_area = np.count_nonzero(findings.masks.get("disc", 0))
    if not (disc_area and "fovea" in findings.landmarks and "ex" in findings.masks):
        return None
    exudates = findings.masks["ex"]
    rows, columns = np.divmod(np.flatnonzero(exudates), exudates.shape[1])
    offsets = np.column_stack([columns, rows]) - np.array(findings.landmarks["fovea"], float)
    return np.hypot(*(offsets / photograph.field.stretch).T) / np.sqrt(4 * disc_area / np.pi)


def single_lesions(findings: Findings) -> list[Lesion]:
    return [
        lesion
        for label in filter(is_lesion, findings.masks)
        for lesion in _components(label, findings.masks[label], findings.probabilities.get(label))
    ]


def _components(label: str, mask: Mask, probability: Image | None) -> Iterator[Lesion]:
    regions = Components.of(mask)
    confidences = [None] * len(regions.areas)
    if probability is not None:
        confidences = (regions.means(probability[regions.pixels]) / 255).round(3).tolist()
    columns = regions.centres().round(1).tolist(), regions.sizes().tolist(), regions.areas.tolist()
    for (x, y), (width, height), area, confidence in zip(*columns, confidences, strict=True):
        yield Lesion(label, x, y, width, height, area, confidence)
