"""Playout's network: a training step inside Lightning, and a whole photograph."""

import logging
import warnings
from contextlib import redirect_stdout
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter

import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader, default_collate

from benchmarks.study import config
from benchmarks.timing import Timing, seconds
from fundusflow.datasets.manifest import Sample
from fundusflow.inference.learned import ready
from fundusflow.inference.segmenter import Segmenter
from fundusflow.networks.hardware import choose_device
from fundusflow.networks.multitask import MultitaskNetwork
from fundusflow.study.runs import describe_runs
from fundusflow.training import prepared
from fundusflow.training.loop import Workplace, fit, loader
from fundusflow.training.patches import Patches
from fundusflow.training.playout import PlayoutLearner
from fundusflow.training.settings import PlayoutJob

WARM_UP = 2

logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module=".*lightning")


class Clocked(PlayoutLearner):
    def on_train_start(self) -> None:
        self.ticks: list[float] = []

    def on_train_batch_end(self, *_: object) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        self.ticks.append(perf_counter())


def _job(budget: str) -> PlayoutJob:
    jobs = (run.settings for run in describe_runs(config(), budget))
    job = next(job for job in jobs if getattr(job, "method", "") == "playout-likelihood")
    return job.model_copy(update={"epochs": 1})


def step(budget: str, steps: int, samples: list[Sample], way: str) -> Timing:
    """`way` is "loaded" as in a study, on "ready" tensors, or on those in "plain" float32."""
    job, count = _job(budget), WARM_UP + steps
    learner = Clocked(job)
    with TemporaryDirectory() as folder:
        root = Path(folder)
        prepared.prepare(samples, root, partial(prepared.for_segmentation, view=job.model.view))
        patches = Patches(root, samples, learner.network.outputs, job.sampling, 0, augment=True)
        one = default_collate([patches[index] for index in range(job.batch)])
        batches, check = (DataLoader([one] * n, batch_size=None) for n in (count, 1))
        if way == "plain":
            quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
            pl.Trainer(devices=1, max_epochs=1, enable_model_summary=False, **quiet).fit(
                learner, batches
            )
        else:
            device = choose_device("auto")
            if way == "loaded":
                batches = loader(patches, range(count * job.batch), job.batch, device)
            with redirect_stdout(None):
                fit(learner, batches, check, job, Workplace(root, samples, [], root, device))
    return Timing(mean(end - start for start, end in pairwise(learner.ticks[WARM_UP - 1 :])))


def whole_photograph(sample: Sample) -> Timing:
    """The full-size network, from normalised pixels to probabilities."""
    model = _job("full").model
    network = MultitaskNetwork(model)
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    segmenter = Segmenter(ready(network, weights, choose_device("auto")), model.view, {})
    rgb, _ = prepared.rgb_and_flags(prepared.for_segmentation(sample, model.view))
    return Timing(seconds(lambda: segmenter.probabilities(rgb), 3))
