import numpy as np
import pytest

from fundusflow.inference.grader import lesion_evidence
from fundusflow.labels import LESIONS
from fundusflow.training.grading import fit_grader


def test_evidence_is_area_and_counts_by_confidence():
    maps = {label: np.zeros((40, 40), np.uint8) for label in LESIONS}
    maps["he"][:4, :5], maps["he"][10:14, :5], maps["he"][20:] = 150, 235, 100
    evidence = np.expm1(lesion_evidence(maps)).reshape(4, -1)
    assert evidence[1] == pytest.approx([2, 2, 1, 1, 0])
    assert not evidence[[0, 2, 3]].any()


def test_the_cut_for_disease_does_not_follow_the_training_sets_prevalence():
    rng = np.random.default_rng(0)
    grades = np.repeat([0, 2], [500, 4500])
    grader = fit_grader(rng.normal(grades, 1)[:, None], grades)
    assert grader(np.array([1.0])).dr_probability == pytest.approx(0.5, abs=0.04)
    assert [grader(np.array([x])).grade for x in (0.5, 1.5)] == [0, 2]
