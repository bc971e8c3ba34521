"""The three training stages of Playout et al. (2018)."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fundusflow.datasets.manifest import Sample
from fundusflow.evaluation.counts import best_threshold, confusion, histogram, kappa
from fundusflow.inference.learned import LesionSegmenter, load_weights
from fundusflow.inference.model_file import read_weights
from fundusflow.labels import LESION_GROUPS
from fundusflow.networks.multitask import MultitaskNetwork, lesion_probabilities
from fundusflow.training import prepared
from fundusflow.training.loop import FreshIndices, Learner, Trained, fit, loader
from fundusflow.training.losses import kappa_cost, likelihood_cost
from fundusflow.training.patches import Patches, as_patch
from fundusflow.training.settings import STAGES, PlayoutJob

LABELS = tuple(LESION_GROUPS)


class PlayoutLearner(Learner):
    criterion = "val_kappa"
    network: MultitaskNetwork

    def __init__(self, job: PlayoutJob) -> None:
        super().__init__()
        self.job = job
        self.network = MultitaskNetwork(job.model)
        self.cost = likelihood_cost if job.stage == "likelihood" else kappa_cost
        if job.stage == "crf":
            # In evaluation mode, the encoder's batch statistics are frozen with its weights.
            self.network.encoder.requires_grad_(False).eval()

    def training_step(self, batch: list[Tensor]) -> Tensor:
        rgb, truth, counted = batch
        output = self.network(rgb)
        costs = {}
        loss = torch.zeros((), device=self.device)
        for task, logits in zip(self.job.model.design.tasks, output.logits, strict=True):
            planes = [LABELS.index(label) for label in task]
            costs["_".join(task)] = cost = self.cost(logits, truth[:, planes], counted[:, planes])
            loss = loss + cost * sum(getattr(self.job.costs, label) for label in task)
        if output.lesion_logit is not None and self.job.stage != "crf":
            holds_lesion = truth.flatten(1).any(dim=1)
            known = holds_lesion | counted.flatten(2).any(dim=2).all(dim=1)
            costs["auxiliary"] = F.binary_cross_entropy_with_logits(
                output.lesion_logit, holds_lesion.float(), known.float()
            )
            loss = loss + self.job.costs.auxiliary * costs["auxiliary"]
        logged = {f"train_cost_{name}": cost for name, cost in costs.items()}
        self.log_epoch(logged | {"train_loss": loss}, len(rgb))
        return loss

    def on_train_epoch_start(self) -> None:
        self.log("rate", self.trainer.optimizers[0].param_groups[0]["lr"])

    def on_validation_epoch_start(self) -> None:
        self.counts = np.zeros((len(LABELS), 4), np.int64)

    def validation_step(self, batch: list[Tensor]) -> None:
        rgb, truth, counted = batch
        marked = lesion_probabilities(self.network(rgb).logits) > 0.5
        by_label = (x.transpose(0, 1).cpu().numpy() for x in (marked, truth, counted))
        self.counts += [confusion(*masks) for masks in zip(*by_label, strict=True)]

    def on_validation_epoch_end(self) -> None:
        kappas = np.ma.masked_invalid(kappa(self.counts))
        self.log_dict({f"val_kappa_{k}": v for k, v in zip(LABELS, kappas.data, strict=True)})
        self.log("val_kappa", kappas.mean() if kappas.count() else np.nan)

    def configure_optimizers(self) -> Any:
        schedule = self.job.schedule
        trainable = [p for p in self.network.parameters() if p.requires_grad]
        optimiser = torch.optim.Adadelta(
            trainable, schedule.rate, foreach=True, **self.job.adadelta.model_dump()
        )
        return [optimiser], [torch.optim.lr_scheduler.StepLR(optimiser, schedule.decay_every, 0.1)]


def train_playout(
    job: PlayoutJob,
    root: Path,
    splits: tuple[list[Sample], list[Sample]],
    start: Path | None,
    folder: Path,
    device: torch.device,
) -> Trained:
    learner = PlayoutLearner(job)
    if start:
        # The CRFs are new in the last stage, and keep their initial parameters.
        fresh = {k: v.numpy() for k, v in learner.network.state_dict().items() if "crfs." in k}
        load_weights(learner.network, fresh | read_weights(start))
    training, validation = splits
    stream = job.seed * len(STAGES) + STAGES.index(job.stage)
    weights = fit(
        learner,
        loader(
            Patches(root, training, job.sampling, stream, augment=True),
            FreshIndices(job.iterations * job.batch),
            job.batch,
            device,
        ),
        # The same patches for every stage, network and seed, so that their curves compare.
        loader(
            Patches(root, validation, job.sampling, seed=0, augment=False),
            range(job.validation_patches),
            job.batch,
            device,
        ),
        job.schedule.epochs,
        folder,
        device,
    )
    segmenter = LesionSegmenter(job.model, weights, {}, device)
    return Trained("playout", weights, _choose_thresholds(segmenter, root, validation))


def _choose_thresholds(
    segmenter: LesionSegmenter, root: Path, validation: list[Sample]
) -> dict[str, float]:
    """The thresholds with the best pooled Dice on whole validation photographs."""
    histograms = np.zeros((len(LABELS), 2, 256), np.int64)
    for sample in validation:
        array = prepared.load(root, sample)
        rgb, truth, counted = as_patch(array[..., :3], array[..., 3], sample)
        maps = segmenter.probabilities(rgb)
        histograms += [histogram(*planes) for planes in zip(maps, truth, counted, strict=True)]
    chosen = dict(zip(LABELS, map(best_threshold, histograms), strict=True))
    for label, (threshold, dice) in chosen.items():
        print(f"{label}: validation Dice {dice:.3f} at the threshold {threshold:.3f}")
    return {label: threshold for label, (threshold, _) in chosen.items()}
