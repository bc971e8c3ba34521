"""The Lightning loop that all networks share."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sized
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader, Dataset, Sampler

from fundusflow.errors import FundusflowError
from fundusflow.inference.hardware import choose_device, cuda_problem, has_bfloat16
from fundusflow.inference.model_file import Weights
from fundusflow.inference.network import Network
from fundusflow.threads import library_threads
from fundusflow.training.checkpoints import Progress, whole_checkpoint
from fundusflow.training.job import Work
from fundusflow.training.muon import Muon
from fundusflow.training.parallel import LocalDdp, own_share
from fundusflow.training.settings import NetworkJob, Optimiser

WEIGHT_DECAY = 0.02
WARM_UP_SHARE = 0.099  # never exactly one step, at which torch divides by zero
OPTIMISERS: dict[Optimiser, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, fused=True),
    # Fused, it would get float16's gradients still scaled, overflows included.
    "muon": partial(Muon, foreach=True),
}


class Examples(NamedTuple):
    dataset: Dataset[Any]  # for training, it takes any index: each epoch continues the count
    per_epoch: int


class FreshIndices(Sampler[int], Sized):
    """No example recurs, and a resumed run sees those that an unbroken one would."""

    def __init__(self, per_epoch: int, finished_epochs: Callable[[], int]) -> None:
        # Lightning's `set_epoch` comes too late for workers, which fetch ahead when resuming.
        self.per_epoch, self.finished_epochs = per_epoch, finished_epochs

    def __len__(self) -> int:
        return len(own_share(range(self.per_epoch)))

    def __iter__(self) -> Iterator[int]:
        first = self.finished_epochs() * self.per_epoch
        return iter(own_share(range(first, first + self.per_epoch)))


class Learner(pl.LightningModule):
    """A family's Lightning module. It logs `train_loss`, by epoch."""

    monitor: str | None  # the epoch with the highest is kept; without one, the last
    network: Network

    def log_epoch(self, values: dict[str, torch.Tensor], batch: int) -> None:
        self.log_dict(values, on_step=False, on_epoch=True, batch_size=batch, sync_dist=True)

    def one_cycle(
        self, groups: list[tuple[list[torch.nn.Parameter], float]], kind: Optimiser = "adamw"
    ) -> Any:
        """An optimiser for groups of parameters, each with its highest rate."""
        optimiser = OPTIMISERS[kind](
            [{"params": parameters} for parameters, _ in groups], weight_decay=WEIGHT_DECAY
        )
        cycle = torch.optim.lr_scheduler.OneCycleLR(
            optimiser,
            [rate for _, rate in groups],
            int(self.trainer.estimated_stepping_batches),
            pct_start=WARM_UP_SHARE,
            cycle_momentum=False,
        )
        return [optimiser], [{"scheduler": cycle, "interval": "step"}]


def fit(
    learner: Learner, training: Examples, validation: Examples, job: NetworkJob, work: Work
) -> Weights:
    """Train, from the folder's checkpoint if there is one. Returns the best epoch's weights."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    # Lightning's hints about what is meant as it is.
    warnings.filterwarnings("ignore", ".*(many workers|in eval mode|LeafSpec|sync_dist|`srun`)")
    device = _training_device(job, work.device)
    on_gpu = device.type == "cuda"
    progress = Progress(work.folder, learner.monitor)
    learner.to(memory_format=torch.channels_last)
    trainer = pl.Trainer(
        accelerator=device.type,
        devices=[device.index] if device.index else job.processes,
        strategy=LocalDdp(work.folder) if job.processes > 1 else "auto",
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
    fresh = FreshIndices(training.per_epoch, lambda: progress.state["epochs"])
    forks = loader_workers(device, job.processes) > 0
    # Each worker has one core. OpenCV's threads would not survive a fork, so they end before it.
    with library_threads(1, torch_too=False) if forks else nullcontext():
        trainer.fit(
            learner,
            _loader(training.dataset, fresh, job, device),
            _loader(validation.dataset, range(validation.per_epoch), job, device),
            ckpt_path=whole_checkpoint(work.folder),
            weights_only=True,
        )
    if not trainer.is_global_zero:
        sys.exit()
    return {name: value.numpy() for name, value in progress.state["weights"].items()}


def loader_workers(device: torch.device, processes: int) -> int:
    """On a CPU the network needs every core; beside a GPU, the cores are there to feed it."""
    if device.type != "cuda":
        return 0
    return max(1, int(os.environ.get("OMP_NUM_THREADS", 4)) // processes)


def _training_device(job: NetworkJob, name: str) -> torch.device:
    device = choose_device(name)
    if job.run.budget == "full" and device.type == "cpu" and name == "auto":
        raise FundusflowError(
            f"The full budget would train for weeks on this CPU. {cuda_problem()} "
            "Or use `--config budget=reduced`, or add `device=cpu` if you mean it."
        )
    print(f"Training on {device}.", flush=True)
    return device


def _loader(
    examples: Dataset[Any], indices: Sampler[int] | range, job: NetworkJob, device: torch.device
) -> DataLoader[Any]:
    workers = loader_workers(device, job.processes)
    return DataLoader(
        examples,
        job.batch,
        sampler=indices,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        persistent_workers=workers > 0,
        # Forked, the workers share the examples' tables and need not import torch again.
        multiprocessing_context="fork" if workers else None,
    )
