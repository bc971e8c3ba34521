"""The three training stages of Playout et al. (2018)."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from fundusflow.inference.hardware import choose_device
from fundusflow.inference.model_file import read_weights
from fundusflow.inference.network import as_runner, load_weights, ready
from fundusflow.models.playout.network import MultitaskNetwork
from fundusflow.models.playout.settings import STAGES, PlayoutJob
from fundusflow.training.job import Trained, Work
from fundusflow.training.losses import kappa_loss, likelihood_loss
from fundusflow.training.segmentation import SegmentationLearner, choose_thresholds, fit_on_patches


class PlayoutLearner(SegmentationLearner):
    monitor = "val_kappa"
    network: MultitaskNetwork

    def __init__(self, job: PlayoutJob) -> None:
        super().__init__()
        self.job = job
        self.network = MultitaskNetwork(job.model)
        self.loss = likelihood_loss if job.stage == "likelihood" else kappa_loss
        if job.stage == "crf":
            # In evaluation mode, the encoder's batch statistics are frozen with its weights.
            self.network.encoder.requires_grad_(False).eval()

    def training_step(self, batch: list[Tensor]) -> Tensor:
        rgb, truth, valid = batch
        output = self.network(rgb)
        costs = {}
        loss = torch.zeros((), device=self.device)
        for labels, logits in zip(self.job.model.decoders, output.logits, strict=True):
            planes = [self.network.outputs.index(label) for label in labels]
            costs["_".join(labels)] = cost = self.loss(logits, truth[:, planes], valid[:, planes])
            loss = loss + cost * sum(getattr(self.job.costs, label, 1) for label in labels)
        if output.lesion_logit is not None and self.job.stage != "crf":
            holds_lesion = truth.flatten(1).any(dim=1)
            known = holds_lesion | valid.flatten(2).any(dim=2).all(dim=1)
            costs["auxiliary"] = F.binary_cross_entropy_with_logits(
                output.lesion_logit, holds_lesion.float(), known.float()
            )
            loss = loss + self.job.costs.auxiliary * costs["auxiliary"]
        logged = {f"train_cost_{name}": cost for name, cost in costs.items()}
        self.log_epoch(logged | {"train_loss": loss}, len(rgb))
        return loss

    def configure_optimizers(self) -> Any:
        job, trainable = self.job, [p for p in self.network.parameters() if p.requires_grad]
        optimiser = torch.optim.Adadelta(trainable, job.rate, foreach=True, **dict(job.adadelta))
        return [optimiser], [torch.optim.lr_scheduler.StepLR(optimiser, job.decay_every, 0.1)]


def train(job: PlayoutJob, work: Work) -> Trained:
    torch.manual_seed(job.seed)
    learner = PlayoutLearner(job)
    network = learner.network
    if work.start:
        # The CRFs are new in the last stage, and keep their initial parameters.
        fresh = {k: v.numpy() for k, v in network.state_dict().items() if k.startswith("crfs.")}
        load_weights(network, fresh | read_weights(work.start))
    weights = fit_on_patches(learner, job, job.seed * len(STAGES) + STAGES.index(job.stage), work)
    runner = as_runner(ready(network, weights, choose_device(work.device)))
    return Trained("playout", job.model, weights, choose_thresholds(runner, 1, work))
