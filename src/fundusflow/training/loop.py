"""What all training shares: the device, resuming, curves, and keeping the best epoch."""

import math
import os
import sys
import warnings
from collections.abc import Iterator, Sized
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader, Dataset, Sampler

from fundusflow.datasets.manifest import Sample
from fundusflow.errors import FundusflowError
from fundusflow.files import atomic
from fundusflow.inference.model_file import Kind
from fundusflow.networks.hardware import choose_device, has_bfloat16
from fundusflow.runs import CURVES_FILE
from fundusflow.training.parallel import LocalDdp, own_share
from fundusflow.training.settings import Job

CHECKPOINT_FILE = "last.ckpt"


class Workplace(NamedTuple):
    root: Path  # of the prepared photographs
    training: list[Sample]
    validation: list[Sample]
    folder: Path  # of the run
    device: torch.device


class Trained(NamedTuple):
    kind: Kind
    labels: tuple[str, ...]
    weights: dict[str, np.ndarray]
    thresholds: dict[str, float]


class FreshIndices(Sampler[int], Sized):
    """Each epoch continues the count, so no example recurs and a resumed run sees the same ones."""

    def __init__(self, per_epoch: int) -> None:
        self.per_epoch, self.epoch = per_epoch, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(own_share(range(self.per_epoch)))

    def __iter__(self) -> Iterator[int]:
        return iter(
            own_share(range(self.epoch * self.per_epoch, (self.epoch + 1) * self.per_epoch))
        )


class Learner(pl.LightningModule):
    """Logs by epoch. The epoch with the highest `criterion` is kept; without one, the last."""

    criterion: str | None
    network: torch.nn.Module

    def log_epoch(self, values: dict[str, torch.Tensor], batch: int) -> None:
        self.log_dict(values, on_step=False, on_epoch=True, batch_size=batch, sync_dist=True)


class Progress(pl.Callback):
    """Writes the curves and the checkpoint after each epoch, and remembers the best weights."""

    def __init__(self, folder: Path, learner: Learner) -> None:
        self.folder, self.learner = folder, learner
        self.state: dict[str, Any] = {"curves": [], "score": -math.inf, "weights": None}

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = state_dict
        print(f"resuming from step {state_dict['curves'][-1][0]}", flush=True)

    def on_train_epoch_end(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        values = {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        if not math.isfinite(values["train_loss"]):
            raise FundusflowError(
                f"The loss became {values['train_loss']} by step {trainer.global_step}. "
                "Lower this stage's rate in the config; finished stages are kept."
            )
        self.state["curves"] += [(trainer.global_step, *item) for item in values.items()]
        score = values[self.learner.criterion] if self.learner.criterion else trainer.global_step
        if not score <= self.state["score"]:  # also if it is undefined
            weights = self.learner.network.state_dict().items()
            self.state |= {
                "score": score if math.isfinite(score) else -math.inf,
                "weights": {name: value.to("cpu", copy=True) for name, value in weights},
            }
        # Every process takes part in saving, and the first one writes.
        trainer.save_checkpoint(self.folder / f".{CHECKPOINT_FILE}", weights_only=False)
        if not trainer.is_global_zero:
            return
        (self.folder / f".{CHECKPOINT_FILE}").replace(self.folder / CHECKPOINT_FILE)
        with atomic(self.folder / CURVES_FILE) as partial:
            curves = pd.DataFrame(self.state["curves"], columns=["step", "metric", "value"])
            curves.to_csv(partial, index=False)
        summary = "  ".join(f"{name} {value:.4g}" for name, value in values.items())
        print(f"epoch {trainer.current_epoch + 1}/{trainer.max_epochs}  {summary}", flush=True)


def training_device(job: Job, name: str) -> torch.device:
    device = choose_device(name)
    if job.budget == "full" and device.type == "cpu" and name == "auto":
        raise FundusflowError(
            "The full budget would train for weeks here, because torch sees no CUDA device. "
            "Use `--config budget=reduced`, or add `device=cpu` if you mean it."
        )
    return device


def loader(
    examples: Dataset[Any], indices: Sampler[int] | range, batch: int, device: torch.device
) -> DataLoader[Any]:
    # On a CPU the network needs every core; beside a GPU, the cores are there to feed it.
    on_gpu = device.type == "cuda"
    workers = int(os.environ.get("OMP_NUM_THREADS", 4)) if on_gpu else 0
    return DataLoader(
        examples,
        batch,
        sampler=indices,
        num_workers=workers,
        pin_memory=on_gpu,
        persistent_workers=workers > 0,
    )


def fit(
    learner: Learner,
    training: DataLoader[Any],
    validation: DataLoader[Any],
    job: Job,
    work: Workplace,
) -> dict[str, np.ndarray]:
    """Train, from the folder's checkpoint if there is one. Returns the best epoch's weights."""
    folder, device = work.folder, work.device
    # Lightning's hints about what is meant as it is.
    warnings.filterwarnings("ignore", ".*(many workers|in eval mode|LeafSpec|sync_dist|`srun`)")
    on_gpu = device.type == "cuda"
    progress = Progress(folder, learner)
    learner.to(memory_format=torch.channels_last)
    trainer = pl.Trainer(
        accelerator=device.type,
        devices=[device.index] if device.index else job.processes,
        strategy=LocalDdp(folder) if job.processes > 1 else "auto",
        use_distributed_sampler=False,
        precision="bf16-mixed" if has_bfloat16(device) else "16-mixed" if on_gpu else "32-true",
        benchmark=on_gpu,
        max_epochs=job.epochs,
        callbacks=[progress],
        # Snakemake retries jobs; Lightning must not requeue them under Slurm as well.
        plugins=[LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
    )
    checkpoint = folder / CHECKPOINT_FILE
    resume = checkpoint if checkpoint.exists() else None
    trainer.fit(learner, training, validation, ckpt_path=resume, weights_only=True)
    if not trainer.is_global_zero:
        sys.exit()
    return {name: value.numpy() for name, value in progress.state["weights"].items()}
