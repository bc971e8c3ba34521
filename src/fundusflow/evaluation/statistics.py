"""What one photograph adds to the scores: small arrays of counts, by label and kind."""

import cv2
import numpy as np

from fundusflow.datasets.manifest import Sample
from fundusflow.evaluation.counts import confusion, dice, histogram, kappa
from fundusflow.evaluation.grading import Kinds, grading_statistics
from fundusflow.evaluation.ranking import logit_histogram
from fundusflow.imaging.arrays import Mask, Point
from fundusflow.imaging.components import Components
from fundusflow.imaging.masks import read_mask
from fundusflow.imaging.photograph import Photograph
from fundusflow.targets import ALL_LESIONS, is_lesion
from fundusflow.tasks.findings import Findings

Statistics = dict[tuple[str, str], np.ndarray]

PATCH = 400
FROC_LEVELS = (13, 64, 128, 191, 242)  # probabilities from 0.05 to 0.95
# The kinds that become histograms of ranks once all photographs are there.
PIXEL_RANKS = ("ranks", "frame_ranks")
IMAGE_RANKS = ("presence", "diagnosis_ranks")  # a score, and whether the photograph is positive


def statistics_of(
    sample: Sample, photograph: Photograph, findings: Findings, truths: dict[str, Mask]
) -> Statistics:
    """`truths` has the annotation of each mask that was found and is known."""
    # Not the photograph's own mask: what burnt-in text hides still counts as missed.
    field = read_mask(sample.field_mask) if sample.field_mask else photograph.field.mask()
    found: list[tuple[str, Kinds]] = []
    for label, truth in truths.items():
        found.append((label, _mask(label, findings, truth, field)))
    if sample.grade == 0:
        found += _healthy_eye(findings, field)
    if "disc" in findings.masks and sample.knows("ex"):
        disc = findings.masks["disc"]
        found.append(("disc", {"decoy": _marked_share(sample.truth("ex", disc.shape), disc)}))
    for name, point in findings.landmarks.items():
        found.append((name, _landmark(point, sample.landmarks.get(name), truths.get(name))))
    found += grading_statistics(sample, findings)
    return {(label, kind): counts for label, kinds in found for kind, counts in kinds.items()}


def _mask(label: str, findings: Findings, truth: Mask, field: Mask) -> Kinds:
    marked, probability = findings.masks[label], findings.probabilities.get(label)
    logits = findings.logits.get(label, probability)
    kinds = {"pixels": confusion(marked, truth, field)}
    if logits is not None:
        kinds["ranks"] = logit_histogram(logits, truth, field)
    if not is_lesion(label):
        return kinds | ({"frame": confusion(marked, truth)} if label == "vessels" else {})

    if logits is not None:
        kinds["frame_ranks"] = logit_histogram(logits, truth)
    if probability is not None:
        kinds["frame_levels"] = histogram(probability, truth, np.ones_like(field))
    marked, truth = marked & field, truth & field
    lesions = Lesions(truth)
    kinds["lesions"] = lesions.match(marked)
    kinds["patches"] = _patches(marked, truth, field)
    evidence = marked.view(np.uint8) * np.uint8(255) if probability is None else probability
    kinds["presence"] = np.array([cv2.mean(evidence, field.view(np.uint8))[0], lesions.count > 0])
    if probability is not None:
        kinds["froc"] = np.stack([lesions.match((probability >= n) & field) for n in FROC_LEVELS])
    return kinds


def _healthy_eye(findings: Findings, field: Mask) -> list[tuple[str, Kinds]]:
    masks = {label: marked & field for label, marked in findings.masks.items() if is_lesion(label)}
    marks = {k: len(Components.of(mask).areas) for k, mask in masks.items()}
    if len(masks) > 1:
        marks[ALL_LESIONS] = sum(marks.values())
        masks[ALL_LESIONS] = np.logical_or.reduce(list(masks.values()))
    return [
        (label, {"healthy": _marked_share(mask, field), "healthy_marks": np.array([marks[label]])})
        for label, mask in masks.items()
    ]


def _marked_share(marked: Mask, region: Mask) -> np.ndarray:
    return np.array([np.count_nonzero(marked & region), np.count_nonzero(region)])


class Lesions:
    """The connected components of an annotation."""

    def __init__(self, truth: Mask) -> None:
        self.truth, self.regions = truth, Components.of(truth)
        self.count = len(self.regions.areas)

    def match(self, marked: Mask) -> np.ndarray:
        """Lesions that a mark overlaps, all lesions, and marks that overlap none."""
        marks = Components.of(marked)
        is_found = self.regions.peaks(marked[self.regions.pixels])
        is_false = ~marks.peaks(self.truth[marks.pixels])
        return np.array([is_found.sum(), self.count, is_false.sum()])


def _patches(marked: Mask, truth: Mask, field: Mask) -> np.ndarray:
    """For Dice and for kappa: the sum over the patches that hold a lesion, and their number."""
    height, width = truth.shape
    windows = [
        np.s_[top : top + PATCH, left : left + PATCH]
        for top in range(0, height, PATCH)
        for left in range(0, width, PATCH)
    ]
    counts = np.array([confusion(marked[w], truth[w], field[w]) for w in windows])
    scores = np.stack([dice(counts), kappa(counts)])
    return np.stack([np.nansum(scores, axis=1), np.isfinite(scores).sum(axis=1)], axis=1)


def _landmark(point: Point, true_point: Point | None, truth: Mask | None) -> Kinds:
    kinds = {}
    if truth is not None and truth.any():
        kinds["inside"] = np.array([truth[round(point[1]), round(point[0])]], float)
        moments = cv2.moments(truth.view(np.uint8))
        true_point = true_point or (
            moments["m10"] / moments["m00"],
            moments["m01"] / moments["m00"],
        )
    if true_point:
        kinds["error"] = np.array([np.hypot(*np.subtract(point, true_point))])
    return kinds
