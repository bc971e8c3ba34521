"""The schema of config.yaml."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from fundusflow.classical.settings import DiscSettings, ExudateSettings, VesselSettings
from fundusflow.datasets.catalogue import ARCHIVES, DATASETS
from fundusflow.datasets.selection import Extra
from fundusflow.datasets.synthetic import PhantomSet
from fundusflow.imaging.normalise import View
from fundusflow.labels import LESIONS, MASK_LABELS
from fundusflow.networks.architecture import CompactModel, CrfSettings, DcnnModel, Design, Size
from fundusflow.schema import Strict, unknown_name
from fundusflow.training.settings import (
    Adadelta,
    Augmentation,
    Costs,
    Sampling,
    Schedule,
    Share,
    Stage,
)

Entry = TypeVar("Entry")
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]
Address = Annotated[str, Field(pattern=r"^https?://[^#]+(#(md5|sha256)=[0-9a-fA-F]+)?$")]
EncoderChange = Literal["residual_blocks", "mixed_pooling", "dense_pooling", "global_convolution"]


class Experiment(Strict):
    dataset: str
    extra: dict[str, Extra | None] = Field(default_factory=dict)

    @property
    def datasets(self) -> list[str]:
        return [self.dataset, *active(self.extra)]


class Network(Design):
    last_stage: Stage = "kappa"


class Ablation(Strict):
    experiment: str
    without: list[Annotated[list[EncoderChange], Field(min_length=1)]]


class Playout(Strict):
    experiments: dict[Name, Experiment | None]
    networks: dict[Name, Network | None]
    ablation: Ablation
    lesion_share: Share
    glare_share: Share
    augmentation: Augmentation
    costs: Costs
    adadelta: Adadelta
    crf: CrfSettings


class Diagnosis(Strict):
    dataset: str
    batch: PositiveInt
    rate: PositiveFloat


class Basu(Strict):
    vessels: VesselSettings
    disc: DiscSettings
    exudates: ExudateSettings
    diagnosis: Diagnosis


class CompactNetwork(Strict):
    data: Experiment
    grade_on: str | None = None  # a dataset with grades, to fit a grader on the lesions found
    model: CompactModel
    pretrained: bool
    sampling: Sampling
    batch: PositiveInt
    iterations: PositiveInt
    epochs: PositiveInt
    rate: PositiveFloat
    validation_patches: PositiveInt

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.sampling.patch % CompactModel.stride:
            raise ValueError(f"patch must be a multiple of {CompactModel.stride}")
        if self.grade_on and not set(LESIONS) <= set(self.model.outputs):
            raise ValueError(f"grade_on needs the outputs {', '.join(LESIONS)}")
        return self


class Compact(Strict):
    score_shipped: bool
    networks: dict[Name, CompactNetwork | None]


class Schedules(Strict):
    likelihood: Schedule
    kappa: Schedule
    crf: Schedule


class PlayoutBudget(Size):
    view: View
    patch: PositiveInt
    batch: PositiveInt
    iterations: PositiveInt
    validation_patches: PositiveInt
    stages: Schedules

    @model_validator(mode="after")
    def _patch_fits_the_levels(self) -> Self:
        if self.patch % self.stride:
            raise ValueError(f"with these widths, patch must be a multiple of {self.stride}")
        return self


class DcnnBudget(DcnnModel):
    epochs: PositiveInt


class Budget(Strict):
    playout: PlayoutBudget
    dcnn: DcnnBudget
    compact_epochs_factor: PositiveInt


class Config(Strict):
    study: Name
    data_dir: Path
    download: bool
    sources: dict[str, Address]
    datasets: list[str]
    phantoms: dict[Name, PhantomSet]
    budget: str
    device: Literal["auto", "cpu", "cuda"]
    tta: bool
    parts: list[Literal["playout", "basu", "compact"]]
    seed: NonNegativeInt
    extra_seeds: list[NonNegativeInt]
    split_seed: NonNegativeInt
    playout: Playout
    basu: Basu
    compact: Compact
    budgets: dict[Name, Budget]

    @property
    def synthetic(self) -> bool:
        return any(name in self.phantoms for name in self.datasets)

    def labels(self, dataset: str) -> tuple[str, ...]:
        if dataset in self.phantoms:
            return (*MASK_LABELS, "grade", "landmarks")
        return DATASETS[dataset].labels

    @model_validator(mode="after")
    def _names_refer_to_something(self) -> Self:
        if problems := list(self._dangling_names()):
            raise ValueError("\n  ".join(problems))
        return self

    def _dangling_names(self) -> Iterator[str]:
        def check(where: str, names: Iterable[str], known: Iterable[str]) -> Iterator[str]:
            return (f"{where}: {unknown_name(n, known)}" for n in names if n not in known)

        known = [*DATASETS, *self.phantoms]
        with_lesions = [name for name in known if set(LESIONS) <= set(self.labels(name))]
        graded = [name for name in known if "grade" in self.labels(name)]
        yield from check("datasets", self.datasets, known)
        yield from check("sources", self.sources, ARCHIVES)
        yield from check("budget", [self.budget], ["auto", *self.budgets])
        yield from check("basu.diagnosis.dataset", [self.basu.diagnosis.dataset], graded)
        playout = self.playout
        yield from check("playout.ablation", [playout.ablation.experiment], playout.experiments)
        for name, experiment in active(playout.experiments).items():
            where = f"playout.experiments.{name}"
            yield from check(f"{where}.dataset", [experiment.dataset], with_lesions)
            others = [other for other in known if other != experiment.dataset]
            yield from check(f"{where}.extra", experiment.extra, others)
        for name, network in active(self.compact.networks).items():
            where = f"compact.networks.{name}"
            yield from check(f"{where}.data", network.data.datasets, known)
            yield from check(f"{where}.grade_on", filter(None, [network.grade_on]), graded)
            if name in (*playout.experiments, "diagnosis"):
                yield f"{where}: an experiment has this name already, choose another"


def active(entries: Mapping[str, Entry | None]) -> dict[str, Entry]:
    """Config files merge key by key, so an entry is switched off by setting it to null."""
    return {name: entry for name, entry in entries.items() if entry is not None}
