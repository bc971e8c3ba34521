"""Every metric: the tally that it reads, how, and the protocol that this amounts to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fundusflow.evaluation import counts as c

Score = Callable[[np.ndarray], np.ndarray]

NO_POSITIVES = "no positives"
ONE_CLASS = "no positives, or no negatives"


@dataclass(frozen=True)
class Measure:
    metric: str
    protocol: str
    kind: str
    score: Score
    averaged: bool = False  # over the images where it is defined; otherwise their counts are pooled
    undefined_when: str = NO_POSITIVES

    def over(self, tallies: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The score for each row of weights, which says how often each image counts."""
        if not self.averaged:
            return self.score(np.tensordot(weights, tallies, 1))
        values = self.score(tallies)
        return c.ratio(weights @ np.nan_to_num(values), weights @ np.isfinite(values))


def _share(counts: np.ndarray) -> np.ndarray:
    return c.ratio(counts[..., 0], counts[..., 1])


def _majority(counts: np.ndarray) -> np.ndarray:
    """The accuracy of always answering "retinopathy", as for most of IDRiD."""
    return c.ratio(counts[..., 0] + counts[..., 2], counts.sum(axis=-1))


def _family(
    scores: tuple[Score, ...], suffix: str, protocol: str, kind: str, averaged: bool = False
) -> list[Measure]:
    causes: dict[Score, str] = {
        c.specificity: "no negatives",
        c.precision: "no positives, or nothing marked",
        c.roc_auc: ONE_CLASS,
    }
    return [
        Measure(f.__name__ + suffix, protocol, kind, f, averaged, causes.get(f, NO_POSITIVES))
        for f in scores
    ]


_RATES = c.accuracy, c.sensitivity, c.specificity
_POOLED = "pixels in the field of view, pooled"
_PATCHES = "400 px patches that hold a lesion, mean per image, then over images"
_LESIONS = "connected components, matched by overlap"
_HEALTHY = "grade 0 photographs"

MEASURES = (
    *_family((c.dice, c.iou, c.kappa, c.precision, *_RATES), "", _POOLED, "pixels"),
    *_family((c.roc_auc, c.average_precision, c.aupr_11), "", _POOLED, "levels"),
    *_family(
        (c.dice, *_RATES), "_image_mean", "pixels in the field of view, mean over images",
        "pixels", averaged=True,
    ),
    *_family(
        (c.dice, *_RATES), "_frame_mean", "pixels in the whole frame, mean over images",
        "frame", averaged=True,
    ),
    Measure("dice_patch_mean", _PATCHES, "patches", lambda t: _share(t[..., 0, :]), True),
    Measure("kappa_patch_mean", _PATCHES, "patches", lambda t: _share(t[..., 1, :]), True),
    Measure("lesion_sensitivity", _LESIONS, "lesions", _share),
    Measure("false_lesions_per_image", _LESIONS, "lesions", lambda t: t[..., 2] * 1.0, True),
    *_family((c.roc_auc,), "_image_level", "photographs, ranked by lesion load", "presence"),
    Measure("healthy_clean", _HEALTHY, "healthy", lambda t: (t[..., 0] == 0) * 1.0, True),
    Measure("healthy_area_marked", _HEALTHY, "healthy", _share, True),
    Measure("centre_inside", "centre inside the true mask", "inside", lambda t: t[..., 0], True),
    Measure("centre_error_px", "native pixels, mean", "error", lambda t: t[..., 0], True),
    Measure("share_on_exudates", "of the marked disc, mean over images", "decoy", _share, True),
    *_family(_RATES, "", "photographs", "diagnosis"),
    *_family((c.roc_auc,), "", "photographs", "diagnosis_levels"),
    Measure("always_dr_accuracy", "photographs", "diagnosis", _majority),
    Measure("quadratic_kappa", "photographs", "grades", c.quadratic_kappa, False, "one grade only"),
)  # fmt: skip
