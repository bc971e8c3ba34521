"""A segmentation network as a method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fundusflow.errors import FundusflowError
from fundusflow.imaging.arrays import Image, Mask
from fundusflow.imaging.normalise import Preprocessing, normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.runner import MaskRunner
from fundusflow.inference.views import Prediction
from fundusflow.targets import MASKS, SPOTS
from fundusflow.tasks import TASKS
from fundusflow.tasks.findings import Findings, Grade
from fundusflow.tasks.task import Maps


@dataclass(frozen=True)
class Segmenter:
    network: MaskRunner
    preprocessing: Preprocessing
    thresholds: dict[str, float]
    views: int = 1
    with_logits: bool = False
    widen_below: int | None = None  # the field's diameter in its coarsest training photographs
    grader: Callable[[Maps], dict[str, Grade]] | None = None
    verify: Callable[[Maps], None] | None = None  # fades the marks that are look-alikes
    overview: Callable[[Photograph], tuple[float, ...]] | None = None  # for the grader

    def __post_init__(self) -> None:
        if unknown := [k for k in self.network.outputs if k not in MASKS and k not in SPOTS]:
            raise FundusflowError(
                f"This model finds '{unknown[0]}', which is no label in this fundusflow's "
                "targets.py. Use the fundusflow that trained it, or add the label."
            )

    def __call__(self, photograph: Photograph) -> Findings:
        rgb, field, transform = normalise(photograph, self.preprocessing)
        prediction = Prediction(self.network, rgb, self.views)
        maps = self.refined(prediction, rgb, field, photograph)
        probabilities = {k: transform.restore(levels) for k, levels in maps.levels.items()}
        masks = {k: each >= round(255 * self.thresholds[k]) for k, each in probabilities.items()}
        logits = {}
        for label in maps.levels if self.with_logits else ():
            ranking = _refined_logits(prediction, label, maps.levels[label], field)
            lowest = ranking.min()
            # What `restore` leaves at zero lies outside the field, and must rank last.
            logits[label] = transform.restore(ranking)
            logits[label][~photograph.field_mask] = lowest
        landmarks = {name: transform.restore_point(at) for name, at in maps.landmarks.items()}
        grades = self.grader(maps) if self.grader else {}
        return Findings(masks, probabilities, landmarks, grades, logits, guessed=maps.guessed)

    def maps(self, photograph: Photograph) -> Maps:
        """The post-processed output, in the network's pixels."""
        rgb, field, _ = normalise(photograph, self.preprocessing)
        return self.refined(Prediction(self.network, rgb, self.views), rgb, field, photograph)

    def refined(
        self, prediction: Prediction, rgb: Image, field: Mask, photograph: Photograph
    ) -> Maps:
        diameter, coarseness = self.preprocessing.diameter, 0.0
        if self.widen_below:
            coarseness = diameter * (1 / photograph.field.diameter - 1 / self.widen_below)
        levels = {output: prediction.levels(output) * field for output in self.network.outputs}
        maps = Maps(levels, rgb, field, diameter, coarseness)
        if self.verify:
            self.verify(maps)
        if self.overview:
            maps.overview = self.overview(photograph)
        for task in TASKS.values():
            task.refine(maps)
        return maps


def _refined_logits(prediction: Prediction, label: str, levels: Image, field: Mask) -> np.ndarray:
    """The network's own logits, except where post-processing has changed the probability."""
    logits = prediction.logits(label)
    changed = levels != prediction.levels(label)
    chances = (levels[changed] + 0.5) / 256
    logits[changed] = np.log(chances / (1 - chances))
    logits[~field | (changed & (levels == 0))] = logits.min()
    return logits
