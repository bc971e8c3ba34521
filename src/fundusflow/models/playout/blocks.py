"""Two of Playout's changes to the encoder, and the decoders' way up."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class MixedPooling(nn.Module):
    """`a * max + (1 - a) * average`, with one trainable `a` in [0, 1] for each channel."""

    def __init__(self, channels: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.share_logit = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        share = self.share_logit.sigmoid().to(x.dtype)
        return torch.lerp(F.avg_pool2d(x, self.factor), F.max_pool2d(x, self.factor), share)


class GlobalConvolution(nn.Module):
    """Peng et al. (2017): a k x k view from two pairs of one-dimensional convolutions."""

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()

        def line(shape: tuple[int, int]) -> nn.Conv2d:
            # Zeros would fill much of so wide a view in a patch, and little of it in a photograph.
            return nn.Conv2d(
                channels, channels, shape, padding="same", padding_mode="replicate", bias=False
            )

        self.down_across = nn.Sequential(line((kernel, 1)), line((1, kernel)))
        self.across_down = nn.Sequential(line((1, kernel)), line((kernel, 1)))
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.down_across(x) + self.across_down(x)).relu_()


class UpConvolution(nn.ConvTranspose2d):
    """Doubles the size. Torch's own way to the same result is four times as slow to train."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 2, stride=2)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        batch, inputs, height, width = x.shape
        # One 1x1 convolution gives each position its four pixels, which are then laid out.
        kernel = self.weight.permute(2, 3, 1, 0).reshape(-1, inputs, 1, 1)
        fours = F.conv2d(x, kernel, self.get_parameter("bias").repeat(4)).permute(0, 2, 3, 1)
        rows = fours.reshape(batch, height, width, 2, -1).transpose(2, 3)
        return rows.reshape(batch, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)
