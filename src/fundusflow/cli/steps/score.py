from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fundusflow.datasets.manifest import Sample, read_manifest
from fundusflow.datasets.splits import assign_folds
from fundusflow.evaluation.choice import Chosen, choose
from fundusflow.evaluation.outside import OutsideMasks, findings_from
from fundusflow.files import file_digest, short_digest
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.method import Options
from fundusflow.inference.model_file import Seen, read_card, read_seen
from fundusflow.inference.pipeline import Offer, Pipeline, assemble, tasks_of
from fundusflow.inference.shipped import SHIPPED
from fundusflow.models import family_of, load_method
from fundusflow.provenance import DatasetUse, note_provenance
from fundusflow.receipts import write_receipt
from fundusflow.runs import RECORD_FILE, RunId, RunRecord, begin_run
from fundusflow.targets import MASKS, task_of
from fundusflow.tasks.findings import Findings, Grade
from fundusflow.tasks.quality import is_gradable
from fundusflow.versions import code_version


def score(
    run: RunId,
    labels: tuple[str, ...],
    models: list[Path],
    manifest: Path,
    split: str,
    folds: int,
    seed: int,
    options: Options,
    device: str,
    out: Path,
) -> None:
    """score a model on a dataset; with a model for each fold, each meets its own fold"""
    from fundusflow.evaluation.evaluate import Scoring, evaluate

    samples, tasks = read_manifest(manifest), set(map(task_of, labels))
    fold_of = assign_folds(samples, folds, seed) if split == "cv" else {}
    if "grade" in labels:  # all photographs are scored, beside the share that would be withheld
        tasks.add("quality")
    # The shipped weights do what the model's own findings leave open.
    helpers = [] if tasks <= tasks_of(read_card(models[0])) else list(SHIPPED.values())
    seen = {model: read_seen(model) for model in models}

    def model_for(sample: Sample) -> Path:
        return models[fold_of[sample.group] if len(models) > 1 else 0]

    @cache
    def pipeline(model: Path, logits: bool) -> Pipeline:
        paths, how = (model, *helpers), replace(options, device=device, logits=logits)
        offers = [Offer(read_card(path), partial(load_method, path, how)) for path in paths]
        return assemble(offers, tasks, options.tta)

    def find(sample: Sample, photograph: Photograph) -> Findings:
        ranks_pixels = any(sample.knows(label) for label in labels if label in MASKS)
        findings = pipeline(model_for(sample), ranks_pixels)(photograph)
        if not findings.faults:
            return findings
        gradable = Findings(grades={"gradable": Grade(int(is_gradable(findings)))})
        return findings.of(set(map(task_of, labels))) | gradable

    chosen = choose(samples, labels, split, lambda sample: seen[model_for(sample)])
    methods = [family_of(path).module_name("method") for path in (models[0], *helpers)]
    code = code_version("cli.steps.score", *methods)
    version = short_digest(code, *map(file_digest, (*models, *helpers)))
    evaluate(Scoring(run, labels, manifest.stem, chosen, version, options.tta, fold_of), find, out)
    _note_dataset(manifest.stem, chosen, out)


def other_tool(run: RunId, tool: OutsideMasks, out: Path) -> None:
    """start the run of another tool, whose masks are scored"""
    code = code_version("cli.steps.score")
    version = short_digest(run.method, sorted(map(file_digest, tool.pictures)))
    parameters = {"dataset": tool.dataset}
    begin_run(
        out, RunRecord(**dict(run), version=version, code_version=code, parameters=parameters)
    )
    note_provenance(out)
    write_receipt(out, version, [RECORD_FILE])


def score_masks(
    run: RunId, tool: OutsideMasks, manifest: Path, split: str, folds: int, seed: int, out: Path
) -> None:
    """score the masks that another tool made"""
    from fundusflow.evaluation.evaluate import Scoring, evaluate

    samples, labels, nothing = read_manifest(manifest), tuple(tool.masks), Seen()
    fold_of = assign_folds(samples, folds, seed) if split == "cv" else {}
    chosen = choose(samples, labels, split, lambda _: nothing)
    # Tools are often run on the test split alone. That leaves a row empty, and stops nothing.
    if split == "cv" and chosen.samples and tool.has_none_of(chosen.samples):
        chosen = Chosen([], split, "the tool has no masks for the cross-validated photographs")
    with TemporaryDirectory() as scratch:
        files = tool.files(chosen.samples, Path(scratch))
        masks = [file_digest(path) for by_image in files.values() for path in by_image.values()]
        version = short_digest(code_version("cli.steps.score"), masks)
        scoring = Scoring(run, labels, manifest.stem, chosen, version, fold_of=fold_of)
        evaluate(scoring, lambda sample, _: findings_from(files, sample), out)
    _note_dataset(manifest.stem, chosen, out)


def _note_dataset(name: str, chosen: Chosen, out: Path) -> None:
    contents = [sample.content for sample in chosen.samples]
    note_provenance(out, [DatasetUse.of(name, chosen.split, contents)])


STEPS = score, other_tool, score_masks
