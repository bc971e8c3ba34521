"""What a training job is told, readable without importing torch."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fundusflow.networks.architecture import CompactModel, DcnnModel, PlayoutModel
from fundusflow.schema import Strict

Share = Annotated[float, Field(ge=0, le=1)]
Stage = Literal["likelihood", "kappa", "crf"]
STAGES: tuple[Stage, ...] = ("likelihood", "kappa", "crf")


class Augmentation(Strict):
    """The largest change of each kind. The defaults are those of the compact networks."""

    flips: bool = True
    translation: Share = 0.25  # of the patch's side
    rotation: Annotated[float, Field(ge=0, le=180)] = 180  # degrees
    shear: Annotated[float, Field(ge=0, le=30)] = 0  # degrees
    scale: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    elastic: NonNegativeFloat = 0  # typical displacement, in pixels
    brightness: Share = 0.02
    contrast: Share = 0.1
    gamma: Annotated[float, Field(ge=0, le=0.9)] = 0.05
    saturation: Share = 0.02
    value: Share = 0.02
    camera: Share = 0.2  # the chance of blur, noise and compression; other colours have twice that
    coarse: Share = 0  # the chance of the pixels of a camera with 2 to 3 times fewer across
    haze: Share = 0  # the chance of a cloudy lens


class Sampling(Strict):
    patch: PositiveInt
    lesion_share: Share
    glare_share: Share
    taught_share: Share = 0  # of the lesion share, centred on a teacher's marks and mistakes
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
    processes: PositiveInt = 1  # each takes a batch of its own, on a GPU of its own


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
