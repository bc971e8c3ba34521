"""Annotated lesions against the lesion network's own false marks and generated look-alikes."""

import cv2
import numpy as np
import torch

from fundusflow.datasets.manifest import Sample
from fundusflow.errors import FundusflowError
from fundusflow.imaging.arrays import Image
from fundusflow.imaging.components import Components
from fundusflow.imaging.normalise import RETINA_COLOUR
from fundusflow.inference.model_file import as_part, read_card, read_weights
from fundusflow.models.verifier.part import PART, SIDE, Mark, build, close_ups, marks_of
from fundusflow.models.verifier.settings import VerifierJob
from fundusflow.targets import LESIONS
from fundusflow.tasks.retinopathy import Grader
from fundusflow.training.generated.artefacts import add_artefact
from fundusflow.training.job import Trained, Work
from fundusflow.training.prepared import HARD_NEGATIVE, Prepared, rgb_and_flags
from fundusflow.training.quantise import with_int8
from fundusflow.training.yes_or_no import (
    Draw,
    Example,
    YesOrNoLearner,
    fit_yes_or_no,
    validation_images,
)

# Without pseudo-labels, all lesions would come from one camera, and the false marks from others.
SHARES = {"annotated": 0.36, "pseudo-labelled": 0.1, "false": 0.27, "generated": 0.27}
LESION_KINDS = ("annotated", "pseudo-labelled")
TRUSTED_GRADE, TRUSTED_COUNT = 3, 5  # so diseased that most of a teacher's marks are true
WINDOW = 144  # pixels that hold a small mark's close-ups


class MarkExamples:
    def __init__(self, prepared: Prepared, samples: list[Sample], diameter: int) -> None:
        self.prepared, self.diameter = prepared, diameter
        # Photographs and classes are drawn evenly, however many marks they have.
        self.pools: dict[str, list[tuple[Sample, list[Mark]]]] = {}
        for sample in samples:
            flags = rgb_and_flags(prepared.load(sample))[1]
            kind, labels, least = _kind_of(sample)
            for label in labels:
                marks = marks_of(Components.of(prepared.planes.mask(flags, label)))
                if len(marks) >= least:
                    self.pools.setdefault(kind, []).append((sample, marks))
        if "annotated" not in self.pools:
            raise FundusflowError("A verifier needs annotated lesions to train and to validate.")
        self.pools["generated"] = self.pools["annotated"] + self.pools.get("false", [])

    def __call__(self, rng: np.random.Generator) -> Example:
        shares = np.array([SHARES[kind] for kind in self.pools])
        kind = rng.choice(list(self.pools), p=shares / shares.sum())
        sample, marks = self.pools[kind][rng.integers(len(self.pools[kind]))]
        array = self.prepared.load(sample)
        if kind == "generated":
            x, y = rng.uniform(0.2, 0.8, 2) * array.shape[1::-1]
            rgb, mark = _paint(_around(array, Mark(x, y, 0))[0], self.diameter, rng)
        else:
            rgb, mark = _around(array, marks[rng.integers(len(marks))])
        x, y = rng.normal((mark.x, mark.y), 0.7)
        image = close_ups(rgb, Mark(x, y, mark.extent * rng.uniform(0.8, 1.3)))
        return _augment(image, rng), [kind in LESION_KINDS]


def train(job: VerifierJob, work: Work) -> Trained:
    assert work.start
    torch.manual_seed(job.seed)

    def draw_from(split: str) -> Draw:
        return MarkExamples(work.prepared, work.split(split), job.model.view.diameter)

    weights = fit_yes_or_no(YesOrNoLearner(build(), job.rate), draw_from, job, work)
    weights = with_int8(build(), weights, validation_images(draw_from, job))
    _, start = Grader.taken_from(read_weights(work.start))  # fitted to other marks
    thresholds = read_card(work.start).thresholds
    return Trained("compact", job.model, start | as_part(PART, weights), thresholds)


def _kind_of(sample: Sample) -> tuple[str, tuple[str, ...], int]:
    """What its marks are, the planes that hold them, and how many a plane must have."""
    if annotated := tuple(filter(sample.masks.get, LESIONS)):
        return "annotated", annotated, 1
    if all(map(sample.knows, LESIONS)):
        return "false", (HARD_NEGATIVE,), 1
    trusted = LESIONS if (sample.grade or 0) >= TRUSTED_GRADE else ()
    return "pseudo-labelled", trusted, TRUSTED_COUNT


def _around(array: np.ndarray, mark: Mark) -> tuple[Image, Mark]:
    """Only the pixels that the mark's close-ups need, and its place among them."""
    reach = round(max(WINDOW / 2, 3 * mark.extent))
    x, y = round(mark.x), round(mark.y)
    left, top = max(0, x - reach), max(0, y - reach)
    rgb = rgb_and_flags(array[top : y + reach, left : x + reach])[0]
    return rgb, Mark(mark.x - left, mark.y - top, mark.extent)


def _paint(plain: Image, diameter: int, rng: np.random.Generator) -> tuple[Image, Mark]:
    """A look-alike, and the mark of its strong spot that is nearest to the middle."""
    rgb = add_artefact(plain, diameter, rng)
    change = cv2.extractChannel(cv2.absdiff(rgb, plain), 1)
    marks = marks_of(Components.of(change >= change.max() / 2))
    return rgb, min(marks, key=lambda mark: np.hypot(mark.x - WINDOW / 2, mark.y - WINDOW / 2))


def _augment(image: Image, rng: np.random.Generator) -> Image:
    turned = np.rot90(image, int(rng.integers(4)))[:: rng.choice([-1, 1])]
    retina = np.tile(np.array(RETINA_COLOUR, np.float32), 2)
    detail = np.ascontiguousarray(turned) - retina
    # Blur and noise hardly show in the wider view.
    if rng.random() < 0.35:
        detail[..., :3] = cv2.GaussianBlur(detail[..., :3], (0, 0), rng.uniform(0.5, 1.6))
    if rng.random() < 0.4:
        noise = rng.standard_normal((SIDE, SIDE, 3), np.float32) * rng.uniform(0, 4)
        detail[..., :3] += cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.3, 1))
    gains = np.exp(rng.normal(0, (0.2, 0.12, 0.35)) + rng.normal(0, 0.25))
    return np.clip(detail * np.tile(gains, 2) + retina, 0, 255).round().astype(np.uint8)
