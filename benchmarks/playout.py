"""Playout's network: a training step inside Lightning, and a whole photograph."""

import logging
import warnings
from contextlib import redirect_stdout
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
from fundusflow.inference.hardware import choose_device
from fundusflow.inference.network import as_runner, ready
from fundusflow.inference.views import Prediction
from fundusflow.models.playout.learner import PlayoutLearner
from fundusflow.models.playout.network import MultitaskNetwork
from fundusflow.models.playout.settings import PlayoutJob
from fundusflow.study.runs import Runs
from fundusflow.training import prepared
from fundusflow.training.job import Work
from fundusflow.training.loop import Examples, fit
from fundusflow.training.patches import Patches

WARM_UP = 20 if torch.cuda.is_available() else 2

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
    job = next(run.job for run in Runs(config(), budget) if run.id.method == "playout-likelihood")
    return job.model_copy(update={"epochs": 1})


def step(budget: str, steps: int, samples: list[Sample], way: str) -> Timing:
    """`way` is "loaded" as in a study, on "ready" tensors, or on those in "plain" float32."""
    job, count = _job(budget), WARM_UP + steps
    learner = Clocked(job)
    with TemporaryDirectory() as folder:
        index = Path(folder, "index.json")
        prepared.prepare(samples, job.preparation, index, version="")
        # Named, since `auto` refuses the full budget on a CPU.
        work = Work(samples, prepared.Prepared(index), index.parent, str(choose_device("auto")))
        patches = Patches(work.prepared, samples, job.labels, job.sampling, 0, augment=True)
        one = [patches[number] for number in range(job.batch)]
        if way == "plain":
            quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
            batches = DataLoader([default_collate(one)] * count, batch_size=None)
            pl.Trainer(devices=1, max_epochs=1, enable_model_summary=False, **quiet).fit(
                learner, batches
            )
        else:
            training = Examples(patches if way == "loaded" else one * count, count * job.batch)
            with redirect_stdout(None):
                fit(learner, training, Examples(one, job.batch), job, work)
    return Timing(mean(end - start for start, end in pairwise(learner.ticks[WARM_UP - 1 :])))


def whole_photograph(sample: Sample) -> Timing:
    """The full-size network, from normalised pixels to probabilities."""
    model = _job("full").model
    network = MultitaskNetwork(model)
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    network = ready(network, weights, choose_device("auto"))
    rgb, _ = prepared.rgb_and_flags(prepared.with_masks(sample, model.view, prepared.Planes(())))

    def run() -> None:
        prediction = Prediction(as_runner(network), rgb, views=1)
        for output in network.outputs:
            prediction.levels(output)

    return Timing(seconds(run, 3))
