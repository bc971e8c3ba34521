"""Fitting the grader to what a lesion network finds in photographs that it never trained on."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from fundusflow.datasets.manifest import Sample
from fundusflow.errors import FundusflowError
from fundusflow.files import short_digest, write_text
from fundusflow.imaging.normalise import normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.grader import GRADER_WEIGHTS, Grader, lesion_evidence
from fundusflow.inference.learned import learned_method
from fundusflow.inference.model_file import MODEL_FILE, read_card, read_weights, save_model
from fundusflow.inference.segmenter import Segmenter
from fundusflow.runs import CURVES_FILE, begin_run, read_record
from fundusflow.versions import code_version

FOLDS = 5
INVERSE_PENALTY = 0.3
CERTAIN_LOGIT = 20


def train_grader(
    model: Path, samples: list[Sample], method: str, folder: Path, device: str
) -> None:
    """Write a copy of a lesion model that also grades."""
    if not (samples := [sample for sample in samples if sample.grade is not None]):
        raise FundusflowError("No graded photograph is left that the lesion network has not seen.")
    card, weights = read_card(model), read_weights(model)
    segmenter = learned_method(card, weights, device, tta=False)
    assert isinstance(segmenter, Segmenter)
    evidence = np.stack([_evidence(segmenter, sample) for sample in samples])
    grades = np.array([sample.grade for sample in samples])

    code, data = code_version("training.grading"), short_digest(evidence.tobytes(), grades.tolist())
    identity = {"method": method, "version": short_digest(card.version, code, data)}
    record = read_record(model.parent)
    begin_run(
        folder, record.model_copy(update=identity | {"code_version": code, "data_version": data})
    )
    scores = _cross_validate(evidence, grades)
    print(
        f"{len(samples)} photographs:", *(f"{name} {value:.3f}" for name, value in scores.items())
    )
    rows = "".join(f"0,{name},{value}\n" for name, value in scores.items())
    write_text(folder / CURVES_FILE, f"step,metric,value\n{rows}")

    changes = {"name": method, "version": identity["version"], "labels": (*card.labels, "dr")}
    graded = weights | {GRADER_WEIGHTS: fit_grader(evidence, grades).weights}
    save_model(folder / MODEL_FILE, card.model_copy(update=changes), graded)


def fit_grader(evidence: np.ndarray, grades: np.ndarray) -> Grader:
    rows = []
    for grade in range(1, 5):
        reached = grades >= grade
        if reached.all() or not reached.any():
            rows.append(np.append(0 * evidence[0], CERTAIN_LOGIT * (2 * reached[0] - 1)))
        else:
            # A clinic's graded set is mostly diseased, and the eyes that users bring need not be.
            weights = "balanced" if grade == 1 else None
            fitted = LogisticRegression(C=INVERSE_PENALTY, class_weight=weights, max_iter=1000)
            fitted.fit(evidence, reached)
            rows.append(np.append(fitted.coef_, fitted.intercept_))
    return Grader(np.stack(rows))


def _evidence(segmenter: Segmenter, sample: Sample) -> np.ndarray:
    rgb, field, _ = normalise(Photograph.open(sample.image), segmenter.view)
    return lesion_evidence(segmenter.maps(rgb, field))


def _cross_validate(evidence: np.ndarray, grades: np.ndarray) -> dict[str, float]:
    fold_of = np.argsort(np.argsort(grades, kind="stable")) % FOLDS
    graders = [fit_grader(evidence[fold_of != f], grades[fold_of != f]) for f in range(FOLDS)]
    found = [graders[fold](row) for fold, row in zip(fold_of, evidence, strict=True)]
    predicted = np.array([findings.grade for findings in found])
    return {
        "cv_dr_accuracy": float(np.mean((predicted > 0) == (grades > 0))),
        "cv_dr_roc_auc": roc_auc_score(grades > 0, [each.dr_probability for each in found]),
        "cv_quadratic_kappa": cohen_kappa_score(grades, predicted, weights="quadratic"),
    }
