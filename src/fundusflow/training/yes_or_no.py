"""Training a network whose outputs each answer yes or no, on examples drawn at random."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import Dataset

from fundusflow.inference.model_file import Weights
from fundusflow.inference.network import Network
from fundusflow.training.job import Work
from fundusflow.training.loop import Examples, Learner, fit
from fundusflow.training.settings import DrawnJob

ENCODER_RATE_SHARE = 0.4
VALIDATION_BATCHES = 8
UNKNOWN = np.nan

Example = tuple[np.ndarray, list[float]]  # an image, and each answer from 0 to 1, or UNKNOWN
Draw = Callable[[np.random.Generator], Example]


class Drawn(Dataset[tuple[np.ndarray, np.ndarray]]):
    """Example N depends on the seed and N alone."""

    def __init__(self, draw: Draw, seed: int) -> None:
        self.draw, self.seed = draw, seed

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        image, answers = self.draw(np.random.default_rng([self.seed, index]))
        return image, np.array(answers, np.float32)


class YesOrNoLearner(Learner):
    monitor = None  # one cycle ends at its best

    def __init__(self, network: Network, rate: float) -> None:
        super().__init__()
        self.network, self.rate = network, rate

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return self._step(batch, "train")

    def validation_step(self, batch: list[Tensor]) -> None:
        self._step(batch, "val")

    def _step(self, batch: list[Tensor], split: str) -> Tensor:
        images, answers = batch
        loss = self.loss(self.network(images), answers)
        self.log_epoch({f"{split}_loss": loss}, len(images))
        return loss

    def loss(self, logits: Tensor, answers: Tensor) -> Tensor:
        return known_entropy(logits, answers).mean()

    def configure_optimizers(self) -> Any:
        encoder: list[torch.nn.Parameter] = []
        head: list[torch.nn.Parameter] = []
        for name, parameter in self.network.named_parameters():
            (encoder if "encoder." in name else head).append(parameter)
        return self.one_cycle([(head, self.rate), (encoder, ENCODER_RATE_SHARE * self.rate)])


def known_entropy(logits: Tensor, answers: Tensor) -> Tensor:
    """The cross-entropy of each answer, and 0 for one that is unknown."""
    known = answers.isfinite().float()
    return F.binary_cross_entropy_with_logits(logits, answers.nan_to_num(), known, reduction="none")


def fit_yes_or_no(
    learner: YesOrNoLearner, draw_from: Callable[[str], Draw], job: DrawnJob, work: Work
) -> Weights:
    """The trained weights, with kernels in half precision. `draw_from` takes a split's name."""
    weights = fit(
        learner,
        Examples(Drawn(draw_from("train"), job.seed), job.iterations * job.batch),
        Examples(Drawn(draw_from("val"), 0), VALIDATION_BATCHES * job.batch),
        job,
        work,
    )
    return {name: w.astype(np.float16) if w.ndim == 4 else w for name, w in weights.items()}


def validation_images(draw_from: Callable[[str], Draw], job: DrawnJob) -> Iterator[np.ndarray]:
    drawn = Drawn(draw_from("val"), 0)
    return (drawn[index][0] for index in range(VALIDATION_BATCHES * job.batch))
