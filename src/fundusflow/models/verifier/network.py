"""It sees only a mark and its surroundings, so it trains on far more of them than a U-Net can."""

from itertools import pairwise

from torch import Tensor, nn

from fundusflow.inference.network import Network
from fundusflow.models.blocks import conv_norm
from fundusflow.models.verifier.part import SIDE, ZOOMS

WIDTHS = (3 * len(ZOOMS), 16, 32, 32, 64, 64, 96)
CONTRAST_UNIT = 12  # grey levels


class VerifierNetwork(Network):
    """Takes a batch of `close_ups`, and gives the logit that each shows a lesion: batch x 1."""

    outputs = ("lesion",)
    norms_follow_convolutions = True
    exact_convolutions = 3

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for depth, (inputs, outputs) in enumerate(pairwise(WIDTHS)):
            layers += conv_norm(inputs, outputs, stride=1 + depth % 2), nn.ReLU(inplace=True)
        self.encoder = nn.Sequential(*layers)
        self.classify = nn.Linear(WIDTHS[-1] * (SIDE // 8) ** 2, 1)

    def forward(self, images: Tensor) -> Tensor:
        detail = (images - images.float().mean(dim=(1, 2), keepdim=True)) / CONTRAST_UNIT
        # A bright exudate has a hundred times the contrast of a faint microaneurysm. This is asinh,
        # which torch cannot export.
        compressed = (detail + (detail * detail + 1).sqrt()).log().permute(0, 3, 1, 2)
        return self.classify(self.encoder(compressed).flatten(1)).float()
