"""The study's bookkeeping on generated input, at a usual size and at ten times that."""

from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import PIL.Image

from benchmarks.timing import Timing, python, seconds
from fundusflow.datasets.fingerprints import BITS
from fundusflow.datasets.manifest import Sample
from fundusflow.datasets.own import OwnDataset
from fundusflow.datasets.selection import Experiment, select
from fundusflow.datasets.splits import Fold
from fundusflow.evaluation.choice import Chosen
from fundusflow.evaluation.differences import paired_differences
from fundusflow.evaluation.evaluate import Scoring
from fundusflow.evaluation.grading import grading_statistics
from fundusflow.evaluation.scores import METRICS_FILE, OVERLAYS_FOLDER, write_scores
from fundusflow.evaluation.stacks import stacked
from fundusflow.exporters.export import export as export_folder
from fundusflow.receipts import write_receipt
from fundusflow.reporting.duplicates import list_duplicates
from fundusflow.reporting.export import read_results, write_tables
from fundusflow.reporting.overview import Overview
from fundusflow.reporting.report import render_report
from fundusflow.runs import RECORD_FILE, SCORES_FOLDER, RunId, RunRecord, begin_run
from fundusflow.study.digests import Digests
from fundusflow.tasks.findings import Findings, Grade

OVERVIEW = Overview(study="site", budget="none", synthetic=True, homes={}, missing=[], left_out=[])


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
    samples = _samples(count)
    with TemporaryDirectory() as name:
        scores = [_scored_run(Path(name), run, samples[run % 2 :]) for run in range(20)]
        return Timing(seconds(lambda: paired_differences(scores)))


def report(count: int) -> Timing:
    """The tables and the report of five graders."""
    datasets = {"site": _samples(count)}
    with TemporaryDirectory() as name:
        results, duplicates = Path(name), Path(name, "duplicates.csv")
        scores = [_scored_run(results, run, datasets["site"]) for run in range(5)]
        study = OVERVIEW, scores, [folder.parents[1] for folder in scores]
        list_duplicates(datasets).to_csv(duplicates, index=False)

        def write() -> None:
            write_tables(*study, datasets, results / "tables")
            render_report(read_results(*study, results / "tables"), datasets, duplicates, [])

        return Timing(seconds(write))


def publish(count: int) -> Timing:
    """Five graders, into a new store of MLflow."""
    samples, command = _samples(count), ("-m", "fundusflow", "publish", "results/site")
    with TemporaryDirectory() as name:
        for run in range(5):
            _scored_run(Path(name, "results", "site"), run, samples)
        return Timing(seconds(lambda: python(*command, folder=Path(name))))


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


def _scored_run(results: Path, seed: int, samples: list[Sample]) -> Path:
    """The folder of scores of a made-up grader."""
    name, rng = f"grader-{seed}", np.random.default_rng(seed)
    run = RunId(method=name, name=name, budget=OVERVIEW.budget, synthetic=True)
    folder = results / "runs" / run.folder
    begin_run(folder, RunRecord(**dict(run), version=name, code_version="", parameters={}))
    write_receipt(folder, name, [RECORD_FILE])
    scores = folder / SCORES_FOLDER / "site.test"
    (scores / OVERLAYS_FOLDER).mkdir(parents=True)
    for sample in samples:
        PIL.Image.new("RGB", (16, 16)).save(scores / OVERLAYS_FOLDER / f"{sample.id}.jpg")
    about = Scoring(run, ("grade",), "site", Chosen(samples, "test", ""), name).about
    write_scores(scores, stacked([(s, _graded(s, rng)) for s in samples]), ("grade",), about, "")
    write_receipt(scores, name, [METRICS_FILE])
    return scores


def _graded(sample: Sample, rng: np.random.Generator) -> dict[tuple[str, str], np.ndarray]:
    chances = 1 / (1 + np.exp(np.arange(0.5, 4) - rng.normal(sample.grade)))
    findings = Findings(grades={"grade": Grade(int((chances > 0.5).sum()), tuple(chances))})
    found = grading_statistics(sample, findings)
    return {(label, kind): counts for label, kinds in found for kind, counts in kinds.items()}
