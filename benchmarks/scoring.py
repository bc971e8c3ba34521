"""Pooled average precision, ROC AUC and Dice at native resolution, on the same pixels."""

from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.timing import Timing, seconds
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
    histograms = []
    spent = sum(
        seconds(lambda maps=maps: histograms.append(counts.histogram(*maps)))
        for maps in _maps(samples)
    )
    total, scores = sum(histograms), []
    measures = counts.average_precision, counts.roc_auc, lambda h: counts.dice(counts.sweep(h)[CUT])
    spent += seconds(lambda: scores.extend(measure(total) for measure in measures))
    return Timing(spent, _scores(*scores))


def peer(samples: list[Sample]) -> Timing:
    from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

    pixels = [(truth[field], green[field]) for green, truth, field in _maps(samples)]
    truth, level = map(np.concatenate, zip(*pixels, strict=True))
    scores = []
    measures = average_precision_score, roc_auc_score, lambda t, p: f1_score(t, p >= CUT)
    spent = seconds(lambda: scores.extend(measure(truth, level) for measure in measures))
    return Timing(spent, _scores(*scores))
