"""A segmentation network as a method."""

import cv2
import numpy as np
import torch

from fundusflow.imaging.arrays import Image, Mask
from fundusflow.imaging.frame import resize
from fundusflow.imaging.normalise import RETINA_COLOUR, View, normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.grader import Grader, lesion_evidence
from fundusflow.inference.landmarks import locate, only_one_disc
from fundusflow.inference.method import Findings
from fundusflow.labels import SPOTS, is_lesion
from fundusflow.networks.hardware import autocast
from fundusflow.networks.segmentation import SegmentationNetwork

# Scales, and axes to flip. Large lesions show best from afar, and small ones from near.
LOOKS = ((1, ()), (1, (1, 2)), (0.75, (1,)), (1.25, (2,)))


class Segmenter:
    def __init__(
        self,
        network: SegmentationNetwork,
        view: View,
        thresholds: dict[str, float],
        looks: int = 1,
        grader: Grader | None = None,
    ) -> None:
        self.network, self.view, self.thresholds, self.grader = network, view, thresholds, grader
        self.looks = LOOKS[:looks]

    def __call__(self, photograph: Photograph) -> Findings:
        rgb, field, frame = normalise(photograph, self.view)
        maps = self.maps(rgb, field)
        spots = locate({SPOTS[k]: maps.pop(k) for k in SPOTS if k in maps}, self.view.diameter)
        if "disc" in maps:
            maps["disc"] = only_one_disc(maps["disc"], spots.get("disc"))
        grading = self.grader(lesion_evidence(maps)) if self.grader else Findings()
        probabilities = {label: frame.restore(levels) for label, levels in maps.items()}
        masks = {
            k: levels >= round(255 * self.thresholds[k]) for k, levels in probabilities.items()
        }
        if grading.grade == 0:
            # The grade weighs all marks together. If they amount to no disease, they are noise.
            masks |= {label: np.zeros_like(masks[label]) for label in filter(is_lesion, masks)}
        landmarks = {name: frame.restore_point(point) for name, point in spots.items()}
        return Findings(masks, probabilities, landmarks) | grading

    def maps(self, rgb: Image, field: Mask) -> dict[str, Image]:
        return dict(zip(self.network.outputs, self.probabilities(rgb) * field, strict=True))

    @torch.inference_mode()
    def probabilities(self, rgb: Image) -> np.ndarray:
        """Outputs x height x width, from 0 to 255, for a whole normalised photograph."""
        first, *others = (self._look(rgb, *look) for look in self.looks)
        return sum(others, first).mul_(255 / len(self.looks)).round_().byte().cpu().numpy()

    def _look(self, rgb: Image, scale: float, axes: tuple[int, ...]) -> torch.Tensor:
        height, width = (round(side * scale) for side in rgb.shape[:2])
        stride, device = self.network.stride, next(self.network.parameters()).device
        border = 0, -height % stride, 0, -width % stride, cv2.BORDER_CONSTANT
        padded = cv2.copyMakeBorder(resize(rgb, (width, height)), *border, value=RETINA_COLOUR)
        images = torch.from_numpy(padded).to(device)[None]
        with autocast(device):
            maps = self.network.probabilities(images.flip(axes))[0].flip(axes)[:, :height, :width]
        if scale == 1:
            return maps
        return torch.nn.functional.interpolate(maps[None], rgb.shape[:2], mode="bilinear")[0]
