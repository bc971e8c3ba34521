"""What all segmentation networks have in common."""

import math

import torch
from torch import Tensor, nn

from fundusflow.imaging.normalise import RETINA_COLOUR

LESION_PRIOR_LOGIT = math.log(0.02)  # starting at the lesions' rarity saves learning it


class SegmentationNetwork(nn.Module):
    """Takes normalised uint8 images, batch x height x width x RGB, whose sides fit the stride."""

    stride: int
    outputs: tuple[str, ...]

    def probabilities(self, images: Tensor) -> Tensor:
        """Batch x outputs x height x width."""
        raise NotImplementedError


def contrast(images: Tensor, unit: float) -> Tensor:
    """The difference from an even retina, as a channels-last batch x RGB x height x width."""
    return ((images - torch.tensor(RETINA_COLOUR, device=images.device)) / unit).permute(0, 3, 1, 2)
