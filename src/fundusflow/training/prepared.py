"""Training data, prepared once: a memory-mapped array for each photograph."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from fundusflow.datasets.manifest import Sample
from fundusflow.imaging.frame import resize
from fundusflow.imaging.normalise import normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.imaging.read import read_rgb
from fundusflow.labels import LESIONS, parts_of

# A fourth channel holds one bit for the field of view and one for each lesion class.
PLANES = ("field", *LESIONS)


def bits(label: str) -> int:
    return sum(1 << PLANES.index(part) for part in parts_of(label))


def for_segmentation(sample: Sample, diameter: int) -> np.ndarray:
    photograph = Photograph.open(sample.image)
    normalised = normalise(photograph, diameter)
    flags = normalised.field * np.uint8(bits("field"))
    for label in filter(sample.masks.get, LESIONS):
        mask = normalised.frame.crop_mask(sample.truth(label, photograph.rgb.shape))
        flags[mask & normalised.field] |= bits(label)
    return np.dstack([normalised.rgb, flags])


def for_diagnosis(sample: Sample, side: int) -> np.ndarray:
    return resize(read_rgb(sample.image, at_least=side), (side, side))


def prepare(samples: list[Sample], folder: Path, convert: Callable[[Sample], np.ndarray]) -> None:
    """Prepare all but the test split, which is only ever read as users' photographs are."""
    folder.mkdir(parents=True, exist_ok=True)

    def store(sample: Sample) -> None:
        np.save(folder / f"{sample.id}.npy", convert(sample))

    with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
        list(pool.map(store, (sample for sample in samples if sample.split != "test")))


def load(root: Path, sample: Sample) -> np.ndarray:
    """The array of a selected sample, whose id starts with its dataset's name."""
    return np.load(root / f"{sample.id}.npy", mmap_mode="r")


def data_version(root: Path, samples: list[Sample]) -> str:
    digest = hashlib.sha256()
    for sample in samples:
        digest.update(f"{sample.id} {sample.split} {sorted(sample.masks)} {sample.grade}".encode())
        digest.update(load(root, sample).data)
    return digest.hexdigest()[:12]
