import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fundusflow.errors import FundusflowError
from fundusflow.inference.grader import lesion_evidence
from fundusflow.inference.model_file import ModelCard, read_card, read_weights, save_model
from fundusflow.inference.shipped import SHIPPED
from fundusflow.labels import LESIONS, TASKS, task_of
from fundusflow.training.grading import INVERSE_PENALTY, fit_grader

CARD = ModelCard(kind="playout", name="net", version="1", labels=("red",), settings={"a": 1})


def test_a_model_file_round_trips_whatever_the_memory_layout(tmp_path):
    weights = {"w": np.arange(24.0).reshape(2, 3, 4).transpose(2, 0, 1), "count": np.array(3)}
    save_model(tmp_path / "model", CARD, weights)
    assert read_card(tmp_path / "model") == CARD
    np.testing.assert_equal(read_weights(tmp_path / "model"), weights)


def test_a_newer_format_or_another_file_is_named(tmp_path):
    save_model(tmp_path / "newer", CARD.model_copy(update={"format": 2}), {})
    (tmp_path / "pickle").write_bytes(b"\x80\x04N.")
    for name, message in ("newer", "Upgrade"), ("pickle", "not a whole fundusflow model"):
        with pytest.raises(FundusflowError, match=message):
            read_card(tmp_path / name)


def test_the_shipped_weights_are_small_and_cover_every_task():
    assert {task_of(k) for path in SHIPPED.values() for k in read_card(path).labels} == set(TASKS)
    sizes = [path.stat().st_size for path in SHIPPED.values()]
    assert max(sizes) < 16 * 2**20
    assert sum(sizes) < 40e6


def test_lesion_evidence_counts_regions_by_their_peak():
    maps = {label: np.zeros((20, 20), np.uint8) for label in LESIONS}
    maps["he"][1, 1:4], maps["he"][5, 5], maps["he"][9, 9] = (70, 255, 70), 130, 60
    evidence = np.expm1(lesion_evidence(maps)).reshape(4, -1)
    assert evidence[1] == pytest.approx([525 / 255 / 20, 2, 1, 1])
    assert not evidence[[0, 2, 3]].any()


def test_the_grader_is_scikit_learns_regression_and_keeps_the_order():
    rng = np.random.default_rng(0)
    grades = rng.integers(4, size=200)  # no grade 4 to learn from
    evidence = rng.normal(grades[:, None], 0.5, (200, 3))
    found = list(map(fit_grader(evidence, grades), evidence))
    expected = (
        LogisticRegression(C=INVERSE_PENALTY).fit(evidence, grades > 0).decision_function(evidence)
    )
    assert [each.dr_probability for each in found] == pytest.approx(expit(expected))
    assert all(each.dr_probability >= each.referable_probability for each in found)
    assert np.mean([each.grade for each in found] == grades) > 0.85
