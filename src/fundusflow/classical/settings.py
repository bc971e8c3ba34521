"""Lengths are in pixels at each method's own `diameter` of the field of view."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fundusflow.schema import Strict

Level = Annotated[int, Field(ge=0, le=255)]


class Clahe(Strict):
    clip: PositiveFloat
    tiles: PositiveInt


class VesselSettings(Strict):
    diameter: PositiveInt = 537  # DRIVE's
    least_exposure: Level = 50  # darker photographs are brightened to this median green
    floor: Level = 30
    first_clahe: Clahe = Clahe(clip=2, tiles=3)
    kernels: tuple[PositiveInt, ...] = (5, 7, 15, 11)
    second_clahe: Clahe = Clahe(clip=16, tiles=2)
    threshold: Level = 30
    speck_areas: tuple[NonNegativeFloat, ...] = (8, 1)


class DiscSettings(Strict):
    diameter: PositiveInt = 397  # IDRiD's, in a photograph 500 pixels wide
    clusters: PositiveInt = 7
    template: PositiveInt = 95
    radius: PositiveInt = 31


class ExudateSettings(Strict):
    disc: DiscSettings = DiscSettings()
    clusters: PositiveInt = 8
    canny: tuple[NonNegativeInt, NonNegativeInt] = (70, 120)
    small_area: NonNegativeFloat = 15
    blanked_radius: NonNegativeInt = 40
    large_contrast: Level = 30
    small_contrast: Level = 30
