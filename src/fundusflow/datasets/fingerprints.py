"""Near-duplicate photographs, which would let a model be scored on what it trained on."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from fundusflow.datasets.manifest import Sample
from fundusflow.files import file_digest, short_digest
from fundusflow.imaging.crop import CropTransform
from fundusflow.imaging.normalise import erode
from fundusflow.imaging.photograph import Photograph

SIDE = 96
BITS = 4096
# In IDRiD, copies correlate above 0.95, retakes of one eye from 0.55, and the rest below 0.3.
LEAST_CORRELATION = 0.45
# All pairs are compared on their first bits, and only suspects on the rest. The least correlation
# means a mean product of signs of 0.30, which lies five standard deviations above this cut.
FIRST_BITS, LEAST_FIRST_AGREEMENT = 768, 0.135
BLOCK, MOST_SUSPECTS = 2048, 50_000  # fingerprints, and pairs, that are compared at once
# Model files store fingerprints, so these random signs must never change.
SIGNS = np.unpackbits(np.frombuffer(hashlib.shake_128(b"fundus").digest(SIDE**2 // 8), np.uint8))


def fingerprint(path: Path) -> bytes:
    """A hash of the vessel-scale detail, which recompression and rescaling keep.

    Each bit is the sign of a random projection. So the share of bits in which two fingerprints
    differ gives the angle between the two photographs' detail (Charikar, 2002).
    """
    photograph = Photograph.open(path, at_least=4 * SIDE)
    transform = CropTransform(photograph.field.box, (SIDE, SIDE), photograph.field.shape)
    green = transform.crop(photograph.rgb[..., 1].astype(np.float32))
    # All of a camera's photographs share their rim, so it must not count.
    inside = erode(transform.crop_mask(photograph.field.mask()), 4)
    detail = (green - cv2.GaussianBlur(green, (0, 0), 1.5)) * inside
    # The root keeps the disc's strong edge from outweighing the vessels.
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    projections = cv2.dct(np.where(SIGNS.reshape(SIDE, SIDE), detail, -detail))
    return np.packbits(projections.ravel()[:BITS] > 0).tobytes()


def with_fingerprints(samples: list[Sample]) -> list[Sample]:
    """The samples as a manifest holds them."""

    def complete(sample: Sample) -> Sample:
        field = sample.field_mask and file_digest(sample.field_mask)
        content = short_digest(sample.digest(sample.annotated), field)
        return replace(sample, content=content, fingerprint=fingerprint(sample.image))

    with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
        return list(pool.map(complete, samples))


def near_duplicates(
    first: Sequence[bytes], second: Sequence[bytes]
) -> Iterator[tuple[int, int, float]]:
    """For each pair of copies: its place in `first`, its place in `second`, and the correlation."""
    ours, theirs = _words(first), _words(second)
    for start, other_start in product(range(0, len(ours), BLOCK), range(0, len(theirs), BLOCK)):
        block, other = ours[start : start + BLOCK], theirs[other_start : other_start + BLOCK]
        agreements = _first_signs(block) @ _first_signs(other).T
        suspects = np.flatnonzero(agreements >= LEAST_FIRST_AGREEMENT * FIRST_BITS)
        for pairs in np.array_split(suspects, 1 + len(suspects) // MOST_SUSPECTS):
            rows, columns = np.divmod(pairs, len(other))
            differing = np.bitwise_count(block[rows] ^ other[columns]).sum(axis=1)
            correlations = np.cos(np.pi * differing / BITS)
            for n in np.flatnonzero(correlations >= LEAST_CORRELATION):
                yield start + int(rows[n]), other_start + int(columns[n]), float(correlations[n])


def unseen(samples: list[Sample], seen: Sequence[bytes]) -> list[Sample]:
    """The samples that are no near-duplicate of a photograph with one of these fingerprints."""
    copies = {row for row, _, _ in near_duplicates([s.fingerprint for s in samples], seen)}
    return [sample for row, sample in enumerate(samples) if row not in copies]


def _words(fingerprints: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(fingerprints), np.uint64).reshape(len(fingerprints), BITS // 64)


def _first_signs(words: np.ndarray) -> np.ndarray:
    bits = np.unpackbits(words.view(np.uint8), axis=1, count=FIRST_BITS)
    return bits.astype(np.float32) * 2 - 1
