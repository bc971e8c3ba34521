"""The jobs of the workflow. Each imports what it needs, since most jobs need little."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from fundusflow.analysis.cohort import Cohort
from fundusflow.datasets.catalogue import DATASETS, Holding
from fundusflow.datasets.census import count_positives
from fundusflow.datasets.declaration import Archive
from fundusflow.datasets.manifest import Sample, read_manifest
from fundusflow.datasets.own import OwnDataset
from fundusflow.datasets.selection import Signed
from fundusflow.datasets.synthetic import PhantomSet, write_phantoms
from fundusflow.errors import FundusflowError
from fundusflow.evaluation.outside import OutsideMasks, findings_from
from fundusflow.files import write_text
from fundusflow.imaging.normalise import View
from fundusflow.inference.model_file import MODEL_FILE, read_card, read_weights, save_model
from fundusflow.labels import LESION_GROUPS
from fundusflow.reporting.overview import Overview
from fundusflow.runs import RunRecord, begin_run, read_record
from fundusflow.study.experiments import Experiment, active
from fundusflow.training import prepared
from fundusflow.training.settings import AnyJob, Sampling


def download(archive: Archive, folder: Path, outcome: Path) -> None:
    """fetch an archive; a failure is written to the outcome file, and stops nothing else"""
    from fundusflow.datasets.download import download

    try:
        download(archive, folder)
        write_text(outcome, "")
    except (FundusflowError, OSError) as error:
        print(error, file=sys.stderr)
        write_text(outcome, str(error))


def manifest(dataset: str, data_dir: Path, seed: int, out: Path) -> None:
    """unpack, check and list a public dataset"""
    holding = Holding(DATASETS[dataset], data_dir)
    if not (samples := holding.read(seed)):
        raise FundusflowError(f"{dataset} has no photographs. {holding.remedy}")
    _list(samples, out)


def own_manifest(settings: OwnDataset, seed: int, out: Path) -> None:
    """check and list one of your own datasets"""
    _list(settings.read(seed), out)


def _list(samples: list[Sample], out: Path) -> None:
    print(f"{out.stem}: {len(samples)} photographs, positives {count_positives(samples)}")
    Signed.of(samples).write(out)


def phantoms(settings: PhantomSet, folder: Path, out: Path) -> None:
    """generate a synthetic dataset"""
    _list(write_phantoms(settings, folder), out)


def duplicates(manifests: list[Path], out: Path) -> None:
    """list near-duplicate photographs within and across datasets"""
    from fundusflow.reporting.duplicates import list_duplicates

    table = list_duplicates({path.stem: Signed.read(path) for path in manifests})
    write_text(out, table.to_csv(index=False))


def select(experiment: Experiment, manifests: list[Path], seed: int, out: Path) -> None:
    """choose an experiment's training and validation photographs"""
    from fundusflow.datasets.selection import select

    datasets = {path.stem: Signed.read(path) for path in manifests}
    select(datasets, experiment.dataset, active(experiment.extra), seed).write(out)


def normalise(selection: Path, view: View, out: Path) -> None:
    """prepare an experiment's photographs for segmentation"""
    prepared.prepare(read_manifest(selection), out, partial(prepared.for_segmentation, view=view))


def shrink(selection: Path, side: int, out: Path) -> None:
    """prepare an experiment's photographs for diagnosis"""
    prepared.prepare(read_manifest(selection), out, partial(prepared.for_diagnosis, side=side))


def augmentations(sampling: Sampling, selection: Path, root: Path, title: str, out: Path) -> None:
    """draw a sheet of augmented patches with their masks"""
    from fundusflow.reporting.sheets import augmentation_sheet
    from fundusflow.training.patches import Patches

    samples = [sample for sample in read_manifest(selection) if sample.split == "train"]
    patches = Patches(root, samples, tuple(LESION_GROUPS), sampling, seed=0, augment=True)
    augmentation_sheet(patches, title, out)


def encoder(data_dir: Path, download: bool, out: Path) -> None:
    """copy or fetch the pretrained encoder"""
    from fundusflow.datasets.encoder import obtain_encoder

    obtain_encoder(data_dir, download, out)


def train(
    job: AnyJob,
    selection: Path,
    root: Path,
    device: str,
    out: Path,
    start: Path | None = None,
) -> None:
    """train one stage of a network, or resume it"""
    from fundusflow.training.job import run_job

    run_job(job, read_manifest(selection), root, start, out, device)


def grade(model: Path, selection: Path, graded: Path, device: str, out: Path) -> None:
    """add a grader to a lesion model"""
    from fundusflow.training.grading import train_grader

    unseen = Signed.read(graded).without_twins_in(Signed.read(selection).split("train"))
    train_grader(model, unseen.samples, "compact-graded", out, device)


