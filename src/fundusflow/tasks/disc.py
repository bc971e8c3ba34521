"""The optic disc, the centres of disc and fovea, and from those, which eye it is."""

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image, Laterality, Point
from fundusflow.targets import SPOT_RADIUS, SPOTS
from fundusflow.tasks.task import Maps, Measured, Measurements, Task

# In diameters of the field of view, and wide enough for fields from 30 to 60 degrees.
FOVEA_FROM_DISC, DISTANCE_SPREAD, HEIGHT_SPREAD = 0.38, 0.12, 0.15
CENTRE_SPREAD = 0.5
DISC_LEVEL = 64
FAINT = 40  # of 255. A fainter spot is mostly a glare or a shadow.
OFF_CENTRE = 0.2  # from here on, the field has room for a fovea on only one side of the disc


class Disc(Task):
    name = "disc"
    columns = ("disc_x", "disc_y", "fovea_x", "fovea_y", "laterality")

    def refine(self, maps: Maps) -> None:
        spots = {name: maps.levels.pop(spot) for spot, name in SPOTS.items() if spot in maps.levels}
        maps.landmarks |= locate(spots, maps.diameter)
        maps.guessed |= guessed(spots, maps.landmarks, maps.diameter)
        if "disc" in maps.levels:
            maps.levels["disc"] = only_one_disc(maps.levels["disc"], maps.landmarks.get("disc"))

    def measure(self, measured: Measured) -> Measurements:
        values: Measurements = {}
        for name, (x, y) in measured.findings.landmarks.items():
            values |= {f"{name}_x": round(x, 1), f"{name}_y": round(y, 1)}
        side = measured.photograph.laterality or laterality(measured.findings.landmarks)
        return values | {"laterality": side}


def laterality(landmarks: dict[str, Point]) -> Laterality | None:
    """The disc lies towards the nose, which a right eye's photograph shows on its right."""
    if not {"disc", "fovea"} <= landmarks.keys():
        return None
    return "right" if landmarks["disc"][0] > landmarks["fovea"][0] else "left"


def locate(spots: dict[str, Image], diameter: int) -> dict[str, Point]:
    """There always is an answer, however faint the spot."""
    found = {name: _centre(spot, diameter, 1) for name, spot in spots.items() if name != "fovea"}
    if "fovea" in spots:
        likely = _beside(found["disc"], spots["fovea"].shape, diameter) if "disc" in found else 1
        found["fovea"] = _centre(spots["fovea"], diameter, likely)
    return found


def guessed(spots: dict[str, Image], found: dict[str, Point], diameter: int) -> dict[str, bool]:
    """Whether nothing shows each landmark where it was located."""
    is_faint = {}
    for name, spot in spots.items():
        column, row = map(round, found[name])
        is_faint[name] = bool(_strength(spot, diameter)[row, column] < FAINT)
    # Exudates may bury a fovea, whose place the disc then tells.
    if "fovea" in spots and "disc" in spots and not is_faint["disc"]:
        offset = abs(found["disc"][0] - spots["disc"].shape[1] / 2) / diameter
        is_faint["fovea"] &= offset < OFF_CENTRE
    return is_faint


def _strength(spot: Image, diameter: int) -> np.ndarray:
    return cv2.GaussianBlur(spot.astype(np.float32), (0, 0), SPOT_RADIUS * diameter / 2)


def _beside(disc: Point, shape: tuple[int, ...], diameter: int) -> np.ndarray:
    """How likely each pixel is the fovea: to one side of the disc, and rather the inner one."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    distance = np.hypot(x - disc[0], y - disc[1]) / diameter
    deviations = (
        (distance - FOVEA_FROM_DISC) / DISTANCE_SPREAD,
        (y - disc[1]) / diameter / HEIGHT_SPREAD,
        (x - shape[1] / 2) / diameter / CENTRE_SPREAD,
    )
    return np.asarray(np.exp(-sum(deviation**2 for deviation in deviations) / 2))


def _centre(spot: Image, diameter: int, likely: np.ndarray | float) -> Point:
    """The centre of mass around the strongest spot."""
    radius = SPOT_RADIUS * diameter
    x, y = cv2.minMaxLoc((_strength(spot, diameter) + 1) * likely)[3]
    near = spot * cv2.circle(np.zeros_like(spot), (x, y), round(2 * radius), (1,), cv2.FILLED)
    moments = cv2.moments(cv2.subtract(near, (near.max() / 3,)))  # type: ignore[call-overload]
    mass = moments["m00"]
    return (moments["m10"] / mass, moments["m01"] / mass) if mass else (x, y)


def only_one_disc(disc: Image, centre: Point | None) -> Image:
    """An eye has one disc: the region at its centre, or failing that the weightiest."""
    regions: np.ndarray = cv2.connectedComponents((disc > DISC_LEVEL).view(np.uint8))[1]
    at_centre = regions[round(centre[1]), round(centre[0])] if centre else 0
    weights = np.bincount(regions.ravel(), disc.ravel() * (regions.ravel() > 0))
    return disc * (regions == (at_centre or weights.argmax()))
