"""Which photographs an experiment trains and validates on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from fundusflow.datasets.manifest import Sample, read_manifest, write_manifest
from fundusflow.datasets.splits import shuffled
from fundusflow.datasets.twins import find_twins, signature
from fundusflow.errors import FundusflowError
from fundusflow.labels import LESIONS
from fundusflow.schema import Strict


class Extra(Strict):
    """Training photographs from another dataset, used if it is there."""

    count: PositiveInt
    healthy: bool = False  # take only eyes without any annotated lesion, and train them as clean


@dataclass(frozen=True)
class Signed:
    """A manifest, with each photograph's signature in a file beside it."""

    samples: list[Sample]
    signatures: np.ndarray

    @classmethod
    def of(cls, samples: list[Sample]) -> "Signed":
        return cls(samples, np.stack([signature(sample.image) for sample in samples]))

    @classmethod
    def read(cls, manifest: Path) -> "Signed":
        return cls(read_manifest(manifest), np.load(manifest.with_suffix(".npy")))

    def write(self, manifest: Path) -> None:
        write_manifest(manifest, self.samples)
        np.save(manifest.with_suffix(".npy"), self.signatures)

    def only(self, keep: list[bool]) -> "Signed":
        samples = [sample for sample, kept in zip(self.samples, keep, strict=True) if kept]
        return Signed(samples, self.signatures[np.array(keep, bool)])

    def split(self, name: str) -> "Signed":
        return self.only([sample.split == name for sample in self.samples])

    def twins_in(self, other: "Signed") -> set[str]:
        return {self.samples[row].id for row, *_ in find_twins(self.signatures, other.signatures)}

    def without_twins_in(self, other: "Signed") -> "Signed":
        twins = self.twins_in(other)
        for name in sorted(twins):
            print(f"{name} is left out: it has a twin that validates or tests")
        return self.only([sample.id not in twins for sample in self.samples])


def select(datasets: dict[str, Signed], home: str, extras: dict[str, Extra], seed: int) -> Signed:
    """The home dataset validates. Ids gain their dataset's name, as in `drive/21_training`."""
    named = {
        name: replace(signed, samples=[replace(s, id=f"{name}/{s.id}") for s in signed.samples])
        for name, signed in datasets.items()
    }
    tests = _join([signed.split("test") for signed in named.values()])
    validation = named[home].split("val").without_twins_in(tests)
    held_out = _join([tests, validation])
    pools = {name: s.split("train").without_twins_in(held_out) for name, s in named.items()}
    if not pools[home].samples or not validation.samples:
        raise FundusflowError(
            f"{home} has {len(pools[home].samples)} photographs to train on and "
            f"{len(validation.samples)} to validate on, after twins are left out. Add the rest of it."
        )
    borrowed = [_borrow(pools[name], extra, seed) for name, extra in extras.items()]
    return _join([pools[home], *borrowed, validation])


def _borrow(pool: Signed, extra: Extra, seed: int) -> Signed:
    names = shuffled([sample.id for sample in pool.samples], seed)
    if extra.healthy:
        # A visit can be healthy in one part of a dataset and diseased in another.
        diseased = {s.group for s in pool.samples if any(map(s.masks.get, LESIONS)) or s.grade}
        checked = {s.id: len(s.masks) for s in pool.samples if s.group not in diseased}
        names = sorted(filter(checked.__contains__, names), key=lambda name: -checked[name])
        clean = [replace(sample, masks=dict.fromkeys(LESIONS)) for sample in pool.samples]
        pool = replace(pool, samples=clean)
    chosen = set(names[: extra.count])
    return pool.only([sample.id in chosen for sample in pool.samples])


def _join(parts: list[Signed]) -> Signed:
    samples = [sample for part in parts for sample in part.samples]
    return Signed(samples, np.concatenate([part.signatures for part in parts]))
