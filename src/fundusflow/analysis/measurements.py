"""Numbers from findings. What no method looked for stays empty, and never reads as zero."""

from typing import NamedTuple

import cv2
import numpy as np

from fundusflow.imaging.arrays import Mask
from fundusflow.inference.method import Findings
from fundusflow.labels import LESION_GROUPS, LESIONS, is_lesion

MEASUREMENTS = (
    *("disc_x", "disc_y", "fovea_x", "fovea_y", "dr_probability", "referable_probability", "grade"),
    *(
        f"{label}_{quantity}"
        for label in (*LESIONS, *LESION_GROUPS)
        for quantity in ("count", "area_px", "area_discs")
    ),
    *("vessel_density", "fovea_to_exudate_discs"),
)


class Lesion(NamedTuple):
    label: str
    x: float
    y: float
    width: int
    height: int
    area_px: int
    confidence: float | None  # the mean probability of its pixels, if the method gives one


def single_lesions(findings: Findings) -> list[Lesion]:
    lesions = []
    for label in filter(is_lesion, findings.masks):
        mask, probability = findings.masks[label], findings.probabilities.get(label)
        count, components, boxes, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        sums = None if probability is None else np.bincount(components[mask], probability[mask])
        for index in range(1, count):
            width, height, area = map(int, boxes[index, 2:])
            x, y = centres[index].round(1).tolist()
            confidence = None if sums is None else round(float(sums[index]) / area / 255, 3)
            lesions.append(Lesion(label, x, y, width, height, area, confidence))
    return lesions


def measure(findings: Findings, lesions: list[Lesion], field: Mask) -> dict[str, float | None]:
    masks = findings.masks
    values: dict[str, float | None] = dict.fromkeys(MEASUREMENTS)
    for name, (x, y) in findings.landmarks.items():
        values |= {f"{name}_x": round(x, 1), f"{name}_y": round(y, 1)}
    for name in "dr_probability", "referable_probability", "grade":
        values[name] = getattr(findings, name)

    disc_area = int(np.count_nonzero(masks.get("disc", 0)))
    for label in filter(is_lesion, masks):
        areas = [lesion.area_px for lesion in lesions if lesion.label == label]
        values[f"{label}_count"], values[f"{label}_area_px"] = len(areas), sum(areas)
        values[f"{label}_area_discs"] = sum(areas) / disc_area if disc_area else None
    if "vessels" in masks:
        values["vessel_density"] = np.count_nonzero(masks["vessels"]) / np.count_nonzero(field)
    if disc_area and "fovea" in findings.landmarks and np.any(masks.get("ex")):
        offsets = np.argwhere(masks["ex"])[:, ::-1] - findings.landmarks["fovea"]
        values["fovea_to_exudate_discs"] = np.hypot(*offsets.T).min() / np.sqrt(
            4 * disc_area / np.pi
        )
    return {k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in values.items()}
