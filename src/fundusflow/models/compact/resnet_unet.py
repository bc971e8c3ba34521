"""A light U-Net on the first three stages of an ImageNet ResNet-18."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from fundusflow.inference.network import LESION_PRIOR_LOGIT
from fundusflow.models.blocks import Block, conv_norm

ENCODER_WIDTHS = (64, 64, 128, 256)
DECODER_WIDTHS = (32, 64, 128, 256)


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return y.add_(self.downsample(x)).relu_()


class ResNetTrunk(nn.Module):
    """timm's ResNet-18, whose weights it takes. Importing timm would slow `analyze`'s start."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(BasicBlock(inputs, outputs), BasicBlock(outputs, outputs))
            for inputs, outputs in pairwise(ENCODER_WIDTHS)
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        """Features at a half, a quarter, an eighth and a sixteenth of the size."""
        half = self.bn1(self.conv1(x)).relu_()
        quarter = self.layer1(F.max_pool2d(half, 3, 2, 1))
        eighth = self.layer2(quarter)
        return [half, quarter, eighth, self.layer3(eighth)]


class ResNetUnet(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.encoder = ResNetTrunk()
        # Two dilated convolutions let a pixel see the far side of a disc or a large haemorrhage.
        top = DECODER_WIDTHS[-1]
        self.context = nn.Sequential(
            *(conv_norm(top, top // 2, dilation=2), nn.ReLU(inplace=True)),
            *(conv_norm(top // 2, top, dilation=4), nn.ReLU(inplace=True)),
        )
        steps = list(zip(pairwise(DECODER_WIDTHS), ENCODER_WIDTHS, strict=False))
        self.ups = nn.ModuleList(nn.Conv2d(low, high, 1) for (high, low), _ in steps)
        self.rise = nn.Upsample(scale_factor=2)
        self.skips = nn.ModuleList(nn.Conv2d(skip, high, 1) for (high, _), skip in steps)
        self.blocks = nn.ModuleList(Block(high, high) for (high, _), _ in steps)
        # Each position at half size predicts its own four pixels, so no layer runs at full size.
        self.classify = nn.Conv2d(DECODER_WIDTHS[0], 4 * outputs, 3, padding=1)
        nn.init.constant_(self.classify.get_parameter("bias"), LESION_PRIOR_LOGIT)

    def forward(self, x: Tensor) -> Tensor:
        *levels, x = self.encoder(x)
        x = x + self.context(x)
        for level in reversed(range(len(levels))):
            risen = self.rise(self.ups[level](x))
            x = self.blocks[level](self.skips[level](levels[level]).add_(risen))
        return F.pixel_shuffle(self.classify(x).contiguous(), 2)
