"""A segmentation network as a method."""

import cv2
import numpy as np
import torch

from fundusflow.imaging.arrays import Image, Mask, Point
from fundusflow.imaging.normalise import RETINA_COLOUR, View, normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.grader import Grader, lesion_evidence
from fundusflow.inference.method import Findings
from fundusflow.labels import SPOT_RADIUS, SPOTS, is_lesion
from fundusflow.networks.hardware import autocast
from fundusflow.networks.segmentation import SegmentationNetwork

FLIPS = ((), (1,), (2,), (1, 2))


class Segmenter:
    def __init__(
        self,
        network: SegmentationNetwork,
        view: View,
        thresholds: dict[str, float],
        tta: bool = False,
        grader: Grader | None = None,
    ) -> None:
        self.network, self.view, self.thresholds, self.grader = network, view, thresholds, grader
        self.flips = FLIPS if tta else FLIPS[:1]

    def __call__(self, photograph: Photograph) -> Findings:
        rgb, field, frame = normalise(photograph, self.view)
        maps = self.maps(rgb, field)
        spots = {SPOTS[k]: _centre(maps.pop(k), self.view.diameter) for k in SPOTS if k in maps}
        if "disc" in maps:
            maps["disc"] = _only_one(maps["disc"], spots.get("disc"))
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
        height, width = rgb.shape[:2]
        stride, device = self.network.stride, next(self.network.parameters()).device
        shape = 1, height + -height % stride, width + -width % stride, 3
        padded = np.full(shape, RETINA_COLOUR, np.uint8)
        padded[0, :height, :width] = rgb
        images = torch.from_numpy(padded).to(device)
        with autocast(device):
            views = [self.network.probabilities(images.flip(a))[0].flip(a) for a in self.flips]
        total = sum(views[1:], views[0])[:, :height, :width]
        return total.mul_(255 / len(views)).round_().byte().cpu().numpy()


def _centre(spot: Image, diameter: int) -> Point:
    """The centre of mass around the strongest spot. There always is one, however faint."""
    radius = SPOT_RADIUS * diameter
    x, y = cv2.minMaxLoc(cv2.GaussianBlur(spot.astype(np.float32), (0, 0), radius / 2))[3]
    near = cv2.circle(np.zeros_like(spot), (x, y), round(2 * radius), (1,), cv2.FILLED)
    moments = cv2.moments(spot * near)
    mass = moments["m00"]
    return (moments["m10"] / mass, moments["m01"] / mass) if mass else (x, y)


def _only_one(disc: Image, centre: Point | None) -> Image:
    """An eye has one disc: the region at its centre, or failing that the weightiest."""
    _, regions = cv2.connectedComponents((disc > 12).view(np.uint8))
    at_centre = regions[round(centre[1]), round(centre[0])] if centre else 0
    weights = np.bincount(regions.ravel(), disc.ravel() * (regions.ravel() > 0))
    return disc * (regions == (at_centre or weights.argmax()))
