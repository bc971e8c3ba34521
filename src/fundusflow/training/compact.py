"""Training a compact network on partly labelled photographs."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from fundusflow.inference.learned import load_weights
from fundusflow.labels import findings_of
from fundusflow.networks.compact import CompactNetwork
from fundusflow.training.loop import Trained, Workplace
from fundusflow.training.losses import overlap_cost
from fundusflow.training.segmentation import SegmentationLearner, choose_thresholds, fit_on_patches
from fundusflow.training.settings import CompactJob

WEIGHT_DECAY = 0.02
ENCODER_RATE_SHARE = 0.4  # pretrained weights have less to learn


class CompactLearner(SegmentationLearner):
    # One cycle ends at its best, more reliably than a few validation photographs can tell.
    criterion = None
    network: CompactNetwork

    def __init__(self, job: CompactJob) -> None:
        super().__init__()
        self.job = job
        self.network = CompactNetwork(job.model)

    def training_step(self, batch: list[Tensor]) -> Tensor:
        rgb, truth, counted = batch
        loss = overlap_cost(self.network(rgb), truth, counted)
        self.log_epoch({"train_loss": loss}, len(rgb))
        return loss

    def configure_optimizers(self) -> Any:
        job, encoder = self.job, list(self.network.encoder.parameters())
        rest = [p for name, p in self.network.named_parameters() if not name.startswith("encoder.")]
        optimiser = torch.optim.AdamW(
            [{"params": rest}, {"params": encoder}], weight_decay=WEIGHT_DECAY, fused=True
        )
        rates = [job.rate, job.rate * (ENCODER_RATE_SHARE if job.pretrained else 1)]
        cycle = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, rates, job.epochs * job.iterations, pct_start=0.1, cycle_momentum=False
        )
        return [optimiser], [{"scheduler": cycle, "interval": "step"}]


def train_compact(job: CompactJob, encoder: Path | None, work: Workplace) -> Trained:
    learner = CompactLearner(job)
    if encoder:
        trunk, imagenet = learner.network.encoder, load_file(encoder)
        load_weights(trunk, {name: imagenet[name] for name in trunk.state_dict()})
    weights = fit_on_patches(learner, job, job.seed, work)
    # Half precision halves the file. The thresholds are chosen on the weights as stored.
    weights = {k: w.astype(np.float16) if w.ndim == 4 else w for k, w in weights.items()}
    thresholds = choose_thresholds(learner.network, weights, job, work)
    return Trained("compact", findings_of(job.model.outputs), weights, thresholds)
