"""A compact network's shape, its training, and its entry in the config."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from fundusflow.datasets.selection import Experiment
from fundusflow.imaging.normalise import Preprocessing
from fundusflow.models.grader.settings import GraderRecipe, Sensitivity
from fundusflow.models.recipe import Context, Recipe
from fundusflow.own_code import OwnCode
from fundusflow.schema import Strict, one_of
from fundusflow.targets import LESIONS, MASK_LABELS, SPOTS, findings_of
from fundusflow.training.settings import (
    Augmentation,
    Optimiser,
    PatchJob,
    Preparation,
    Sampling,
    Share,
)

SHIPPED_ENCODER = "resnet18.tv_in1k"
DEFAULT_VIEW = Preprocessing(diameter=1280, light_window=0.3)
DEFAULT_TEMPERATURE = 3

Output = Annotated[str, AfterValidator(one_of([*MASK_LABELS, *SPOTS]))]
Looks = Annotated[int, Field(ge=1, le=4)]  # how many views are averaged


class CompactModel(Strict):
    view: Preprocessing
    outputs: tuple[str, ...]
    # Without any of these three, it is the U-Net of the shipped weights.
    encoder: str | None = None  # timm's name
    architecture: str | None = None  # segmentation-models-pytorch's name
    network: OwnCode | None = None
    # A Dice loss drives logits so far out that 8-bit probabilities would be mostly 0 or 255.
    temperature: PositiveFloat = 1
    looks: Looks = 1
    # Annotators mark each pixel that a vessel passes through. So in a field with fewer pixels
    # across than this, which the coarsest training photographs had, vessels are widened.
    widen_below: PositiveInt | None = None

    @property
    def design(self) -> tuple[str | None, str | None, bool]:
        """Models of one design can start from each other."""
        return self.encoder, self.architecture, self.network is not None

    @property
    def is_shipped_design(self) -> bool:
        return not (self.encoder or self.network)

    @property
    def stride(self) -> int:
        return 16 if self.is_shipped_design else 32


class CompactJob(PatchJob):
    model: CompactModel
    loss: OwnCode | None = None
    from_imagenet: bool = False
    optimiser: Optimiser = "adamw"

    @property
    def preparation(self) -> Preparation:
        pseudo_labels = self.sampling.pseudo_label_share > 0
        model = self.model
        return Preparation(labels=model.outputs, view=model.view, pseudo_labels=pseudo_labels)

    @property
    def labels(self) -> tuple[str, ...]:
        return findings_of(self.model.outputs)

    @property
    def pretrained_encoder(self) -> str | None:
        return (self.model.encoder or SHIPPED_ENCODER) if self.from_imagenet else None

    @property
    def own_network(self) -> OwnCode | None:
        return self.model.network

    @property
    def own_code(self) -> list[OwnCode]:
        return [code for code in (self.model.network, self.loss) if code]

    @property
    def needs_check(self) -> bool:
        return bool(self.own_code or self.model.encoder)


class CompactRecipe(Recipe):
    """The defaults fine-tune the shipped lesion and vessel network."""

    method = starts_from = "compact"

    data: Experiment
    outputs: Annotated[tuple[Output, ...], Field(min_length=1)]
    loss: OwnCode | None = None
    grade_on: str | None = None  # a dataset with grades, to fit a grader on the lesions found
    sensitivity: Sensitivity | None = None  # for that grader to hold
    # Those of the model that it starts from, unless they are given.
    encoder: str | None = None
    architecture: str | None = None
    network: OwnCode | None = None
    view: Preprocessing | None = None
    temperature: PositiveFloat | None = None
    looks: Looks | None = None
    widen_below: PositiveInt | None = None

    patch: PositiveInt = 192
    lesion_share: Share = 0.75
    glare_share: Share = 0.08
    taught_share: Share = 0  # above 0, the model that it starts from gives pseudo-labels
    augmentation: Augmentation = Augmentation()
    batch: PositiveInt = 10
    iterations: PositiveInt = 250
    epochs: PositiveInt = 4
    rate: PositiveFloat = 0.0005
    optimiser: Optimiser = "adamw"
    validation_patches: PositiveInt = 250

    @property
    def experiment(self) -> Experiment:
        return self.data

    @property
    def default_start(self) -> str:
        if self.network:
            return "scratch"
        return "imagenet" if self.encoder or self.architecture else "shipped-lesions"

    @property
    def grader(self) -> GraderRecipe | None:
        if not self.grade_on:
            return None
        return GraderRecipe(family="grader", grade_on=self.grade_on, sensitivity=self.sensitivity)

    def job(self, context: Context) -> CompactJob:
        model = self._model(context.inherited)
        if self.patch % model.stride:
            raise ValueError(f"patch must be a multiple of {model.stride}")
        if self.taught_share:
            _check_teacher(model, context.inherited)
        sampling = Sampling(
            pseudo_label_share=self.taught_share,
            **self.model_dump(include=set(Sampling.model_fields)),
        )
        return CompactJob(
            run=context.run,
            model=model,
            loss=self.loss,
            from_imagenet=self.origin == "imagenet",
            sampling=sampling,
            epochs=self.epochs * context.epochs_factor,
            processes=context.processes,
            optimiser=self.optimiser,
            **self.model_dump(include={"batch", "iterations", "rate", "validation_patches"}),
        )

    def _model(self, inherited: dict[str, Any]) -> CompactModel:
        given = {k: value for k, value in self if k in CompactModel.model_fields and value}
        defaults = {"view": DEFAULT_VIEW, "temperature": DEFAULT_TEMPERATURE}
        settings = defaults | inherited | given
        if settings.get("encoder") or settings.get("architecture"):
            settings["encoder"] = settings.get("encoder") or SHIPPED_ENCODER
            settings["architecture"] = settings.get("architecture") or "unet"
        model = CompactModel(**settings)
        if inherited:
            earlier = CompactModel(**inherited)
            if earlier.network and not self.network:
                raise ValueError(
                    f"it starts from a model of {earlier.network}; name that `network`"
                )
            if model.design != earlier.design:
                raise ValueError("it starts from a model with another network; drop `start`")
        return model

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.network and (self.encoder or self.architecture or self.start == "imagenet"):
            raise ValueError("with `network`, drop `encoder`, `architecture` and `start: imagenet`")
        if self.grade_on and not set(LESIONS) <= set(self.outputs):
            raise ValueError(f"grade_on needs the outputs {', '.join(LESIONS)}")
        if self.sensitivity and not self.grade_on:
            raise ValueError("sensitivity is the grader's, and needs grade_on")
        return self


def _check_teacher(pupil: CompactModel, inherited: dict[str, Any]) -> None:
    if not inherited:
        raise ValueError("taught_share needs a trained model to start from, as its teacher")
    teacher = CompactModel(**inherited)
    if teacher.view != pupil.view or not set(pupil.outputs) <= set(teacher.outputs):
        raise ValueError(
            "the model that it starts from cannot teach a network with another view, or with "
            "outputs that it lacks; give both the same, or set taught_share to 0"
        )


JOB, RECIPE = CompactJob, CompactRecipe
