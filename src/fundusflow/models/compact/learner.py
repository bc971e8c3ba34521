"""Training a compact network on partly labelled photographs."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fundusflow.errors import FundusflowError
from fundusflow.imaging.photograph import Photograph
from fundusflow.imaging.read import photograph_shape
from fundusflow.inference.model_file import read_card, read_weights
from fundusflow.inference.network import load_weights
from fundusflow.models.compact.method import mask_runner
from fundusflow.models.compact.network import CompactNetwork, as_stored
from fundusflow.models.compact.settings import CompactJob, CompactModel
from fundusflow.training.job import Trained, Work
from fundusflow.training.losses import overlap_loss
from fundusflow.training.quantise import with_int8
from fundusflow.training.segmentation import (
    SegmentationLearner,
    choose_thresholds,
    fit_on_patches,
    validation_patches,
)
from fundusflow.training.trial import trying

ENCODER_RATE_SHARE = 0.4  # pretrained weights have less to learn


class CompactLearner(SegmentationLearner):
    # One cycle ends at its best, more reliably than a few validation photographs can tell.
    monitor = None
    network: CompactNetwork

    def __init__(
        self, job: CompactJob, encoder: Path | None = None, start: Path | None = None
    ) -> None:
        super().__init__()
        self.job = job
        self.network = CompactNetwork(job.model, encoder)
        self.own_loss = job.loss.load() if job.loss else None
        self.is_pretrained = bool(encoder or start)
        if start:
            _start_from(self.network, job.model, start)

    def training_step(self, batch: list[Tensor]) -> Tensor:
        rgb, truth, valid = batch
        loss = self.loss(self.network(rgb), truth, valid)
        self.log_epoch({"train_loss": loss}, len(rgb))
        return loss

    def loss(self, logits: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
        # The blank surround counts too, or nothing would teach that a blank is no lesion.
        known = valid.any(dim=(2, 3), keepdim=True).expand_as(valid)
        if self.own_loss:
            return self.own_loss(logits.contiguous(), truth.float(), known.contiguous())
        return overlap_loss(logits, truth, known)

    def configure_optimizers(self) -> Any:
        encoder: list[torch.nn.Parameter] = []
        rest: list[torch.nn.Parameter] = []
        for name, parameter in self.network.body.named_parameters():
            (encoder if name.startswith("encoder.") else rest).append(parameter)
        share = ENCODER_RATE_SHARE if self.is_pretrained else 1
        groups = [(rest, self.job.rate), (encoder, share * self.job.rate)]
        return self.one_cycle(groups, self.job.optimiser)


def train(job: CompactJob, work: Work) -> Trained:
    torch.manual_seed(job.seed)
    learner = CompactLearner(job, work.encoder, work.start)
    weights = as_stored(fit_on_patches(learner, job, job.seed, work))
    if job.model.is_shipped_design:  # other layers than its own may not bear rounding
        patches = validation_patches(job.model.outputs, job, work)
        images = (patches[index].rgb for index in range(job.validation_patches))
        weights = with_int8(CompactNetwork(job.model), weights, images)
    # The thresholds are chosen on the network as it will run.
    network = mask_runner(job.model, weights, work.device)
    thresholds = choose_thresholds(network, job.model.looks, work)
    return Trained("compact", _with_widening(job.model, work), weights, thresholds)


def check(job: CompactJob) -> None:
    """One step on noise, and a photograph of another shape, tell whether the parts fit."""
    model, patch = job.model, job.sampling.patch
    name = model.network or f"The {model.architecture} on {model.encoder}"
    with trying(f"{name} cannot be built for {len(model.outputs)} output(s)"):
        learner = CompactLearner(job).to(memory_format=torch.channels_last)
    for height, width in (patch, patch), (patch + model.stride, patch + 2 * model.stride):
        with trying(f"{name} fails on a batch of 2 x 3 x {height} x {width}"):
            logits = learner.network(torch.randint(256, (2, height, width, 3), dtype=torch.uint8))
        if tuple(logits.shape) != (wanted := (2, len(model.outputs), height, width)):
            raise FundusflowError(
                f"{name} maps 2 x 3 x {height} x {width} to the shape {tuple(logits.shape)}, but "
                f"must give logits of the shape {wanted}. Correct it."
            )
    with trying(f"{job.loss or name} fails on logits, truth and valid of the shape {wanted}"):
        loss = learner.loss(logits, torch.rand(wanted) < 0.1, torch.ones(wanted, dtype=torch.bool))
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise FundusflowError(
                f"{job.loss or name} must give one number, as a tensor with a gradient. Correct it."
            )
        loss.backward()


def _start_from(network: CompactNetwork, model: CompactModel, path: Path) -> None:
    """Take all of another model's weights that fit."""
    theirs, own = read_weights(path), {k: v.numpy() for k, v in network.body.state_dict().items()}
    weights = {k: theirs[k] for k in own if k in theirs and theirs[k].shape == own[k].shape}
    if model.is_shipped_design:
        # An output has four rows, one for each pixel of its square. A new output keeps its own.
        their_outputs = read_card(path).settings["outputs"]
        for name in "classify.weight", "classify.bias":
            rows = dict(zip(model.outputs, np.split(own[name], len(model.outputs)), strict=True))
            rows |= zip(their_outputs, np.split(theirs[name], len(their_outputs)), strict=True)
            weights[name] = np.concatenate([rows[output] for output in model.outputs])
    load_weights(network.body, own | weights)


def _with_widening(model: CompactModel, work: Work) -> CompactModel:
    """A network that has learned the vessels of coarse photographs must not widen them again."""
    annotated = [sample.image for sample in work.split("train") if sample.masks.get("vessels")]
    if not (model.widen_below and annotated):
        return model
    coarsest = Photograph.open(min(annotated, key=lambda path: min(photograph_shape(path))))
    widen_below = min(model.widen_below, int(coarsest.field.diameter))
    return model.model_copy(update={"widen_below": widen_below})
