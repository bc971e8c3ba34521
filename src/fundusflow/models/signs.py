"""A small classifier of whole photographs, which needs no timm."""

import torch
from torch import Tensor, nn

from fundusflow.inference.network import Network, contrast
from fundusflow.models.blocks import conv_norm
from fundusflow.models.compact.resnet_unet import ENCODER_WIDTHS, ResNetTrunk

SIGNS = 96
STRIDE = 16  # pixels from one place to the next
STRONGEST = 4  # places


class SignNetwork(Network):
    """Looks for signs at every place, and answers from their mean and from their strongest.

    A mean alone would lose a single lesion. It gives logits, batch x outputs.
    """

    norms_follow_convolutions = True
    exact_convolutions = 5  # rounding these moves a logit by 0.5, and rounding the rest by 0.05

    def __init__(self, outputs: tuple[str, ...], contrast_unit: float) -> None:
        super().__init__()
        self.outputs, self.contrast_unit = outputs, contrast_unit
        self.encoder = ResNetTrunk()
        self.signs = conv_norm(ENCODER_WIDTHS[-1], SIGNS, 1)
        self.classify = nn.Linear(2 * SIGNS, len(outputs))
        # The first layers come trained, and would take half the time of each step.
        for layer in self.encoder.conv1, self.encoder.bn1, self.encoder.layer1:
            layer.requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        return self.answer(self.find_signs(images))

    def find_signs(self, images: Tensor) -> Tensor:
        return self.signs(self.encoder(contrast(images, self.contrast_unit))[-1]).relu()

    def answer(self, signs: Tensor) -> Tensor:
        signs = signs.flatten(2).float()
        pooled = signs.topk(STRONGEST).values.mean(dim=2), signs.mean(dim=2)
        return self.classify(torch.cat(pooled, dim=1)).float()
