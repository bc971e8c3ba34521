"""The connected regions of a sparse mask. Visiting only its pixels beats scanning the frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusflow.imaging.arrays import Mask


@dataclass(frozen=True)
class Components:
    """The marked pixels, one region after another. Regions touch by edges or corners."""

    rows: np.ndarray
    columns: np.ndarray
    areas: np.ndarray  # how many of those pixels each region has

    @classmethod
    def of(cls, mask: Mask) -> "Components":
        rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
        if not len(rows):
            return cls(rows, columns, np.zeros(0, int))
        # Without the empty rows and columns, all but one of each run, the same pixels touch.
        squeezed = _squeezed(rows), _squeezed(columns)
        dense = np.zeros([axis.max() + 1 for axis in squeezed], np.uint8)
        dense[squeezed] = 1
        owners = cv2.connectedComponents(dense)[1][squeezed] - 1
        order = np.argsort(owners, kind="stable")
        return cls(rows[order], columns[order], np.bincount(owners))

    @property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """An index into the mask's frame."""
        return self.rows, self.columns

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each region, from a value for each of the `pixels`."""
        return self._reduced(np.add, values.astype(float)) / self.areas

    def peaks(self, values: np.ndarray) -> np.ndarray:
        return self._reduced(np.maximum, values)

    def centres(self) -> np.ndarray:
        """Regions x 2: x and y."""
        return np.column_stack([self.means(self.columns), self.means(self.rows)])

    def sizes(self) -> np.ndarray:
        """Regions x 2: width and height."""
        axes = self.columns, self.rows
        return np.column_stack([self.peaks(axis) + self.peaks(-axis) + 1 for axis in axes])

    def _reduced(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(values, self.areas.cumsum() - self.areas)


def _squeezed(positions: np.ndarray) -> np.ndarray:
    is_used = np.bincount(positions) > 0
    is_kept = is_used | np.append(False, is_used[:-1])
    return (is_kept.cumsum() - 1)[positions]
