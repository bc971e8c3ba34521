"""What the quality network learns from: real photographs, most of them spoilt on purpose."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fundusflow.datasets.manifest import Sample
from fundusflow.datasets.phantoms import draw_phantom
from fundusflow.imaging.arrays import Image, Mask, Point, in_square
from fundusflow.imaging.photograph import Photograph
from fundusflow.models.quality.settings import QualityModel
from fundusflow.targets import FAULTS, SPOTS
from fundusflow.training.generated import cameras, faults, widefield
from fundusflow.training.generated.artefacts import add_artefact
from fundusflow.training.generated.grafts import add_laser_scars
from fundusflow.training.generated.non_fundus import draw_non_fundus
from fundusflow.training.prepared import FIELD, Prepared
from fundusflow.training.yes_or_no import UNKNOWN, Example

Rng = np.random.Generator

UNRATED_QUALITY = 0.8  # of a photograph that was good enough to be annotated
PHANTOM_SHARE = 0.04  # they must pass too, or a synthetic study could analyse nothing
LASERED_SHARE = 0.15  # of widened fields, whose periphery shows the scars
SPOILERS = {
    "out_of_focus": faults.defocus,
    "hazy": faults.haze,
    "too_dark": faults.underexpose,
    "too_bright": faults.overexpose,
}
NOTHING_KNOWN = dict.fromkeys(FAULTS, UNKNOWN)


@dataclass(frozen=True)
class Picture:
    rgb: Image  # a square
    field: Mask
    landmarks: dict[str, Point]
    answers: dict[str, float]  # by output

    def answering(self, **answers: float) -> "Picture":
        return replace(self, answers=self.answers | answers)


@dataclass(frozen=True)
class QualityExamples:
    prepared: Prepared
    samples: list[Sample]
    model: QualityModel

    def __call__(self, rng: Rng) -> Example:
        if rng.random() < PHANTOM_SHARE:
            picture = _phantom(self.model.diameter, rng)
        else:
            picture = self._load(self.samples[rng.integers(len(self.samples))])
        # A rating is of the photograph's own colours, so most rated ones nearly keep them.
        is_rated = picture.answers["quality"] != UNRATED_QUALITY
        strength = 0.4 if is_rated and rng.random() < 0.7 else 1.2
        picture = replace(picture, rgb=cameras.recolour(picture.rgb, strength, rng))

        draw = rng.random()
        if draw < 0.1:
            picture = _not_fundus(picture, rng)
        elif picture.answers["quality"] == 0:  # nobody said what is wrong with it
            picture = picture.answering(**dict.fromkeys([*SPOILERS, "no_macula"], UNKNOWN))
        elif draw < 0.24:
            picture = _widened(picture, rng)
        elif draw < 0.46 and len(picture.landmarks) == 2:
            picture = _close_up(picture, rng)
        elif draw < 0.7:
            picture = _spoilt(picture, rng)
        elif not is_rated and rng.random() < 0.5:
            picture = replace(picture, rgb=add_artefact(picture.rgb, len(picture.rgb), rng))

        rgb, field = cameras.reframe(picture.rgb, picture.field, 15, rng)
        if rng.random() < 0.4:
            rgb = cameras.add_noise(rgb, rng)
        return rgb * field[..., None], [picture.answers[name] for name in self.model.outputs]

    def _load(self, sample: Sample) -> Picture:
        rgb, flags = self.prepared.squared(sample, self.model.diameter)
        landmarks: dict[str, Point] = {}
        for spot, name in SPOTS.items():
            rows, columns = np.nonzero(self.prepared.planes.mask(flags, spot))
            if len(rows):
                landmarks[name] = columns.mean(), rows.mean()
        answers = _faultless(sample.grades.get("quality", UNRATED_QUALITY))
        return Picture(rgb, self.prepared.planes.mask(flags, FIELD), landmarks, answers)


def _faultless(quality: float) -> dict[str, float]:
    return dict.fromkeys(FAULTS, 0.0) | {"quality": quality}


def _phantom(side: int, rng: Rng) -> Picture:
    rgb, field, _ = Photograph.of(draw_phantom(side, int(rng.integers(5)), rng).rgb).cropped(side)
    inside = in_square(field.view(np.uint8), side).view(bool)
    return Picture(in_square(rgb, side), inside, {}, _faultless(UNRATED_QUALITY))


def _not_fundus(picture: Picture, rng: Rng) -> Picture:
    rgb, field, side = picture.rgb, picture.field, len(picture.rgb)
    if rng.random() < 0.1:  # as in an angiogram
        rgb = cv2.transform(rgb, np.tile(rng.dirichlet([1, 2, 1]), (3, 1)))
    elif rng.random() < 0.05:
        rgb = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    else:
        rgb = draw_non_fundus(side, rng)
        if rng.random() < 0.6:
            rgb, field = faults.close_up(rgb, np.ones_like(field), (side / 2, side / 2), side, rng)
    return Picture(rgb, field, {}, NOTHING_KNOWN | {"quality": 0, "not_fundus": 1})


def _widened(picture: Picture, rng: Rng) -> Picture:
    is_ultra_wide = rng.random() < 0.6
    shrinking = rng.uniform(*widefield.ULTRA_WIDE if is_ultra_wide else widefield.ORDINARY)
    rgb, field = widefield.widen_field(picture.rgb, picture.field, shrinking, rng)
    if rng.random() < LASERED_SHARE:
        rgb = add_laser_scars(rgb, rng)
    if is_ultra_wide and rng.random() < 0.35:
        rgb, field = widefield.scan_with_lasers(rgb, field, rng)
    quality = 0 if is_ultra_wide else UNKNOWN
    known = {"quality": quality, "ultra_widefield": is_ultra_wide, "not_fundus": 0}
    return Picture(rgb, field, {}, NOTHING_KNOWN | known)


def _close_up(picture: Picture, rng: Rng) -> Picture:
    side = len(picture.rgb)
    width = side * rng.uniform(0.22, 0.6)
    x, y = rng.normal(picture.landmarks[rng.choice(["disc", "fovea"])], 0.04 * side)
    rgb, field = faults.close_up(picture.rgb, picture.field, (x, y), width, rng)
    outside = {}
    for name, (column, row) in picture.landmarks.items():
        outside[name] = _ramp(np.hypot(column - x, row - y) / width, 0.42, 0.6)
    return replace(picture, rgb=rgb, field=field).answering(
        quality=0 if outside["fovea"] == 1 else UNKNOWN,
        no_macula=outside["fovea"],
        no_disc=outside["disc"],
        out_of_focus=UNKNOWN,  # enlarging has blurred it
        hazy=UNKNOWN,
    )


def _spoilt(picture: Picture, rng: Rng) -> Picture:
    fault = str(rng.choice([*SPOILERS, "no_macula"], p=[0.25, 0.25, 0.12, 0.12, 0.26]))
    severity = rng.random()
    if fault in SPOILERS:
        rgb = SPOILERS[fault](picture.rgb, severity, rng)
    else:
        middle = len(picture.rgb) / 2
        fovea = picture.landmarks.get("fovea", (middle, middle))
        rgb = faults.hide_macula(picture.rgb, severity, fovea, rng)
    return replace(picture, rgb=rgb).answering(
        quality=picture.answers["quality"] * (1 - _ramp(severity, 0.15, 0.6)),
        no_disc=0 if fault in SPOILERS else UNKNOWN,
        **{fault: _ramp(severity, 0.35, 0.65)},
    )


def _ramp(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`: near a line, nobody could say on which side a picture is."""
    return float(np.interp(value, (low, high), (0, 1)))
