"""Choosing the methods that an analysis runs."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fundusflow.errors import FundusflowError
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.classical import CLASSICAL, classical_method
from fundusflow.inference.load import load_method
from fundusflow.inference.method import Findings, Method
from fundusflow.inference.model_file import MODEL_FILE, ModelCard, read_card
from fundusflow.labels import TASKS, task_of
from fundusflow.schema import unknown_name
from fundusflow.store import DATABASE, store_exists, tracking_uri

METHODS = ("learned", "classical")


@dataclass(frozen=True)
class Models:
    """One method for each task, which together act as one."""

    cards: list[ModelCard]
    methods: list[Method]
    tta: bool

    @property
    def version(self) -> str:
        return " + ".join(
            f"{card.name} {card.version}" + card.synthetic * " (trained on synthetic data)"
            for card in self.cards
        )

    def __call__(self, photograph: Photograph) -> Findings:
        merged = Findings()
        for method in self.methods:
            found = vars(method(photograph))
            for name, value in found.items():
                if isinstance(value, dict):
                    value = getattr(merged, name) | value
                if value is not None:
                    merged = replace(merged, **{name: value})
        return merged


def choose_models(
    tasks: Sequence[str] | None,
    method: str | None,
    models: Sequence[str | Path],
    device: str,
    tta: bool,
) -> Models:
    """Without `tasks`, every task that the models have. Without `models`, the classical ones."""
    for name, known in (*((task, TASKS) for task in tasks or ()), (method, METHODS)):
        if name is not None and name not in known:
            raise FundusflowError(unknown_name(name, known))
    if method == "learned" and not models:
        raise FundusflowError(
            "fundusflow ships no weights yet. Pass --models with a run that the workflow trained, "
            "or use --method classical."
        )
    if method == "classical" and models:
        raise FundusflowError("--models and --method classical exclude each other. Drop one.")

    with tempfile.TemporaryDirectory() as downloads:
        paths = [_model_file(str(model), Path(downloads)) for model in models]
        offered = [(read_card(path), load_method(path, device, tta)) for path in paths]
    if not models:
        offered = [(m.card, m) for m in (classical_method(kind, {}) for kind in CLASSICAL)]
    by_task: dict[str, tuple[ModelCard, Method]] = {}
    for card, loaded in offered:
        if (task := task_of(card.labels[0])) in by_task:
            raise FundusflowError(f"Two of the models do the task {task}. Pass one of them.")
        by_task[task] = card, loaded
    if lacking := [task for task in tasks or () if task not in by_task]:
        raise FundusflowError(
            f"No method here does {', '.join(lacking)}: they do {', '.join(by_task)}. "
            "Change --tasks, or pass --models with a model for each task."
        )
    chosen = [by_task[task] for task in TASKS if task in (tasks or by_task)]
    return Models([card for card, _ in chosen], [loaded for _, loaded in chosen], tta)


def _model_file(name: str, downloads: Path) -> Path:
    path = Path(name)
    if path.is_file():
        return path
    if (path / MODEL_FILE).is_file():
        return path / MODEL_FILE
    if run := re.fullmatch(r"(?:runs:/)?([0-9a-f]{32})(?:/.*)?", name):
        return _from_mlflow(run[1], downloads / run[1])
    inside = "".join(f"\n  {file.parent}" for file in sorted(path.glob(f"**/{MODEL_FILE}")))
    raise FundusflowError(
        f"{name} is no model file, run folder or MLflow run ID."
        + (f" Choose among the runs in it:{inside}" if inside else "")
    )


def _from_mlflow(run_id: str, folder: Path) -> Path:
    if not store_exists():
        raise FundusflowError(
            f"There is no {DATABASE} here. Go to its folder, or pass the model file."
        )
    from mlflow import MlflowClient, MlflowException

    folder.mkdir(exist_ok=True)
    try:
        return Path(
            MlflowClient(tracking_uri()).download_artifacts(run_id, MODEL_FILE, str(folder))
        )
    except MlflowException as error:
        raise FundusflowError(f"MLflow has no model for the run {run_id}: {error}") from error
