"""Annotated lesions, grafted into healthy eyes.

The same eye, from the same camera, is then seen with and without disease, so that only the lesions
can tell a network its grade.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Mask
from fundusflow.training.generated.artefacts import log_uniform

SURROUNDINGS = 0.012  # of the field's diameter: the retina that a lesion is compared with
MOST_LESIONS = 60
SCAR_COLOURS = (0.3, 0.55, 0.45), (-0.45, -0.4, -0.25)  # bare sclera, and clumps of pigment


class Donor(NamedTuple):
    tint: np.ndarray  # float32, side x side x RGB: each pixel's share of its surroundings' light
    lesions: dict[str, np.ndarray]  # by class, the number of the lesion at each pixel, from 1

    @classmethod
    def of(cls, rgb: Image, field: Mask, masks: dict[str, Mask]) -> "Donor":
        healthy = (field & ~np.any(list(masks.values()), axis=0)).astype(np.float32)[..., None]
        sigma = SURROUNDINGS * len(rgb)
        light = cv2.GaussianBlur(rgb * healthy, (0, 0), sigma)
        light = light / (cv2.GaussianBlur(healthy, (0, 0), sigma)[..., None] + 1e-6)
        tint = (rgb + np.float32(8)) / (light + 8)  # the blue channel may be almost black
        numbered = {k: cv2.connectedComponents(m.view(np.uint8))[1] for k, m in masks.items()}
        return cls(tint, {label: each.astype(np.uint16) for label, each in numbered.items()})


def graft(
    rgb: Image, donor: Donor, labels: list[str], rng: np.random.Generator
) -> tuple[Image, dict[str, Mask]]:
    """A square picture with some of a donor's lesions of these classes, and their masks."""
    masks = {}
    for label in labels:
        numbers = donor.lesions[label]
        is_taken = np.zeros(int(numbers.max()) + 1, bool)
        is_taken[1 + rng.permutation(len(is_taken) - 1)[: _how_many(rng)]] = True
        masks[label] = is_taken[numbers]
    # Annotators draw inside a lesion's soft edge.
    taken = np.any(list(masks.values()), axis=0).astype(np.float32)
    cover = np.minimum(1, 2.5 * cv2.GaussianBlur(taken, (0, 0), 0.8)) * rng.uniform(0.7, 1.3)
    turns = int(rng.integers(4))
    gain = np.rot90(1 + cover[..., None] * (donor.tint - 1), turns)
    return cv2.convertScaleAbs(rgb * gain), {k: np.rot90(m, turns) for k, m in masks.items()}


def add_laser_scars(rgb: Image, rng: np.random.Generator) -> Image:
    """Panretinal photocoagulation: evenly spaced burns that spare the middle of a square picture.

    They are larger than drusen, lie further out, and have grown pigment.
    """
    side = len(rgb)
    radius = side * rng.uniform(0.008, 0.02)
    spacing = radius * rng.uniform(2.8, 5)
    grid = np.mgrid[0:side:spacing, 0:side:spacing].reshape(2, -1).T
    centres = rng.normal(grid, 0.22 * spacing)
    distances = np.hypot(*(centres / side - rng.normal(0.5, 0.05, 2)).T)
    is_burnt = (distances > rng.uniform(0.2, 0.34)) & (rng.random(len(grid)) < rng.uniform(0.5, 1))
    pale, dark = np.zeros((2, side, side), np.uint8)
    pigmented = rng.uniform(0.2, 1)
    for centre in centres[is_burnt]:
        _draw_blot(pale, centre, radius, rng)
        for _ in range(rng.poisson(2 * pigmented)):
            _draw_blot(dark, rng.normal(centre, 0.3 * radius), 0.4 * radius, rng)
    gain = np.ones(rgb.shape, np.float32)
    for blots, colour in zip((pale, dark), SCAR_COLOURS, strict=True):
        cover = cv2.GaussianBlur(blots / np.float32(255), (0, 0), radius * rng.uniform(0.08, 0.3))
        gain += cover[..., None] * np.array(colour, np.float32) * rng.uniform(0.6, 1.5)
    return cv2.convertScaleAbs(rgb * gain)


def _how_many(rng: np.random.Generator) -> int:
    return round(log_uniform(rng, 2, MOST_LESIONS))


def _draw_blot(picture: Image, centre: np.ndarray, radius: float, rng: np.random.Generator) -> None:
    corners = np.exp(2j * np.pi * np.arange(9) / 9) * radius * rng.lognormal(0, 0.2, 9)
    outline = np.c_[corners.real, corners.imag] * rng.lognormal(0, 0.2) + centre
    cv2.fillPoly(picture, [outline.round().astype(np.int32)], (rng.uniform(110, 255),))
