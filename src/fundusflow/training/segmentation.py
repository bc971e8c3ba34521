"""What the training of all segmentation networks shares: patches, validation and thresholds."""

import numpy as np
from torch import Tensor

from fundusflow.errors import FundusflowError
from fundusflow.evaluation.counts import LEVELS, best_threshold, confusion, histogram, kappa
from fundusflow.inference.model_file import Weights
from fundusflow.inference.network import SegmentationNetwork
from fundusflow.inference.runner import MaskRunner
from fundusflow.inference.views import Prediction
from fundusflow.targets import SPOTS
from fundusflow.training.job import Work
from fundusflow.training.loop import Examples, Learner, fit
from fundusflow.training.patches import Patches
from fundusflow.training.prepared import FIELD, rgb_and_flags
from fundusflow.training.settings import PatchJob


class SegmentationLearner(Learner):
    network: SegmentationNetwork

    def on_train_epoch_start(self) -> None:
        self.log("rate", self.trainer.optimizers[0].param_groups[0]["lr"])

    def on_validation_epoch_start(self) -> None:
        self.counts = np.zeros((len(self.network.outputs), 4), np.int64)

    def validation_step(self, batch: list[Tensor]) -> None:
        rgb, truth, valid = batch
        marked = self.network.logits(rgb) > 0
        by_label = (x.transpose(0, 1).cpu().numpy() for x in (marked, truth, valid))
        self.counts += [confusion(*masks) for masks in zip(*by_label, strict=True)]

    def on_validation_epoch_end(self) -> None:
        kappas = dict(zip(self.network.outputs, kappa(self.counts), strict=True))
        defined = {f"val_kappa_{k}": value for k, value in kappas.items() if np.isfinite(value)}
        self.log_dict(defined | {"val_kappa": np.mean(list(defined.values()) or [np.nan])})


def fit_on_patches(learner: SegmentationLearner, job: PatchJob, stream: int, work: Work) -> Weights:
    """`stream` seeds the training patches."""
    labels = learner.network.outputs
    training = Patches(work.prepared, work.split("train"), labels, job.sampling, stream, True)
    if unseen := [label for label in labels if not training.shows(label)]:
        raise FundusflowError(
            f"No training photograph of {job.run.trained_on} shows {' or '.join(unseen)}, so the "
            "network cannot learn it. Add photographs that do, or take it out of `outputs`."
        )
    return fit(
        learner,
        Examples(training, job.iterations * job.batch),
        Examples(validation_patches(labels, job, work), job.validation_patches),
        job,
        work,
    )


def validation_patches(labels: tuple[str, ...], job: PatchJob, work: Work) -> Patches:
    """The same for every stage, network and seed, so that their curves compare."""
    return Patches(work.prepared, work.split("val"), labels, job.sampling, 0, augment=False)


def choose_thresholds(network: MaskRunner, views: int, work: Work) -> dict[str, float]:
    """The thresholds with the best pooled Dice on whole validation photographs."""
    planes = work.prepared.planes
    labels = [label for label in network.outputs if label not in SPOTS]
    histograms = {label: np.zeros((2, LEVELS), np.int64) for label in labels}
    for sample in work.split("val"):
        rgb, flags = rgb_and_flags(work.prepared.load(sample))
        prediction, field = Prediction(network, rgb, views), planes.mask(flags, FIELD)
        for label in filter(sample.knows, labels):
            truth = planes.mask(flags, label)
            histograms[label] += histogram(prediction.levels(label), truth, field)
    thresholds = {}
    for label, counts in histograms.items():
        thresholds[label], dice = best_threshold(counts)
        if np.isnan(dice):
            print(f"{label}: no validation photograph shows it, so its threshold stays at 0.5")
        else:
            print(f"{label}: validation Dice {dice:.3f} at the threshold {thresholds[label]:.3f}")
    return thresholds
