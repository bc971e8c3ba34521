"""The multitask network of Playout, Duval and Cheriet (2018), and the U-Nets it is compared to."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fundusflow.inference.network import LESION_PRIOR_LOGIT, SegmentationNetwork, contrast
from fundusflow.models.blocks import Block
from fundusflow.models.playout.blocks import GlobalConvolution, MixedPooling, UpConvolution
from fundusflow.models.playout.crf import DenseCrf, Kernels
from fundusflow.models.playout.settings import Design, PlayoutModel, Size

CONTRAST_UNIT = 16  # grey levels: about a faint lesion


class Output(NamedTuple):
    logits: list[Tensor]  # one softmax for each decoder: batch x classes x height x width
    lesion_logit: Tensor | None  # does the patch hold a lesion?


class Encoder(nn.Module):
    def __init__(self, size: Size, design: Design) -> None:
        super().__init__()
        widths = size.widths

        def pooling(source: int, level: int) -> nn.Module:
            factor = 2 ** (level - source)
            mixed = design.mixed_pooling
            return MixedPooling(widths[source], factor) if mixed else nn.MaxPool2d(factor)

        self.blocks = nn.ModuleList([Block(3, widths[0], design.residual_blocks)])
        self.poolings = nn.ModuleList()
        for level in range(1, len(widths)):
            sources = range(level) if design.dense_pooling else [level - 1]
            self.poolings.append(nn.ModuleDict({str(s): pooling(s, level) for s in sources}))
            inputs = sum(widths[source] for source in sources)
            self.blocks.append(Block(inputs, widths[level], design.residual_blocks))
        self.context = (
            GlobalConvolution(widths[-1], size.global_kernel)
            if design.global_convolution
            else nn.Identity()
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        levels = [self.blocks[0](x)]
        for block, poolings in zip(self.blocks[1:], self.poolings, strict=True):
            pooled = [pool(levels[int(source)]) for source, pool in poolings.named_children()]
            levels.append(block(torch.cat(pooled, dim=1)))
        return [*levels[:-1], self.context(levels[-1])]


class Decoder(nn.Module):
    def __init__(self, widths: tuple[int, ...], classes: int) -> None:
        super().__init__()
        rising = list(zip(widths[:0:-1], widths[-2::-1], strict=True))
        self.ups = nn.ModuleList(UpConvolution(low, high) for low, high in rising)
        self.blocks = nn.ModuleList(Block(2 * high, high) for _, high in rising)
        self.classify = nn.Conv2d(widths[0], classes, 1)
        self.classify.bias = nn.Parameter(
            torch.tensor([0.0] + [LESION_PRIOR_LOGIT] * (classes - 1))
        )

    def forward(self, levels: list[Tensor]) -> Tensor:
        x = levels[-1]
        for up, block, skip in zip(self.ups, self.blocks, levels[-2::-1], strict=True):
            x = block(torch.cat([up(x), skip], dim=1))
        return self.classify(x).float().contiguous()


class MultitaskNetwork(SegmentationNetwork):
    norms_follow_convolutions = True

    def __init__(self, model: PlayoutModel) -> None:
        super().__init__()
        self.model, self.outputs, self.stride = model, model.outputs, model.size.stride
        widths = model.size.widths
        classes = [1 + len(labels) for labels in model.decoders]
        self.encoder = Encoder(model.size, model.design)
        self.decoders = nn.ModuleList(Decoder(widths, n) for n in classes)
        self.auxiliary = nn.Linear(widths[-1], 1) if model.design.auxiliary_head else None
        self.crfs = nn.ModuleList(DenseCrf(n, model.crf.iterations) for n in classes if model.crf)

    def forward(self, images: Tensor) -> Output:
        levels = self.encoder(contrast(images, CONTRAST_UNIT))
        logits = [decoder(levels) for decoder in self.decoders]
        if self.model.crf:
            with torch.autocast(images.device.type, enabled=False):
                kernels = Kernels(images, self.model.crf)
                logits = [crf(unary, kernels) for crf, unary in zip(self.crfs, logits, strict=True)]
        if self.auxiliary is None:
            return Output(logits, None)
        return Output(logits, self.auxiliary(levels[-1].amax(dim=(2, 3))).float()[:, 0])

    def logits(self, images: Tensor) -> Tensor:
        """Each class against all others of its softmax, which gives the same probability."""
        planes = []
        for softmax in self(images).logits:
            for index in range(1, softmax.shape[1]):
                others = torch.cat([softmax[:, :index], softmax[:, index + 1 :]], dim=1)
                planes.append(softmax[:, index] - others.logsumexp(dim=1))
        return torch.stack(planes, dim=1)
