"""The verifier as a part of a lesion model: what it is shown, and what its answers do."""

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image
from fundusflow.imaging.components import Components
from fundusflow.inference.runner import Run
from fundusflow.targets import LESIONS
from fundusflow.tasks.task import Maps

if TYPE_CHECKING:
    from fundusflow.inference.network import Network

PART = "verifier"  # of a model file
SIDE = 32
ZOOMS = (1, 3)  # the mark, and its surroundings
MARK_LEVEL = 96  # below any threshold, so that a mark's fringe fades with it
CONVINCED = 0.3  # from this confidence on, a mark keeps its levels
BATCH = 256


class Mark(NamedTuple):
    x: float
    y: float
    extent: float


def build() -> "Network":
    from fundusflow.models.verifier.network import VerifierNetwork

    return VerifierNetwork()


def verify(run: Run, maps: Maps) -> None:
    """Fade each mark that is doubtful, by this network's probability and the mark's own peak."""
    for label in LESIONS:
        levels = maps.levels[label]
        regions = Components.of(levels >= MARK_LEVEL)
        marks = marks_of(regions)
        logits = np.zeros(len(marks))
        for start in range(0, len(marks), BATCH):
            images = np.stack([close_ups(maps.rgb, mark) for mark in marks[start : start + BATCH]])
            logits[start : start + BATCH] = run(images)[:, 0]
        marked = levels[regions.pixels]
        confidence = (regions.peaks(marked) / 255) ** 2 / (1 + np.exp(-logits))
        fading = np.minimum(1, confidence / CONVINCED) ** 2
        levels[regions.pixels] = marked * fading.repeat(regions.areas)


def marks_of(regions: Components) -> list[Mark]:
    extents = regions.sizes().max(axis=1).tolist()
    return [Mark(x, y, n) for (x, y), n in zip(regions.centres().tolist(), extents, strict=True)]


def close_ups(rgb: Image, mark: Mark) -> Image:
    """SIDE x SIDE x 6: the mark at each of the `ZOOMS`. A large one is shrunk to fit."""
    views = []
    for zoom in ZOOMS:
        width = round(zoom * max(SIDE, 1.5 * mark.extent))
        on_grid = (width + 1) % 2 / 2  # so that no pixel is interpolated
        centre = round(mark.x) + on_grid, round(mark.y) + on_grid
        window = cv2.getRectSubPix(rgb, (width, width), centre)
        views.append(cv2.resize(window, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    return np.concatenate(views, axis=2)
