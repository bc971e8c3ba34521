"""One training job, from its settings to its run folder."""

import logging
from pathlib import Path

import torch

from fundusflow.datasets.manifest import Sample
from fundusflow.files import short_digest
from fundusflow.inference.model_file import MODEL_FILE, ModelCard, read_card, save_model
from fundusflow.runs import RunRecord, begin_run
from fundusflow.training import prepared
from fundusflow.training.diagnosis import train_dcnn
from fundusflow.training.loop import CHECKPOINT_FILE, training_device
from fundusflow.training.playout import train_playout
from fundusflow.training.settings import DcnnJob, PlayoutJob
from fundusflow.versions import code_version


def run_job(
    job: PlayoutJob | DcnnJob,
    samples: list[Sample],
    root: Path,
    start: Path | None,
    folder: Path,
    device_name: str,
) -> None:
    """Train on the selected samples, prepared under `root`, from the model `start` if given."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    device = training_device(job, device_name)
    code = code_version("training.playout" if isinstance(job, PlayoutJob) else "training.diagnosis")
    data = prepared.data_version(root, samples)
    record = RunRecord(
        **job.model_dump(include={"method", "trained_on", "seed", "budget", "synthetic"}),
        version=short_digest(job.model_dump_json(), code, data, start and read_card(start).version),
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
    if isinstance(job, PlayoutJob):
        trained = train_playout(job, root, (training, validation), start, folder, device)
    else:
        trained = train_dcnn(job, root, (training, validation), folder, device)
    card = ModelCard(
        kind=trained.kind,
        name=job.method,
        version=record.version,
        labels=tuple(trained.thresholds),
        settings=job.model.model_dump(),
        thresholds=trained.thresholds,
        synthetic=job.synthetic,
    )
    save_model(folder / MODEL_FILE, card, trained.weights)
    (folder / CHECKPOINT_FILE).unlink()
