"""Generated photographs that look like fundi, with exact ground truth."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Mask, Point

Rng = np.random.Generator

# How many microaneurysms, haemorrhages, clusters of hard exudates and soft exudates, by grade.
LESION_COUNTS = ((0, 0, 0, 0), (7, 0, 0, 0), (9, 4, 2, 1), (14, 10, 4, 2), (18, 14, 5, 3))
# What each structure multiplies the retina's red, green and blue by, and how soft its edge is.
LOOKS = {
    "disc": ((1.3, 2.0, 2.4), 0.004),
    "se": ((1.12, 1.45, 2.1), 0.005),
    "ex": ((1.25, 1.9, 1.5), 0.0012),
    "vessels": ((0.84, 0.6, 0.7), 0.0014),
    "he": ((0.76, 0.5, 0.6), 0.002),
    "ma": ((0.8, 0.52, 0.6), 0.0012),
}


@dataclass(frozen=True)
class Phantom:
    rgb: Image
    field: Mask
    masks: dict[str, Mask]
    landmarks: dict[str, Point]
    grade: int


class _Canvas:
    """Draws in the eye's own coordinates: diameters of the field of view, from its centre."""

    def __init__(self, diameter: int, rng: Rng) -> None:
        self.diameter = diameter
        self.shape = round(diameter * rng.uniform(0.9, 1.05)), round(diameter * 1.15)
        self.centre = np.array(self.shape[::-1]) / 2 + rng.uniform(-0.02, 0.02, 2) * diameter
        self.layers = {label: np.zeros(self.shape, np.uint8) for label in LOOKS}

    def pixel(self, point: complex) -> Point:
        x, y = self.centre + self.diameter * np.array([point.real, point.imag])
        return round(x), round(y)

    def distance(self, point: complex) -> np.ndarray:
        x, y = self.pixel(point)
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        return np.hypot(columns - x, rows - y) / self.diameter

    def line(self, start: complex, end: complex, width: float) -> None:
        ends = np.array([self.pixel(start), self.pixel(end)], np.int32)
        thickness = max(1, round(width * self.diameter))
        cv2.polylines(self.layers["vessels"], [ends], False, (1,), thickness)

    def blob(self, label: str, centre: complex, radius: float, roughness: float, rng: Rng) -> None:
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        waves = sum(np.cos(n * angles + rng.uniform(0, 7)) / n for n in (2, 3, 5))
        outline = centre + radius * (1 + roughness * waves) * np.exp(1j * angles)
        cv2.fillPoly(self.layers[label], [np.array([self.pixel(p) for p in outline])], (1,))


def draw_phantom(diameter: int, grade: int, rng: Rng) -> Phantom:
    canvas = _Canvas(diameter, rng)
    side = rng.choice([-1, 1])  # a left or a right eye
    fovea = complex(*rng.normal(0, 0.025, 2))
    disc = fovea + complex(side * rng.uniform(0.27, 0.32), rng.normal(-0.02, 0.015))
    canvas.blob("disc", disc, rng.uniform(0.07, 0.084), 0.05, rng)
    # Two arcades curve around the fovea, and straighter vessels run to the nose.
    for heading, bend in (1.3, 2.9), (1.6, 2.2), (0.45, 0.3), (0.9, 0.2):
        for up in -1, 1:
            direction = complex(side * np.cos(heading), up * np.sin(heading))
            _grow(canvas, disc, direction, side * up * bend * 1.4, 0.01, fovea, rng)
    _scatter_lesions(canvas, grade, disc, rng)

    field = canvas.distance(0) <= 0.5
    masks = {label: layer.view(bool) & field for label, layer in canvas.layers.items()}
    for label in "se", "ex":
        masks[label] &= ~(masks["vessels"] | masks["he"] | masks["ma"])
    landmarks = {"disc": canvas.pixel(disc), "fovea": canvas.pixel(fovea)}
    return Phantom(_photograph(canvas, masks, field, fovea, rng), field, masks, landmarks, grade)


def _grow(
    canvas: _Canvas,
    point: complex,
    direction: complex,
    bend: float,
    width: float,
    fovea: complex,
    rng: Rng,
) -> None:
    step = 0.015
    while width > 0.002 and abs(point) < 0.52 and abs(point - fovea) > 0.06:
        direction *= np.exp(1j * (bend * step + rng.normal(0, 0.1)))
        canvas.line(point, point := point + step * direction, width)
        width, bend = width * 0.98, bend * 0.99
        if rng.random() < 0.09:
            turn = np.exp(1j * rng.choice([-1, 1]) * rng.uniform(0.5, 1.2))
            _grow(canvas, point, direction * turn, rng.normal(0, 1), width * 0.5, fovea, rng)


def _scatter_lesions(canvas: _Canvas, grade: int, disc: complex, rng: Rng) -> None:
    def place() -> complex:
        while True:
            point = 0.42 * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
            x, y = np.clip(canvas.pixel(point), 0, np.array(canvas.shape[::-1]) - 1)
            if abs(point - disc) > 0.17 and not canvas.layers["vessels"][y, x]:
                return complex(point)

    ma, he, ex, se = LESION_COUNTS[grade]
    for _ in range(ma):
        canvas.blob("ma", place(), rng.uniform(0.004, 0.006), 0, rng)
    for _ in range(he):
        canvas.blob("he", place(), rng.uniform(0.01, 0.008 * grade + 0.002), 0.35, rng)
    for centre in [place() for _ in range(ex)]:
        for offset in rng.uniform(-0.04, 0.04, (rng.integers(5, 12), 2)):
            canvas.blob("ex", centre + complex(*offset), rng.uniform(0.004, 0.011), 0.4, rng)
    for _ in range(se):
        canvas.blob("se", place(), rng.uniform(0.014, 0.026), 0.25, rng)


def _photograph(
    canvas: _Canvas, masks: dict[str, Mask], field: Mask, fovea: complex, rng: Rng
) -> Image:
    def mottle(cells: int) -> np.ndarray:
        noise = rng.normal(size=(cells, cells))
        return cv2.resize(noise, canvas.shape[::-1], interpolation=cv2.INTER_CUBIC)

    pigment = rng.uniform((160, 72, 28), (200, 105, 55))
    macula = 1 - 0.35 * np.exp(-((canvas.distance(fovea) / 0.06) ** 2))
    rgb = pigment * (macula + 0.025 * mottle(14) + 0.015 * mottle(70))[..., None]
    for label, (factor, softness) in LOOKS.items():
        cover = cv2.GaussianBlur(masks[label].astype(float), (0, 0), softness * canvas.diameter)
        covered = np.nonzero(cover)
        rgb[covered] *= 1 + cover[covered][:, None] * (np.array(factor) - 1) * rng.uniform(0.8, 1)
    lamp = complex(*rng.normal(0, 0.08, 2))
    light = rng.uniform(0.75, 1.1) * (1 - rng.uniform(0.9, 1.6) * canvas.distance(lamp) ** 2)
    rgb = rgb * (light.clip(0.15) * field)[..., None] + rng.normal(2, 1.5, rgb.shape)
    return rgb.clip(0, 255).astype(np.uint8)
