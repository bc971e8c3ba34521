"""Running a segmentation network on a whole photograph, with test-time augmentation."""

from typing import NamedTuple

import cv2
import numpy as np

from fundusflow.imaging.arrays import Image
from fundusflow.imaging.crop import resize
from fundusflow.imaging.normalise import RETINA_COLOUR
from fundusflow.inference.runner import MaskRunner
from fundusflow.targets import MASKS


class View(NamedTuple):
    scale: float
    mirrored: bool


# Never upside down: a landmark network has not seen that.
VIEWS = (View(1, False), View(0.75, True), View(1, True), View(1.25, False))


class Prediction:
    """A network's output, averaged over the first few `VIEWS` of a normalised photograph."""

    def __init__(self, network: MaskRunner, rgb: Image, views: int) -> None:
        self.outputs, self.shape = network.outputs, rgb.shape[:2]
        self._logits = {view: _run(network, rgb, view) for view in VIEWS[:views]}

    def levels(self, output: str) -> Image:
        """The mean probability, from 0 to 255: uint8, height x width."""
        # The sigmoid is (1 + tanh(x / 2)) / 2, which NumPy computes in one vectorised pass.
        first, *others = (self._at_full_size(np.tanh(x / 2)) for x in self._views_of(output))
        return cv2.convertScaleAbs(sum(others, first), alpha=127.5 / (1 + len(others)), beta=127.5)

    def logits(self, output: str) -> np.ndarray:
        """The logit of that mean, computed so that it never saturates: float32, height x width."""
        views = np.stack([self._at_full_size(logits) for logits in self._views_of(output)])
        if len(views) == 1:
            return views[0]
        marked, unmarked = (_log_of_summed_sigmoids(sign * views) for sign in (1, -1))
        return marked - unmarked

    def _views_of(self, output: str) -> list[np.ndarray]:
        fine, index = output in MASKS and MASKS[output].fine, self.outputs.index(output)
        return [maps[index] for view, maps in self._logits.items() if view.scale >= 1 or not fine]

    def _at_full_size(self, plane: np.ndarray) -> np.ndarray:
        return plane if plane.shape == self.shape else cv2.resize(plane, self.shape[::-1])


def _run(network: MaskRunner, rgb: Image, view: View) -> np.ndarray:
    height, width = (round(side * view.scale) for side in rgb.shape[:2])
    border = 0, -height % network.stride, 0, -width % network.stride, cv2.BORDER_CONSTANT
    padded = cv2.copyMakeBorder(resize(rgb, (width, height)), *border, value=RETINA_COLOUR)
    logits = network.run((cv2.flip(padded, 1) if view.mirrored else padded)[None])[0]
    return (logits[..., ::-1] if view.mirrored else logits)[:, :height, :width]


def _log_of_summed_sigmoids(views: np.ndarray) -> np.ndarray:
    logs = np.minimum(views, 0) - np.log1p(np.exp(-np.abs(views)))
    highest = logs.max(axis=0)
    return highest + np.log(np.exp(logs - highest).sum(axis=0))
