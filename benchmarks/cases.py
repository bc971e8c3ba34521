"""What is compared with what."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.timing import Timing, isolated
from fundusflow.datasets.catalogue import DATASETS, LocalDataset
from fundusflow.datasets.manifest import Sample
from fundusflow.errors import FundusflowError
from fundusflow.nvidia import local_gpus


class Comparison(NamedTuple):
    work: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None


Comparisons = Iterator[Comparison]


def _samples(dataset: str, data_dir: Path, split: str = "test") -> list[Sample]:
    local = LocalDataset(DATASETS[dataset], data_dir)
    if not (samples := [sample for sample in local.read() if sample.split == split]):
        raise FundusflowError(f"This benchmark needs {dataset}. {local.remedy}")
    return samples


def _photographs(dataset: str, data_dir: Path) -> list[Path]:
    return [sample.image for sample in _samples(dataset, data_dir)]


def _beside(work: str, peer_name: str, module: str, *arguments: object) -> Comparison:
    ours, peer = (isolated(f"{module}.{side}", *arguments) for side in ("ours", "peer"))
    return Comparison(work, ours, peer_name, peer)


def analyze(data_dir: Path) -> Comparisons:
    large, small = _photographs("idrid-lesions", data_dir), _photographs("drive", data_dir)[:5]
    for work, photographs, repeats, interfaces in (
        ("IDRiD's 27", large, 1, ("analyze", "cohort", "from_python")),
        ("one of IDRiD", large[:1], 3, ("analyze",)),
        ("five of DRIVE", small, 1, ("analyze",)),
    ):
        peer = isolated("commands.toolkit", photographs, repeats)
        for interface in interfaces:
            ours = isolated(f"commands.{interface}", photographs, repeats)
            yield Comparison(f"{interface}, {work}", ours, "SE-ResNeXt-50 U-Net", peer)


def analyze_avx2(data_dir: Path) -> Comparisons:
    """As on most laptops. It needs Linux, a C compiler and the CPU flag cpuid_fault."""
    photographs = _photographs("idrid-lesions", data_dir)
    with TemporaryDirectory() as folder, patch.dict(os.environ):
        source, library = Path(__file__).with_name("avx2.c"), Path(folder, "avx2.so")
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
        os.environ["LD_PRELOAD"] = str(library)
        ours, peer = (isolated(f"commands.{side}", photographs) for side in ("analyze", "toolkit"))
    yield Comparison("analyze, IDRiD's 27, AVX2", ours, "SE-ResNeXt-50 U-Net", peer)


def growth(data_dir: Path) -> Comparisons:
    photographs = _photographs("idrid-grading", data_dir)
    few, many = (isolated("commands.analyze", photographs[:count]) for count in (10, 100))
    yield Comparison("analyze, 10 of IDRiD", few, "ours on 100", many)


def scale(data_dir: Path) -> Comparisons:
    sizes = {"sheet_and_keys": 10_000, "fold": 10_000}
    sizes |= dict.fromkeys(("differences", "report", "publish"), 400)
    for work, count in sizes.items():
        usual, large = (isolated(f"scale.{work}", size) for size in (count, 10 * count))
        yield Comparison(f"{work}, {count} photographs", usual, "ours on ten times as many", large)
    photographs = _photographs("idrid-grading", data_dir)
    few, many = (isolated("scale.export", photographs[:count]) for count in (3, 30))
    yield Comparison("export, 3 of IDRiD", few, "ours on 30", many)


def startup(_data_dir: Path) -> Comparisons:
    yield Comparison("--help", isolated("commands.help_text"))
    yield Comparison("snakemake, nothing to do", isolated("commands.nothing_to_do"))


def playout(data_dir: Path) -> Comparisons:
    samples = _samples("idrid-lesions", data_dir)[:4]
    for budget, steps in ("reduced", 60), ("full", 100 if local_gpus() else 4):
        loaded, ready, plain = (
            isolated("playout.step", budget, steps, samples, way)
            for way in ("loaded", "ready", "plain")
        )
        work = f"Playout's step, {budget} budget"
        yield Comparison(work, loaded, "plain float32 on ready tensors", plain)
        yield Comparison(work, loaded, "ours on ready tensors", ready)
    photograph = _samples("diaretdb1", data_dir)[0]
    whole = isolated("playout.whole_photograph", photograph)
    yield Comparison("Playout's network, one of DIARETDB1", whole)


def crf(data_dir: Path) -> Comparisons:
    path = _photographs("diaretdb1", data_dir)[0]
    for size in (1500, 1152), (500, 384):
        yield _beside("CRF, {}x{}".format(*size), "pydensecrf", "crf", path, size)


def classical(data_dir: Path) -> Comparisons:
    samples = _samples("idrid-lesions", data_dir, "train")
    for label, work in ("disc", "classical disc"), ("ex", "classical exudates"):
        yield _beside(work, "cv2.kmeans", "classical", label, samples)


def scoring(data_dir: Path) -> Comparisons:
    samples = _samples("idrid-lesions", data_dir)
    for count in 1, 10:
        yield _beside(f"scoring {count} of IDRiD", "scikit-learn", "scoring", samples[:count])


def training(data_dir: Path) -> Comparisons:
    with TemporaryDirectory() as folder:
        yield _beside("lesion training", "stock U-Net", "lesion_training", Path(folder), data_dir)


CASES = {
    case.__name__: case
    for case in (
        analyze,
        analyze_avx2,
        growth,
        scale,
        startup,
        playout,
        crf,
        classical,
        scoring,
        training,
    )
}
