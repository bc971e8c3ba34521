from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def conv_norm(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
    )


def fold_norms(network: nn.Module) -> None:
    """Merge each batch norm into the convolution before it, in a network that trains no more."""
    for module in list(network.modules()):
        for (name, conv), (following, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(module, following, nn.Identity())


class Block(nn.Module):
    """A U-Net's pair of 3x3 convolutions, with a shortcut around them if it is residual."""

    def __init__(self, inputs: int, outputs: int, residual: bool = False) -> None:
        super().__init__()
        self.first = conv_norm(inputs, outputs)
        self.second = conv_norm(outputs, outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, bias=False) if residual else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x).relu_())
        return (y if self.shortcut is None else y + self.shortcut(x)).relu_()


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