def untrained(
    name: str, budget: str, synthetic: bool, out: Path, settings: dict[str, Any] | None = None
) -> None:
    """start the run of a classical method, or of the shipped weights"""
    from fundusflow.inference.classical import classical_method
    from fundusflow.inference.shipped import SHIPPED
    from fundusflow.versions import code_version

    if name in SHIPPED:
        card, weights = read_card(SHIPPED[name]), read_weights(SHIPPED[name])
    else:
        card, weights = classical_method(name, settings or {}).card, {}
    record = RunRecord(
        method=name,
        budget=budget,
        synthetic=synthetic,
        version=card.version,
        code_version=code_version("inference.learned" if weights else "inference.classical"),
        parameters=card.settings,
    )
    begin_run(out, record)
    save_model(out / MODEL_FILE, card, weights)


def panels(model: Path, manifest: Path, title: str, out: Path) -> None:
    """draw each step of a classical method"""
    from fundusflow.inference.classical import classical_method
    from fundusflow.reporting.sheets import step_panels

    card = read_card(model)
    step_panels(classical_method(card.kind, card.settings), read_manifest(manifest), title, out)


def score(
    model: Path,
    manifest: Path,
    split: str,
    selections: list[Path],
    device: str,
    tta: bool,
    out: Path,
) -> None:
    """score a model on a dataset, at native resolution"""
    from fundusflow.evaluation.evaluate import choose, evaluate
    from fundusflow.inference.load import load_method

    dataset = Signed.read(manifest)
    seen = {twin for path in selections for twin in dataset.twins_in(Signed.read(path))}
    method, labels = load_method(model, device, tta), read_card(model).labels
    record = read_record(model.parent)
    if tta:
        record = record.model_copy(update={"method": f"{record.method}+tta"})
    chosen = choose(dataset.samples, labels, split, seen)
    evaluate(lambda _, photograph: method(photograph), labels, record, manifest.stem, chosen, out)


def score_masks(tool: OutsideMasks, record: RunRecord, manifest: Path, out: Path) -> None:
    """score the masks that another tool made"""
    from fundusflow.evaluation.evaluate import choose, evaluate

    labels = tuple(tool.masks)
    chosen = choose(read_manifest(manifest), labels, "test", set())
    files = tool.files(chosen.samples)
    begin_run(out.parent.parent, record)
    evaluate(
        lambda sample, _: findings_from(files, sample), labels, record, manifest.stem, chosen, out
    )


def tables(overview: Overview, scores: list[Path], out: Path) -> None:
    """gather scores into long and readable tables"""
    from fundusflow.reporting.export import write_tables

    write_tables(overview, scores, out)


def report(
    overview: Overview,
    tables: Path,
    scores: list[Path],
    manifests: list[Path],
    duplicates: Path,
    sheets: list[Path],
    out: Path,
) -> None:
    """write the HTML report"""
    from fundusflow.reporting.report import render_report

    write_text(out, render_report(overview, tables, scores, manifests, duplicates, sheets))


def cohort_shard(cohort: Cohort, shard: str, device: str, tta: bool, out: Path) -> None:
    """analyse one shard of a cohort"""
    from fundusflow.analysis.batch import analyse_batch
    from fundusflow.analysis.models import choose_models

    models = choose_models(cohort.tasks, cohort.method, cohort.models, device, tta)
    rows = analyse_batch(cohort.shards[shard], models, out.parents[1], cohort.probabilities, shard)
    write_text(out, json.dumps({"rows": rows, "labels": models.labels, "model": models.version}))


def cohort_merge(shards: list[Path], out: Path) -> None:
    """merge a cohort's shards into one summary and gallery"""
    from fundusflow.reporting.gallery import write_summary_and_gallery

    parts = [json.loads(path.read_bytes()) for path in shards]
    rows = sorted((row for part in parts for row in part["rows"]), key=lambda row: row["image"])
    write_summary_and_gallery(out, rows, parts[0]["labels"], parts[0]["model"])
    print(f"{len(rows)} photographs, {sum(row['status'] != 'ok' for row in rows)} of them rejected")


STEPS = (
    *(
        download,
        manifest,
        own_manifest,
        phantoms,
        duplicates,
        select,
        normalise,
        shrink,
        augmentations,
    ),
    *(
        encoder,
        train,
        grade,
        untrained,
        panels,
        score,
        score_masks,
        tables,
        report,
        cohort_shard,
        cohort_merge,
    ),
)
