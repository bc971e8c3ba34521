"""What a training job is told, readable without importing torch."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from fundusflow.imaging.normalise import Preprocessing
from fundusflow.own_code import OwnCode
from fundusflow.runs import RunId
from fundusflow.schema import Strict

Share = Annotated[float, Field(ge=0, le=1)]
Optimiser = Literal["adamw", "muon"]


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
    pseudo_label_share: Share = 0  # of the lesion share, on pseudo-labels and hard negatives
    augmentation: Augmentation


class Preparation(Strict):
    """What is made of each photograph once, before training. By default, nothing."""

    labels: tuple[str, ...]  # those that the job learns
    view: Preprocessing | None = None  # the normalised field of view, with its masks and spots
    even_light: bool = True  # without it, that field keeps its own light and colours
    side: PositiveInt | None = None  # or else the whole frame, squeezed into this square
    pseudo_labels: bool = False  # the model that the job starts from marks what nobody annotated
    teacher_tta: bool = True  # it averages all views for that, and not only its usual ones


class Job(Strict):
    run: RunId

    @property
    def preparation(self) -> Preparation:
        raise NotImplementedError

    @property
    def labels(self) -> tuple[str, ...]:
        """What its model finds."""
        raise NotImplementedError

    @property
    def pretrained_encoder(self) -> str | None:
        """timm's name for the ImageNet weights that it starts from."""
        return None

    @property
    def own_network(self) -> OwnCode | None:
        """The user's code that its model is loaded with."""
        return None

    @property
    def own_code(self) -> list[OwnCode]:
        """All of the user's code that it runs."""
        return [self.own_network] if self.own_network else []

    @property
    def needs_check(self) -> bool:
        """Whether its network is of the user's choosing, and so must be tried first."""
        return False


class NetworkJob(Job):
    batch: PositiveInt
    epochs: PositiveInt
    rate: PositiveFloat
    processes: PositiveInt = 1  # each takes a batch of its own, on a GPU of its own

    @property
    def seed(self) -> int:
        return self.run.seed or 0


class PatchJob(NetworkJob):
    sampling: Sampling
    iterations: PositiveInt  # in an epoch
    validation_patches: PositiveInt


class DrawnJob(NetworkJob):
    """Its examples are drawn at random, so an epoch is a number of batches."""

    iterations: PositiveInt
