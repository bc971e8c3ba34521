"""Pooled average precision, ROC AUC and Dice at native resolution, on the same pixels."""

from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.timing import Timing, timed
from fundusflow.datasets.manifest import Sample
from fundusflow.evaluation import counts
from fundusflow.imaging.photograph import Photograph

CUT = 128


def _maps(samples: list[Sample]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Green stands in for a probability of hard exudates: it has every level, and some skill."""
    for sample in samples:
        photograph = Photograph.open(sample.image)
        green = cv2.extractChannel(photograph.rgb, 1)
        yield green, sample.truth("ex", green.shape), photograph.field_mask


def _scores(*values: float) -> str:
    return "AP {:.6f}, AUC {:.6f}, Dice {:.6f}".format(*values)


def ours(samples: list[Sample]) -> Timing:
    histograms, times = zip(*(timed(counts.histogram, *m) for m in _maps(samples)), strict=True)

    def score(total: np.ndarray) -> str:
        dice = counts.dice(counts.sweep(total)[CUT])
        return _scores(counts.average_precision(total), counts.roc_auc(total), dice)

    scores, spent = timed(score, sum(histograms))
    return Timing(spent + sum(times), scores)


def peer(samples: list[Sample]) -> Timing:
    from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

    def score(truth: np.ndarray, level: np.ndarray) -> str:
        dice = f1_score(truth, level >= CUT)
        return _scores(average_precision_score(truth, level), roc_auc_score(truth, level), dice)

    pixels = [(truth[field], green[field]) for green, truth, field in _maps(samples)]
    scores, spent = timed(score, *map(np.concatenate, zip(*pixels, strict=True)))
    return Timing(spent, scores)
