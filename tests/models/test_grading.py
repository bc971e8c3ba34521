import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fundusflow.models.grader import regression
from fundusflow.models.grader.learner import cuts_for
from fundusflow.targets import LESIONS
from fundusflow.tasks.retinopathy import Grader, lesion_evidence
from fundusflow.training.balance import balanced_shares


def fit_grader(evidence, grades, start=None):
    shares = balanced_shares(grades, ["clinic"] * len(grades))
    return regression.fit_grader(evidence, grades, shares, start)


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
    assert grader.grade(np.array([1.0])).at_least[0] == pytest.approx(0.5, abs=0.04)
    assert [grader.grade(np.array([x])).value for x in (0.5, 1.5)] == [0, 2]


def test_the_grader_is_scikit_learns_regression_and_keeps_the_order():
    rng = np.random.default_rng(0)
    grades = rng.integers(4, size=200)  # no grade 4 to learn from
    evidence = rng.normal(grades[:, None], 0.5, (200, 3))
    found = list(map(fit_grader(evidence, grades).grade, evidence))
    expected = (
        LogisticRegression(C=regression.INVERSE_PENALTY, class_weight="balanced", tol=1e-9)
        .fit(evidence, grades > 0)
        .decision_function(evidence)
    )
    assert [each.at_least[0] for each in found] == pytest.approx(expit(expected), abs=1e-4)
    assert all(each.at_least[0] >= each.at_least[1] for each in found)
    assert np.mean([each.value for each in found] == grades) > 0.85


def test_referable_disease_is_cut_where_both_errors_are_as_likely():
    rng = np.random.default_rng(0)
    grades = rng.choice(3, 6000, p=[0.6, 0.35, 0.05])
    evidence = rng.normal(2.0 * (grades == 2), 1)[:, None]
    grader = fit_grader(evidence, grades)
    assert [grader.grade(np.array([x])).value >= 2 for x in (0.8, 1.2)] == [False, True]


def test_more_evidence_never_lowers_the_grade():
    rng = np.random.default_rng(0)
    grades = rng.integers(5, size=300)
    weights = fit_grader(rng.normal(np.c_[grades, -grades]), grades).weights
    assert (weights[:, 0] > 0).all()
    assert not weights[:, 1].any()


def test_a_site_moves_the_cut_and_keeps_the_steps_that_it_lacks():
    rng = np.random.default_rng(0)
    grades = rng.integers(5, size=2000)
    shipped = fit_grader(rng.normal(grades, 0.4)[:, None], grades)
    own = rng.choice([0, 2], 60)
    site = fit_grader(rng.normal(own + 0.8, 0.4)[:, None], own, shipped)  # marks more in every eye
    assert [grader.grade(np.array([1.1])).value for grader in (shipped, site)] == [1, 0]
    assert site.grade(np.array([5.0])).value == 4


@pytest.mark.parametrize("sensitivity", [0.7, 0.95])
def test_a_sensitivity_that_is_asked_for_is_held(sensitivity):
    rng = np.random.default_rng(0)
    grades = rng.choice(5, 4000, p=[0.7, 0.1, 0.1, 0.05, 0.05])
    evidence = rng.normal(grades, 1.5)[:, None]
    fitted = fit_grader(evidence[:2000], grades[:2000])
    cuts = cuts_for(sensitivity, list(map(fitted.grade, evidence[:2000])), grades[:2000])
    said = np.array([Grader(fitted.weights, cuts).grade(row).value for row in evidence[2000:]])
    assert np.mean(said[grades[2000:] >= 2] >= 2) == pytest.approx(sensitivity, abs=0.05)
