"""The grader's regressions, which few photographs are enough to fit."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from fundusflow.tasks.retinopathy import Grader

INVERSE_PENALTY = 0.1
CERTAIN_LOGIT = 20
FEWEST_EXAMPLES = 5  # on each side of a step, to change what the start says of it


def fit_grader(
    evidence: np.ndarray, grades: np.ndarray, shares: np.ndarray, start: Grader | None = None
) -> Grader:
    """Fit the four steps, with cuts that weigh sensitivity and specificity alike for the first two.

    Args:
        evidence: photographs x features.
        grades: of each photograph, from 0 to 4.
        shares: each photograph's share of the population that the probabilities are for.
        start: a grader of the same evidence, from which this one moves only as the data demand.
    """
    rows = np.zeros((4, evidence.shape[1] + 1)) if start is None else start.weights.copy()
    cuts = list(Grader.cuts if start is None else start.cuts)
    for step in range(4):
        reached = grades > step
        fewest = min(np.count_nonzero(reached), np.count_nonzero(~reached))
        if fewest >= (FEWEST_EXAMPLES if start else 1):
            rows[step] = _fit_step(evidence, reached, shares * len(shares), rows[step])
            cuts[step] = float(shares[reached].sum()) if step < 2 else 0.5
        elif start is None:
            rows[step, -1] = CERTAIN_LOGIT if reached.all() else -CERTAIN_LOGIT
    return Grader(rows, tuple(cuts))


def _fit_step(
    evidence: np.ndarray, reached: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """A logistic regression, with a ridge penalty around `start` and no negative slope.

    More lesions never speak for health. Slopes that say so have learned one camera's false marks.
    """
    features, signs = np.c_[evidence, np.ones(len(evidence))], np.where(reached, 1, -1)

    def loss_and_gradient(row: np.ndarray) -> tuple[float, np.ndarray]:
        margins, moved = signs * (features @ row), np.append((row - start)[:-1], 0)
        loss = moved @ moved / (2 * INVERSE_PENALTY) - weights @ log_expit(margins)
        return loss, moved / INVERSE_PENALTY - (weights * signs * expit(-margins)) @ features

    bounds = [(0, None)] * evidence.shape[1] + [(None, None)]
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-12).x
