"""What a training job is told, readable without importing torch."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fundusflow.networks.architecture import CompactModel, DcnnModel, PlayoutModel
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
    camera: Share = 0  # the chance of blur, noise and compression; other colours have twice that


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
    module: ClassVar[str]  # that trains it
    method: str
    trained_on: str
    seed: NonNegativeInt
    budget: str
    synthetic: bool
    batch: PositiveInt
    epochs: PositiveInt
    rate: PositiveFloat


class PatchJob(Job):
    sampling: Sampling
    iterations: PositiveInt  # in an epoch
    validation_patches: PositiveInt


class PlayoutJob(PatchJob):
    module = "training.playout"
    stage: Stage
    model: PlayoutModel
    decay_every: PositiveInt
    costs: Costs
    adadelta: Adadelta


class CompactJob(PatchJob):
    module = "training.compact"
    model: CompactModel
    pretrained: bool


class DcnnJob(Job):
    module = "training.diagnosis"
    model: DcnnModel


AnyJob = PlayoutJob | CompactJob | DcnnJob
