"""What a training job is told, readable without importing torch."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fundusflow.networks.architecture import DcnnModel, PlayoutModel
from fundusflow.schema import Strict

Share = Annotated[float, Field(ge=0, le=1)]
Stage = Literal["likelihood", "kappa", "crf"]
STAGES: tuple[Stage, ...] = ("likelihood", "kappa", "crf")


class Augmentation(Strict):
    """The largest change of each kind. Every patch draws its own combination."""

    flips: bool
    translation: Share  # of the patch's side
    rotation: Annotated[float, Field(ge=0, le=180)]  # degrees
    shear: Annotated[float, Field(ge=0, le=30)]  # degrees
    scale: Annotated[float, Field(ge=0, le=0.5)]
    elastic: NonNegativeFloat  # typical displacement, in pixels
    brightness: Share
    contrast: Share
    gamma: Annotated[float, Field(ge=0, le=0.9)]
    saturation: Share
    value: Share


class Sampling(Strict):
    patch: PositiveInt
    lesion_share: Share
    glare_share: Share
    augmentation: Augmentation


class Schedule(Strict):
    epochs: PositiveInt
    rate: PositiveFloat
    decay_every: PositiveInt  # epochs between divisions of the rate by 10


class Costs(Strict):
    bright: NonNegativeFloat
    red: NonNegativeFloat
    auxiliary: NonNegativeFloat


class Adadelta(Strict):
    rho: Share
    weight_decay: NonNegativeFloat


class Job(Strict):
    method: str
    trained_on: str
    seed: NonNegativeInt
    budget: str
    synthetic: bool
    batch: PositiveInt


class PlayoutJob(Job):
    stage: Stage
    model: PlayoutModel
    sampling: Sampling
    iterations: PositiveInt  # in an epoch
    validation_patches: PositiveInt
    schedule: Schedule
    costs: Costs
    adadelta: Adadelta


class DcnnJob(Job):
    model: DcnnModel
    epochs: PositiveInt
    rate: PositiveFloat
