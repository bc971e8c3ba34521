"""Trained networks as methods."""

import numpy as np
import torch

from fundusflow.imaging.arrays import Image
from fundusflow.imaging.frame import resize
from fundusflow.imaging.normalise import RETINA_COLOUR, normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.method import Findings, Method
from fundusflow.inference.model_file import ModelCard
from fundusflow.labels import LESION_GROUPS
from fundusflow.networks.architecture import DcnnModel, PlayoutModel
from fundusflow.networks.dcnn import Dcnn
from fundusflow.networks.hardware import autocast, choose_device
from fundusflow.networks.multitask import MultitaskNetwork, lesion_probabilities

Weights = dict[str, np.ndarray]


def load_weights(network: torch.nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})


def _ready(network: torch.nn.Module, weights: Weights, device: torch.device) -> torch.nn.Module:
    load_weights(network, weights)
    return network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


class LesionSegmenter:
    def __init__(
        self,
        model: PlayoutModel,
        weights: Weights,
        thresholds: dict[str, float],
        device: torch.device,
        tta: bool = False,
    ) -> None:
        self.model, self.thresholds, self.device = model, thresholds, device
        self.network = _ready(MultitaskNetwork(model), weights, device)
        self.flips: list[tuple[int, ...]] = [(), (1,), (2,), (1, 2)] if tta else [()]

    def __call__(self, photograph: Photograph) -> Findings:
        normalised = normalise(photograph, self.model.diameter)
        maps = self.probabilities(normalised.rgb) * normalised.field
        restored = dict(zip(LESION_GROUPS, map(normalised.frame.restore, maps), strict=True))
        masks = {k: restored[k] >= round(255 * cut) for k, cut in self.thresholds.items()}
        return Findings(masks, restored)

    @torch.inference_mode()
    def probabilities(self, rgb: Image) -> np.ndarray:
        """(bright, red) x height x width, from 0 to 255, for a whole normalised photograph."""
        height, width = rgb.shape[:2]
        stride = self.model.size.stride
        shape = 1, height + -height % stride, width + -width % stride, 3
        padded = np.full(shape, RETINA_COLOUR, np.uint8)
        padded[0, :height, :width] = rgb
        images = torch.from_numpy(padded).to(self.device)
        with autocast(self.device):
            views = [
                lesion_probabilities(self.network(images.flip(axes)).logits)[0].flip(axes)
                for axes in self.flips
            ]
        mean = torch.stack(views).mean(dim=0)[:, :height, :width]
        return (255 * mean).round().byte().cpu().numpy()


class Diagnoser:
    def __init__(self, model: DcnnModel, weights: Weights, device: torch.device, tta: bool) -> None:
        self.side, self.device, self.tta = model.side, device, tta
        self.network = _ready(Dcnn(model), weights, device)

    @torch.inference_mode()
    def __call__(self, photograph: Photograph) -> Findings:
        image = resize(photograph.rgb, (self.side, self.side))
        views = np.stack([image, image[:, ::-1]] if self.tta else [image])
        with autocast(self.device):
            logits = self.network(torch.from_numpy(views).to(self.device))
        return Findings(dr_probability=float(logits.sigmoid().mean()))


def learned_method(card: ModelCard, weights: Weights, device_name: str, tta: bool) -> Method:
    device = choose_device(device_name)
    if card.kind == "playout":
        return LesionSegmenter(PlayoutModel(**card.settings), weights, card.thresholds, device, tta)
    return Diagnoser(DcnnModel(**card.settings), weights, device, tta)
