"""Several models as one method. `analyze` runs it, and the tables score it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fundusflow.errors import FundusflowError
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.method import Method
from fundusflow.inference.model_file import ModelCard
from fundusflow.schema import unknown_name
from fundusflow.targets import TARGETS, task_of
from fundusflow.tasks import TASKS, tasks_named
from fundusflow.tasks.findings import Findings
from fundusflow.tasks.quality import without_unseen
from fundusflow.tasks.task import Task


class Offer(NamedTuple):
    """A model that is loaded only if it is needed."""

    card: ModelCard
    load: Callable[[], Method]


class Model(NamedTuple):
    card: ModelCard
    method: Method
    tasks: set[str]  # those of its tasks that it is used for


@dataclass(frozen=True)
class Pipeline:
    models: list[Model]
    derived: list[Task]  # the tasks that no model does, but that follow from the findings
    tasks: set[str]  # that were asked for
    tta: bool
    ignore_quality: bool = False  # answer even where the photograph is ungradable

    def __call__(self, photograph: Photograph) -> Findings:
        findings = Findings()
        for model in self.models:
            findings |= model.method(photograph).of(model.tasks)
        if self.screens:  # a model that is scored alone must answer for every photograph
            findings = without_unseen(findings)
        for task in self.derived:
            findings |= task.derive(photograph, findings)
        return findings.of(self.tasks)

    @property
    def version(self) -> str:
        names = []
        for card, _, _ in self.models:
            warning = " (trained on synthetic data)" if card.synthetic else ""
            names.append(f"{card.name} {card.version}{warning}")
        return " + ".join(names)

    @property
    def screens(self) -> bool:
        """Whether a network tells fundus photographs from other pictures, and finds faults."""
        return any(card.kind == "quality" for card, _, _ in self.models)

    @property
    def labels(self) -> list[str]:
        """What it finds."""
        found = [k for card, _, tasks in self.models for k in card.labels if task_of(k) in tasks]
        found += labels_of([task.name for task in self.derived])
        return [label for label in found if task_of(label) in self.tasks]

    @property
    def columns(self) -> tuple[str, ...]:
        """Of measurements. Those of a task that was not asked for are there too, and stay empty."""
        return tuple(column for task in tasks_named(self.tasks) for column in task.columns)


def tasks_of(card: ModelCard) -> set[str]:
    return set(map(task_of, card.labels))


def labels_of(tasks: Collection[str]) -> list[str]:
    return [target.name for target in TARGETS if target.task in tasks]


def possible_tasks(cards: Sequence[ModelCard]) -> set[str]:
    """Those that the models do, and those that follow from them."""
    tasks = {task for card in cards for task in tasks_of(card)}
    for task in TASKS.values():
        if task.needs and tasks.issuperset(task.needs):
            tasks.add(task.name)
    return tasks


def assemble(offers: Sequence[Offer], tasks: Collection[str], tta: bool) -> Pipeline:
    """Give each task, and each that it needs, to the first model that does it."""
    cards = [offer.card for offer in offers]
    possible = possible_tasks(cards)
    if impossible := set(tasks) - possible:
        raise FundusflowError(unknown_name(min(impossible), sorted(possible)))
    modelled = {task for card in cards for task in tasks_of(card)}
    waiting = set(tasks)
    derived: list[Task] = []
    for task in reversed(TASKS.values()):
        if task.name in waiting - modelled:
            derived.insert(0, task)
            waiting.update(task.needs)
    models = []
    for card, load in offers:
        if taken := waiting & tasks_of(card):
            models.append(Model(card, load(), taken))
            waiting -= taken
    return Pipeline(models, derived, set(tasks), tta)
