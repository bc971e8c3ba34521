"""Every run that a config describes, whether or not its data is there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fundusflow.inference.classical import CLASSICAL
from fundusflow.labels import LESION_GROUPS
from fundusflow.networks.architecture import PUBLISHED_DCNN, DcnnModel, Design, PlayoutModel, Size
from fundusflow.schema import Strict
from fundusflow.study.config import Budget, Config, Network, active
from fundusflow.training.settings import STAGES, DcnnJob, PlayoutJob, Sampling

DIAGNOSIS = "diagnosis"  # the classifier's experiment


@dataclass(frozen=True)
class Run:
    name: str  # of its folder
    part: str  # playout, basu or ablation
    labels: tuple[str, ...]
    settings: Strict  # a training job, or a classical method's settings
    experiment: str | None = None
    seed: int | None = None


def describe_runs(config: Config, budget_name: str) -> Iterator[Run]:
    basu, budget = config.basu, config.budgets[budget_name]
    for kind, settings in zip(CLASSICAL, (basu.vessels, basu.disc, basu.exudates), strict=True):
        yield Run(kind, "basu", (CLASSICAL[kind].label,), settings)

    ablated = {
        "playout-no-" + "-".join(changes): Network.model_validate(dict.fromkeys(changes, False))
        for changes in config.playout.ablation.without
    }
    for seed in dict.fromkeys([config.seed, *config.extra_seeds]):
        shared = {"seed": seed, "budget": budget_name, "synthetic": is_synthetic(config)}
        yield _diagnosis(config, budget, shared)
        for experiment in active(config.playout.experiments):
            job = shared | {"trained_on": experiment}
            yield from _stages(config, budget, "playout", active(config.playout.networks), job)
            if experiment == config.playout.ablation.experiment:
                yield from _stages(config, budget, "ablation", ablated, job)


def is_synthetic(config: Config) -> bool:
    return any(name in config.phantoms for name in config.datasets)


def sampling(config: Config, budget: Budget) -> Sampling:
    return Sampling(
        patch=budget.playout.patch,
        lesion_share=config.playout.lesion_share,
        glare_share=config.playout.glare_share,
        augmentation=config.playout.augmentation,
    )


def _stages(
    config: Config, budget: Budget, part: str, networks: dict[str, Network], shared: dict[str, Any]
) -> Iterator[Run]:
    playout, scale = config.playout, budget.playout
    for name, network in networks.items():
        for stage in STAGES[: STAGES.index(network.last_stage) + 1]:
            model = PlayoutModel(
                diameter=scale.diameter,
                size=Size(widths=scale.widths, global_kernel=scale.global_kernel),
                design=Design(**network.model_dump(exclude={"last_stage"})),
                crf=playout.crf if stage == "crf" else None,
            )
            job = PlayoutJob(
                method=f"{name}-{stage}",
                stage=stage,
                model=model,
                sampling=sampling(config, budget),
                schedule=getattr(scale.stages, stage),
                costs=playout.costs,
                adadelta=playout.adadelta,
                **scale.model_dump(include={"batch", "iterations", "validation_patches"}),
                **shared,
            )
            yield _trained(job, part, tuple(LESION_GROUPS))


def _diagnosis(config: Config, budget: Budget, shared: dict[str, Any]) -> Run:
    model = DcnnModel(**budget.dcnn.model_dump(exclude={"epochs"}))
    job = DcnnJob(
        method="basu-dcnn" if model == PUBLISHED_DCNN else "basu-dcnn-narrowed",
        trained_on=DIAGNOSIS,
        model=model,
        epochs=budget.dcnn.epochs,
        **config.basu.diagnosis.model_dump(exclude={"dataset"}),
        **shared,
    )
    return _trained(job, "basu", ("dr",))


def _trained(job: PlayoutJob | DcnnJob, part: str, labels: tuple[str, ...]) -> Run:
    name = f"{job.method}.{job.trained_on}.seed{job.seed}"
    return Run(name, part, labels, job, job.trained_on, job.seed)
