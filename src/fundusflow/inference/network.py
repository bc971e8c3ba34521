"""What all networks have in common: their input, and being made ready to run."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from fundusflow.imaging.normalise import RETINA_COLOUR
from fundusflow.inference.batching import Batching
from fundusflow.inference.hardware import autocast
from fundusflow.inference.model_file import Weights
from fundusflow.inference.runner import MaskRunner, Run

LESION_PRIOR_LOGIT = math.log(0.02)  # starting at the lesions' rarity saves learning it
IMAGENET_CONTRAST = 24  # grey levels; makes a retina's detail about as strong as ImageNet's
BATCHING_DEVICES = ("cuda",)  # on a CPU, each photograph has a core of its own


class Network(nn.Module):
    """Takes uint8 images, batch x height x width x RGB."""

    outputs: tuple[str, ...]
    # Whether each batch norm runs right after the convolution that is declared before it.
    norms_follow_convolutions = False
    exact_convolutions = 0  # so many of the first stay in floating point in its 8-bit export

    def logits(self, images: Tensor) -> Tensor:
        """Float32, whose sigmoid is a probability. Batch x outputs x height x width for masks."""
        return self(images)

    def load(self, weights: Weights) -> None:
        """Take the weights as a model file holds them."""
        load_weights(self, weights)


class SegmentationNetwork(Network):
    stride: int  # the sides of its images are multiples of this


def contrast(images: Tensor, unit: float) -> Tensor:
    """The difference from an even retina, as a channels-last batch x RGB x height x width."""
    # Subtracting a whole row is several times as quick as one pixel at a time.
    row = _retina_colour(images.device).repeat(images.shape[2], 1)
    return ((images - row) / unit).permute(0, 3, 1, 2)


@cache
def _retina_colour(device: torch.device) -> Tensor:
    """Copying it to a GPU in each pass would make the CPU wait for that GPU."""
    return torch.tensor(RETINA_COLOUR, dtype=torch.float32, device=device)


def load_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})


def ready[AnyNetwork: Network](
    network: AnyNetwork, weights: Weights, device: torch.device
) -> AnyNetwork:
    """The network with these weights, in its fastest form, which can train no more."""
    network.eval().load(weights)
    if network.norms_follow_convolutions:
        fold_norms(network)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def on_arrays(network: Network) -> Run:
    """A ready network as a function from images to logits, which threads may share."""
    device = next(network.parameters()).device

    @torch.inference_mode()
    def run(images: np.ndarray) -> np.ndarray:
        with autocast(device):
            return network.logits(torch.from_numpy(images).to(device)).cpu().numpy()

    return Batching(run) if device.type in BATCHING_DEVICES else run


def as_runner(network: SegmentationNetwork) -> MaskRunner:
    return MaskRunner(on_arrays(network), network.outputs, network.stride)


def fold_norms(network: nn.Module) -> None:
    """Merge each batch norm into the convolution before it."""
    for module in list(network.modules()):
        for (name, conv), (following, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(module, following, nn.Identity())
