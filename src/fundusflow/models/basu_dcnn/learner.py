"""Training the classifier of Basu et al. (2021): any retinopathy, or none."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import Dataset

from fundusflow.datasets.manifest import Sample
from fundusflow.models.basu_dcnn.network import Dcnn
from fundusflow.models.basu_dcnn.settings import DcnnJob
from fundusflow.training.job import Trained, Work
from fundusflow.training.loop import Examples, Learner, fit
from fundusflow.training.prepared import Prepared


class GradedImages(Dataset[tuple[np.ndarray, np.float32]]):
    """With a seed, each pass over the samples has its own order and horizontal flips."""

    def __init__(self, prepared: Prepared, samples: list[Sample], seed: int | None = None) -> None:
        self.prepared, self.samples, self.seed = prepared, samples, seed

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.float32]:
        epoch, place = divmod(index, len(self.samples))
        flip = False
        if self.seed is not None:
            rng = np.random.default_rng([self.seed, epoch])
            place = int(rng.permutation(len(self.samples))[place])
            flip = bool(rng.random(len(self.samples))[place] < 0.5)
        sample = self.samples[place]
        image = self.prepared.load(sample)
        return np.array(image[:, ::-1] if flip else image), np.float32(bool(sample.grade))


class DcnnLearner(Learner):
    monitor = "val_accuracy"

    def __init__(self, job: DcnnJob) -> None:
        super().__init__()
        self.job = job
        self.network = Dcnn(job.model)

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return self._step(batch, "train")

    def validation_step(self, batch: list[Tensor]) -> None:
        self._step(batch, "val")

    def _step(self, batch: list[Tensor], split: str) -> Tensor:
        images, diseased = batch
        logits = self.network(images)
        loss = F.binary_cross_entropy_with_logits(logits, diseased)
        accuracy = ((logits > 0) == diseased).float().mean()
        self.log_epoch({f"{split}_loss": loss, f"{split}_accuracy": accuracy}, len(images))
        return loss

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.network.parameters(), self.job.rate)


def train(job: DcnnJob, work: Work) -> Trained:
    work.require_two_classes("dr")
    torch.manual_seed(job.seed)
    training, validation = work.knowing("train", ["grade"]), work.knowing("val", ["grade"])
    weights = fit(
        DcnnLearner(job),
        Examples(GradedImages(work.prepared, training, job.seed), len(training)),
        Examples(GradedImages(work.prepared, validation), len(validation)),
        job,
        work,
    )
    return Trained("basu-dcnn", job.model, weights)
