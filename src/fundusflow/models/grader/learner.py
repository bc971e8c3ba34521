"""Fitting the grader to what a lesion network finds in photographs that it never trained on."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.model_selection import GroupKFold

from fundusflow.datasets.fingerprints import unseen
from fundusflow.errors import FundusflowError
from fundusflow.files import write_text
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.method import Options
from fundusflow.inference.model_file import read_card, read_seen, read_weights
from fundusflow.models.compact.method import load
from fundusflow.models.compact.settings import CompactModel
from fundusflow.models.grader.regression import fit_grader
from fundusflow.models.grader.settings import GraderJob
from fundusflow.runs import CURVES_FILE
from fundusflow.tasks.findings import Grade
from fundusflow.tasks.retinopathy import Grader, evidence_in
from fundusflow.training.balance import balanced_shares
from fundusflow.training.job import Trained, Work

FOLDS = 5
ADVISED_PHOTOGRAPHS = 150


def train(job: GraderJob, work: Work) -> Trained:
    """A copy of the lesion model that also grades."""
    assert work.start
    graded = [sample for sample in work.samples if sample.grade is not None]
    samples = unseen(graded, read_seen(work.start).trained_on)
    print(f"{len(graded) - len(samples)} graded photographs trained the network, and are left out.")
    grades = np.array([sample.grade for sample in samples])
    patients = [sample.group for sample in samples]
    if len(set(patients)) < FOLDS or grades.all() or not grades.any():
        raise FundusflowError(
            f"A grader needs {FOLDS} or more graded patients, with and without retinopathy, that "
            f"its network has not trained on. There are {len(set(patients))}, and "
            f"{np.count_nonzero(grades)} of their {len(grades)} photographs have it. Grade more."
        )
    if len(samples) < ADVISED_PHOTOGRAPHS:
        print(
            f"Only {len(samples)} photographs fit this grader, where {ADVISED_PHOTOGRAPHS} or more "
            "are advised. Compare its scores with the shipped weights' before you use it."
        )
    card, weights = read_card(work.start), read_weights(work.start)
    network = str(job.network) if job.network else None
    segmenter = load(card, weights, Options(work.device, network=network))
    maps = (segmenter.maps(Photograph.open(sample.image)) for sample in samples)
    evidence = np.stack(list(map(evidence_in, maps)))
    datasets = np.array([sample.dataset for sample in samples])
    start, _ = Grader.taken_from(weights)

    def fit(rows: np.ndarray) -> Grader:
        shares = balanced_shares(grades[rows], datasets[rows])
        return fit_grader(evidence[rows], grades[rows], shares, start)

    out_of_fold = _cross_validate(fit, evidence, patients)
    _report(out_of_fold, grades, work)
    grader = fit(np.arange(len(samples)))
    if job.sensitivity:
        grader = Grader(grader.weights, cuts_for(job.sensitivity, out_of_fold, grades))
    model = CompactModel(**card.settings)
    return Trained("compact", model, weights | grader.stored, card.thresholds, tuned_on=samples)


def cuts_for(sensitivity: float, found: list[Grade], grades: np.ndarray) -> tuple[float, ...]:
    """The highest cuts for any and for referable retinopathy that find this share of each."""
    chances = np.array([grade.at_least for grade in found])
    cuts = [0.5] * chances.shape[1]
    for step in 1, 2:
        if (diseased := grades >= step).any():
            missed = 1 - sensitivity
            cuts[step - 1] = float(np.quantile(chances[diseased, step - 1], missed, method="lower"))
    return tuple(cuts)


def _cross_validate(
    fit: Callable[[np.ndarray], Grader], evidence: np.ndarray, patients: list[str]
) -> list[Grade]:
    found: dict[int, Grade] = {}
    for fitting, left_out in GroupKFold(FOLDS).split(evidence, groups=patients):
        grader = fit(fitting)
        found |= {row: grader.grade(evidence[row]) for row in left_out}
    return [found[row] for row in range(len(evidence))]


def _report(found: list[Grade], grades: np.ndarray, work: Work) -> None:
    predicted = np.array([grade.value for grade in found])
    scores = {
        "cv_dr_accuracy": np.mean((predicted > 0) == (grades > 0)),
        "cv_dr_roc_auc": roc_auc_score(grades > 0, [grade.at_least[0] for grade in found]),
        "cv_quadratic_kappa": cohen_kappa_score(grades, predicted, weights="quadratic"),
    }
    print(f"{len(grades)} photographs:", *(f"{name} {value:.3f}" for name, value in scores.items()))
    rows = "".join(f"0,{name},{value}\n" for name, value in scores.items())
    write_text(work.folder / CURVES_FILE, f"step,metric,value\n{rows}")
