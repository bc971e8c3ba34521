"""One training job, from its settings to its run folder."""

import logging
from pathlib import Path

import torch

from fundusflow.datasets.manifest import Sample
from fundusflow.files import file_digest, short_digest
from fundusflow.inference.model_file import MODEL_FILE, ModelCard, save_model
from fundusflow.runs import RunRecord, begin_run
from fundusflow.training import prepared
from fundusflow.training.compact import train_compact
from fundusflow.training.diagnosis import train_dcnn
from fundusflow.training.loop import CHECKPOINT_FILE, Workplace, training_device
from fundusflow.training.playout import train_playout
from fundusflow.training.settings import AnyJob, CompactJob, PlayoutJob
from fundusflow.versions import code_version


def run_job(
    job: AnyJob,
    samples: list[Sample],
    root: Path,
    start: Path | None,
    folder: Path,
    device_name: str,
) -> None:
    """Train on the selected samples, prepared under `root`, from the weights `start` if given."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    device = training_device(job, device_name)
    code = code_version(job.module)
    data = prepared.data_version(root, samples)
    record = RunRecord(
        **job.model_dump(include={"method", "trained_on", "seed", "budget", "synthetic"}),
        version=short_digest(job.model_dump_json(), code, data, start and file_digest(start)),
        code_version=code,
        data_version=data,
        parameters=job.model_dump(mode="json"),
    )
    begin_run(folder, record)
    training, validation = ([s for s in samples if s.split == name] for name in ("train", "val"))
    print(
        f"{job.method} on {job.trained_on}: {job.budget} budget, {device}, "
        f"{len(training)} photographs to train and {len(validation)} to validate",
        flush=True,
    )

    torch.manual_seed(job.seed)
    work = Workplace(root, training, validation, folder, device)
    if isinstance(job, PlayoutJob):
        trained = train_playout(job, start, work)
    elif isinstance(job, CompactJob):
        trained = train_compact(job, start, work)
    else:
        trained = train_dcnn(job, work)
    card = ModelCard(
        kind=trained.kind,
        name=job.method,
        version=record.version,
        labels=trained.labels,
        settings=job.model.model_dump(),
        thresholds=trained.thresholds,
        synthetic=job.synthetic,
    )
    save_model(folder / MODEL_FILE, card, trained.weights)
    (folder / CHECKPOINT_FILE).unlink()
