"""What the overview learns from: graded eyes, and healthy ones made ill."""

import cv2
import numpy as np

from fundusflow.datasets.manifest import Sample
from fundusflow.imaging.arrays import Image, Mask
from fundusflow.imaging.normalise import even_contrast, even_light
from fundusflow.models.overview.settings import VIEW
from fundusflow.models.signs import STRIDE
from fundusflow.targets import LESION_GROUPS, LESIONS
from fundusflow.training.balance import balanced_shares
from fundusflow.training.generated import cameras
from fundusflow.training.generated.artefacts import add_artefact
from fundusflow.training.generated.grafts import Donor, add_laser_scars, graft
from fundusflow.training.prepared import FIELD, Prepared
from fundusflow.training.yes_or_no import UNKNOWN, Example

MEAN_ARTEFACTS = 0.8  # in a photograph
# Healthy eyes are drawn more often than the others, because some of them are then made ill.
HEALTHY_FACTOR, GRAFTED_SHARE, LASERED_SHARE = 1.8, 0.3, 0.04
MILD_SHARE = 0.3  # of the grafts are of microaneurysms alone


class OverviewExamples:
    """The answers are the four steps of the grade, and then where each group of lesions lies."""

    def __init__(self, prepared: Prepared, samples: list[Sample]) -> None:
        self.prepared, self.planes = prepared, prepared.planes
        self.samples = [s for s in samples if s.grade is not None or _is_annotated(s)]
        is_ill = np.array([bool(s.grade) or _shows_lesions(s) for s in self.samples])
        shares = balanced_shares(is_ill, [sample.dataset for sample in self.samples])
        shares[~is_ill] *= HEALTHY_FACTOR
        self.chances = shares / shares.sum()
        self.donors = [self._donor(sample) for sample in self.samples if _shows_lesions(sample)]

    def __call__(self, rng: np.random.Generator) -> Example:
        sample = self.samples[rng.choice(len(self.samples), p=self.chances)]
        rgb, flags = self.prepared.squared(sample, VIEW.diameter)
        grade, is_marked = sample.grade, _is_annotated(sample)
        if not (grade or _shows_lesions(sample)):
            draw, is_marked = rng.random(), True
            if draw < LASERED_SHARE:  # only proliferative disease is treated so
                rgb, grade, is_marked = add_laser_scars(rgb, rng), 4, False
            elif draw < LASERED_SHARE + GRAFTED_SHARE and self.donors:
                (rgb, flags), grade = self._grafted(rgb, flags, rng), None
        rgb, flags = cameras.reframe(rgb, flags, 180, rng)
        for _ in range(rng.poisson(MEAN_ARTEFACTS)):
            rgb = add_artefact(rgb, VIEW.diameter, rng)
        rgb = cameras.resample(cameras.recolour(rgb, 1, rng), rng)

        steps = self._steps_shown(flags) if grade is None else np.arange(4) < grade
        places = np.stack([_places(self.planes.mask(flags, group)) for group in LESION_GROUPS])
        answers = np.append(steps, places if is_marked else places * UNKNOWN)
        field = self.planes.mask(flags, FIELD)
        return even_contrast(even_light(rgb, field, VIEW), field), answers.tolist()

    def _donor(self, sample: Sample) -> Donor:
        rgb, flags = self.prepared.squared(sample, VIEW.diameter)
        masks = {label: self.planes.mask(flags, label) for label in LESIONS}
        return Donor.of(rgb, self.planes.mask(flags, FIELD), masks)

    def _grafted(
        self, rgb: Image, flags: np.ndarray, rng: np.random.Generator
    ) -> tuple[Image, np.ndarray]:
        others = [label for label in LESIONS[1:] if rng.random() < 0.5]
        labels = ["ma", *([] if rng.random() < MILD_SHARE else others)]
        rgb, masks = graft(rgb, self.donors[rng.integers(len(self.donors))], labels, rng)
        return rgb, flags | self.planes.flags(masks) * self.planes.mask(flags, FIELD)

    def _steps_shown(self, flags: np.ndarray) -> list[float]:
        """Microaneurysms alone are mild disease. How far past moderate it is, no mask tells."""
        shown = [self.planes.mask(flags, label).any() for label in LESIONS]
        beyond = UNKNOWN if any(shown[1:]) else 0
        return [any(shown), any(shown[1:]), beyond, beyond]


def _is_annotated(sample: Sample) -> bool:
    return all(map(sample.knows, LESIONS))


def _shows_lesions(sample: Sample) -> bool:
    return any(map(sample.masks.get, LESIONS))


def _places(mask: Mask) -> np.ndarray:
    """Whether each place of the network's last map has a mark. One beside a mark may see it."""
    square = np.ones((STRIDE + 1,) * 2, np.uint8)
    marked = cv2.dilate(mask.view(np.uint8), square)[::STRIDE, ::STRIDE]
    beside = cv2.dilate(marked, np.ones((3, 3), np.uint8))
    return np.where(marked, 1, np.where(beside, UNKNOWN, 0))
