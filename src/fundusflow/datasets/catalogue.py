"""The public datasets, and what a data directory holds of each."""

from functools import cached_property
from pathlib import Path

from filelock import FileLock

from fundusflow.datasets import archives
from fundusflow.datasets.chase_db1 import CHASE_DB1
from fundusflow.datasets.declaration import Archive, Dataset
from fundusflow.datasets.deepdrid import DEEPDRID
from fundusflow.datasets.diaretdb1 import DIARETDB1
from fundusflow.datasets.drive import DRIVE
from fundusflow.datasets.e_ophtha import E_OPHTHA
from fundusflow.datasets.folder import Folder, match
from fundusflow.datasets.hrf import HRF
from fundusflow.datasets.idrid import IDRID_GRADING, IDRID_LESIONS
from fundusflow.datasets.manifest import Sample
from fundusflow.datasets.splits import hold_out

DATASETS = {
    d.name: d
    for d in (IDRID_LESIONS, IDRID_GRADING, DRIVE, DIARETDB1, E_OPHTHA, HRF, CHASE_DB1, DEEPDRID)
}
ARCHIVES = {archive.name: (d, archive) for d in DATASETS.values() for archive in d.archives}


class LocalDataset:
    """One look at a dataset's folder. Only `read` writes, and only to unpack archives."""

    def __init__(self, dataset: Dataset, data_dir: Path) -> None:
        self.dataset = dataset
        self.data_dir = data_dir
        self.folder = Folder(data_dir / dataset.folder)
        self._wanted = f"{dataset.photographs}|{dataset.annotations}|.*\\.zip"

    @cached_property
    def present(self) -> bool:
        return self._has(self.dataset.photographs) or self._has_nested_archive

    @cached_property
    def missing_archives(self) -> list[Archive]:
        if self._has_nested_archive:
            return []
        return [archive for archive in self.dataset.archives if not self._has(archive.contents)]

    @property
    def files(self) -> list[Path]:
        """The user's files of this dataset. Unpacking an archive does not change them."""
        return [
            path
            for name, path in self.folder.files.items()
            if f"{archives.UNPACKED}/" not in name
            and (path in self._zips or (match(self._wanted, name) and not _is_zip(name)))
        ]

    @property
    def remedy(self) -> str:
        names = " and ".join(archive.file_name for archive in self.missing_archives)
        how = "Get" if self.dataset.archives[0].url else "Fill in the form for"
        return f"{how} {names or 'it'} at {self.dataset.home} and put it in {self.folder.root}"

    def read(self, seed: int = 0) -> list[Sample]:
        local = self
        if self._packed():
            # The parts of one dataset share a folder, and their jobs run side by side.
            with FileLock(self.folder.root / ".lock"):
                while packed := (local := LocalDataset(self.dataset, self.data_dir))._packed():
                    archives.unpack(packed[0])
        samples = self.dataset.read(local.folder)
        if not any(sample.annotated for sample in samples if sample.split == "test"):
            # The validation photographs choose epochs and thresholds, so they cannot stand in.
            samples = hold_out(samples, "train", self.dataset.validation_share, seed, "holdout")
        return hold_out(samples, self.dataset.validation_from, self.dataset.validation_share, seed)

    @cached_property
    def _zips(self) -> dict[Path, dict[str, int]]:
        """The sizes of this dataset's files in each archive that has some."""
        zips = {}
        for name, path in self.folder.files.items():
            if _is_zip(name):
                sizes = {
                    f"{path.stem}/{member}": entry.file_size
                    for member, entry in archives.members(path).items()
                    if match(self._wanted, f"{path.stem}/{member}")
                }
                if sizes:
                    zips[path] = sizes
        return zips

    @property
    def _has_nested_archive(self) -> bool:
        return any(_is_zip(name) for path in self._packed() for name in self._zips[path])

    def _packed(self) -> list[Path]:
        """The archives with files that are not yet on disk."""
        if not self._zips:
            return []
        on_disk = {_signature(n, path.stat().st_size) for n, path in self.folder.files.items()}
        return [
            path
            for path, sizes in self._zips.items()
            if not all(_signature(name, size) in on_disk for name, size in sizes.items())
        ]

    def _has(self, pattern: str) -> bool:
        packed = (name for sizes in self._zips.values() for name in sizes)
        return any(match(pattern, name) for name in (*self.folder.files, *packed))


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _signature(name: str, size: int) -> tuple[str, int]:
    return name.rpartition("/")[2], size
