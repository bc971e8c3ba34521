"""From downloads to an experiment's photographs."""

import sys
from pathlib import Path

from fundusflow.datasets.catalogue import DATASETS, LocalDataset
from fundusflow.datasets.declaration import Archive
from fundusflow.datasets.fingerprints import with_fingerprints
from fundusflow.datasets.manifest import Sample, read_manifest, write_manifest
from fundusflow.datasets.own import OwnDataset
from fundusflow.datasets.selection import Experiment
from fundusflow.datasets.splits import Fold
from fundusflow.datasets.summary import count_positives
from fundusflow.datasets.synthetic import PhantomSet, write_phantoms
from fundusflow.errors import FundusflowError
from fundusflow.files import write_text


def download(archive: Archive, folder: Path, outcome: Path) -> None:
    """fetch an archive; a failure is written to the outcome file, and stops nothing else"""
    from fundusflow.datasets.download import download

    try:
        download(archive, folder)
        write_text(outcome, "")
    except (FundusflowError, OSError) as error:
        print(error, file=sys.stderr)
        write_text(outcome, str(error))


def encoder(name: str, data_dir: Path, download: bool, out: Path) -> None:
    """copy or fetch a pretrained encoder"""
    from fundusflow.datasets.encoder import obtain_encoder

    obtain_encoder(name, data_dir, download, out)


def manifest(dataset: str, data_dir: Path, seed: int, out: Path) -> None:
    """unpack, check and list a public dataset"""
    local = LocalDataset(DATASETS[dataset], data_dir)
    if not (samples := local.read(seed)):
        raise FundusflowError(f"{dataset} has no photographs. {local.remedy}")
    _list(samples, out)


def own_manifest(settings: OwnDataset, seed: int, out: Path) -> None:
    """check and list one of your own datasets"""
    _list(settings.read(seed, out.with_suffix(".masks")), out)


def phantoms(settings: PhantomSet, folder: Path, out: Path) -> None:
    """generate a synthetic dataset"""
    _list(write_phantoms(settings, folder), out)


def _list(samples: list[Sample], out: Path) -> None:
    marked = ", ".join(f"{label} in {n}" for label, n in count_positives(samples).items())
    print(f"{out.stem}: {len(samples)} photographs" + (f"; masks show {marked}" if marked else ""))
    write_manifest(out, with_fingerprints(samples))


def select(
    experiment: Experiment, manifests: list[Path], seed: int, out: Path, fold: Fold | None = None
) -> None:
    """choose an experiment's training and validation photographs"""
    from fundusflow.datasets.selection import select

    datasets = {path.stem: read_manifest(path) for path in manifests}
    write_manifest(out, select(datasets, experiment, seed, fold))


STEPS = download, encoder, manifest, own_manifest, phantoms, select
