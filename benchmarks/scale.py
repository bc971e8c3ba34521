"""The study's bookkeeping on generated input, at a usual size and at ten times that."""

from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import Timing, python, seconds
from fundusflow.datasets.fingerprints import BITS
from fundusflow.datasets.manifest import Sample
from fundusflow.datasets.own import OwnDataset
from fundusflow.datasets.selection import Experiment, select
from fundusflow.datasets.splits import Fold
from fundusflow.evaluation.differences import paired_differences
from fundusflow.evaluation.grading import grading_statistics
from fundusflow.evaluation.scores import write_scores
from fundusflow.evaluation.stacks import stacked
from fundusflow.exporters.export import export as export_folder
from fundusflow.study.digests import Digests
from fundusflow.tasks.findings import Findings, Grade


def sheet_and_keys(count: int) -> Timing:
    """What planning a study does with an own dataset, the first time."""
    with TemporaryDirectory() as name:
        folder, rows = Path(name), ["image,patient,grade"]
        for number in range(count):
            (folder / f"{number}.jpg").write_text(str(number))
            rows.append(f"{number}.jpg,{number // 2},{number % 5}")
        (folder / "sheet.csv").write_text("\n".join(rows))
        dataset, digests = OwnDataset(sheet=folder / "sheet.csv"), Digests(folder / "digests.json")
        return Timing(seconds(lambda: digests.of(dataset.listing.files)))


def fold(count: int) -> Timing:
    """Choosing one fold's photographs, which compares them with all that are held out."""
    datasets, experiment = {"site": _samples(count)}, Experiment(dataset="site")
    return Timing(seconds(lambda: select(datasets, experiment, 0, Fold(0, 5))))


def differences(count: int) -> Timing:
    """Among 20 graders, half of which have left out a photograph."""
    samples, rng = _samples(count), np.random.default_rng(0)
    with TemporaryDirectory() as name:
        folders = [Path(name, str(run)) for run in range(20)]
        for run, folder in enumerate(folders):
            about = dict.fromkeys(("method", "name", "trained_on", "budget"), f"run-{run}")
            about |= {"seed": 0, "synthetic": True, "dataset": "site", "split": "test"}
            graded = [(sample, _graded(sample, rng)) for sample in samples[run % 2 :]]
            write_scores(folder, stacked(graded), ("grade",), about, "")
        return Timing(seconds(lambda: paired_differences(folders)))


def export(photographs: list[Path]) -> Timing:
    with TemporaryDirectory() as name:
        folder = Path(name)
        python("-m", "fundusflow", "analyze", *photographs, "--out", "found", folder=folder)
        with redirect_stdout(None):
            return Timing(seconds(lambda: export_folder(folder / "found", "coco", folder / "out")))


def _samples(count: int) -> list[Sample]:
    rng = np.random.default_rng(0)
    return [
        Sample(
            str(number),
            Path(f"{number}.jpg"),
            "train" if number // 2 % 5 else "test",
            group=str(number // 2),
            grades={"grade": int(rng.integers(5))},
            fingerprint=rng.bytes(BITS // 8),
        )
        for number in range(count)
    ]


def _graded(sample: Sample, rng: np.random.Generator) -> dict[tuple[str, str], np.ndarray]:
    chances = 1 / (1 + np.exp(np.arange(0.5, 4) - rng.normal(sample.grade)))
    findings = Findings(grades={"grade": Grade(int((chances > 0.5).sum()), tuple(chances))})
    found = grading_statistics(sample, findings)
    return {(label, kind): counts for label, kinds in found for kind, counts in kinds.items()}
