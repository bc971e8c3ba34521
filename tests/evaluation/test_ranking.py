import numpy as np
import pytest
import torch
from sklearn import metrics

from fundusflow.evaluation import counts as c
from fundusflow.evaluation.ranking import logit_histogram, merged, ranked
from fundusflow.imaging.normalise import Preprocessing
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.network import SegmentationNetwork, as_runner
from fundusflow.inference.segmenter import Segmenter


@pytest.mark.parametrize("scale", [0.001, 1, 30, 5000])
def test_logits_keep_their_ranking_at_any_scale(scale):
    rng = np.random.default_rng(0)
    truth, field = rng.random((2, 3, 200, 200)) < np.reshape([0.05, 0.8], (2, 1, 1, 1))
    logits = np.float32(scale * rng.normal(1.5 * truth - 2))
    pooled = merged(list(map(logit_histogram, logits, truth, field))).sum(axis=0)
    expected = truth[field], logits[field]
    assert c.average_precision(pooled) == pytest.approx(
        metrics.average_precision_score(*expected), abs=0.002
    )
    assert c.roc_auc(pooled) == pytest.approx(metrics.roc_auc_score(*expected), abs=0.001)


@pytest.mark.parametrize(("images", "tolerance"), [(30, 1e-9), (900, 1e-9), (20_000, 1e-3)])
def test_scores_of_photographs_keep_theirs(images, tolerance):
    rng = np.random.default_rng(images)
    positive = rng.random(images) < 0.5
    scores = 1 - 1e-9 * rng.normal(5 - positive).round(2)
    pooled = ranked(scores, positive).sum(axis=0)
    assert c.roc_auc(pooled) == pytest.approx(
        metrics.roc_auc_score(positive, scores), abs=tolerance
    )


class Green(SegmentationNetwork):
    outputs, stride = ("ex",), 1

    def __init__(self, gain):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(gain))

    def forward(self, images):
        return self.gain * (images[:, None, :, :, 1] - 200.0)


@pytest.mark.parametrize("views", [1, 4])
def test_a_saturated_network_is_scored_on_its_true_ranking(views, eye):
    def precisions(gain):
        method = Segmenter(
            as_runner(Green(gain)), Preprocessing(diameter=537), {"ex": 0.5}, views, True
        )
        found = method(Photograph.of(eye.rgb))
        return [
            c.average_precision(logit_histogram(ranking["ex"], eye.masks["ex"], eye.field))
            for ranking in (found.logits, found.probabilities)
        ]

    (gentle, _), (saturated, in_8_bits) = precisions(0.02), precisions(20.0)
    assert saturated == pytest.approx(gentle, abs=0.002 if views == 1 else 0.03)
    assert in_8_bits < saturated - 0.1
