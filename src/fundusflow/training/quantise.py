"""Exporting a trained network in 8-bit integers, for CPUs."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from fundusflow.inference.int8 import INPUT, INT8, Int8Network, packed_graph
from fundusflow.inference.model_file import Weights
from fundusflow.inference.network import Network, SegmentationNetwork, ready
from fundusflow.training.export_layers import swap_layers

MOST_IMAGES, MASK_PIXELS = 256, 2_500_000  # to calibrate on
PERCENTILE = 99.9995  # of a layer's values set its range
IN_INTEGERS = ["Conv", "Add", "Relu", "MaxPool"]
IN_A_DECODER = ["Transpose", "Reshape", "Concat", "DepthToSpace"]  # these only move integers
MOST_DEVIATION = 0.1  # in probability, of all but one output in a thousand


def with_int8(network: Network, weights: Weights, images: Iterable[np.ndarray]) -> Weights:
    """The weights and their export, unless that strays from torch's results.

    Args:
        network: a new one, which is used up.
        images: typical ones of one shape, which set the range of each layer's integers.
    """
    # Kernels that stay in floating point compress better at half precision.
    logits = _Logits(ready(network, weights, torch.device("cpu")).half().float()).eval()
    # Masks gain precision from cutting off each layer's outliers, at the price of memory. But a
    # classifier answers from its strongest signs, which are those outliers.
    draws_masks, ranges = isinstance(network, SegmentationNetwork), quantization.CalibrationMethod
    chosen = _up_to(MASK_PIXELS, images) if draws_masks else islice(images, MOST_IMAGES)
    batches = [image[None] for image in chosen]
    if draws_masks:
        swap_layers(logits)
    with TemporaryDirectory() as folder, _quietly():
        plain, rounded = Path(folder, "plain.onnx"), Path(folder, "rounded.onnx")
        # The newer exporter takes twenty times as long, and writes the source's paths in the graph.
        torch.onnx.export(
            logits,
            (torch.from_numpy(batches[0]),),
            plain,
            input_names=[INPUT],
            dynamic_axes={INPUT: {0: "batch", 1: "height", 2: "width"}},
            opset_version=18,
            dynamo=False,
        )
        quantization.quantize_static(
            plain,
            rounded,
            _Calibration(batches),
            op_types_to_quantize=IN_INTEGERS + (IN_A_DECODER if draws_masks else []),
            nodes_to_exclude=_first_nodes(plain, network.exact_convolutions),
            per_channel=True,
            reduce_range=True,  # sums of 8-bit products overflow on CPUs without VNNI
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=ranges.Percentile if draws_masks else ranges.MinMax,
            extra_options={"CalibPercentile": PERCENTILE},
        )
        packed = packed_graph(rounded.read_bytes())
    if (deviation := _deviation(logits, Int8Network(packed), batches)) > MOST_DEVIATION:
        print(f"In 8 bits its probabilities move by {deviation:.2f}, so CPUs will run it in torch.")
        return weights
    return weights | {INT8: packed}


class _Logits(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network.logits(images)


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, batches: list[np.ndarray]) -> None:
        self.inputs = ({INPUT: batch} for batch in batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def _first_nodes(graph: Path, convolutions: int) -> list[str]:
    """All before the convolution that follows so many."""
    nodes = onnx.load(graph).graph.node
    places = [place for place, node in enumerate(nodes) if node.op_type == "Conv"]
    return [node.name for node in nodes[: places[convolutions]]]


def _up_to(pixels: int, images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for image in images:
        yield image
        if (pixels := pixels - image[..., 0].size) <= 0:
            return


@torch.inference_mode()
def _deviation(plain: nn.Module, rounded: Int8Network, batches: list[np.ndarray]) -> float:
    gaps = [
        (plain(torch.from_numpy(batch)).sigmoid() - torch.from_numpy(rounded(batch)).sigmoid())
        for batch in batches
    ]
    return float(np.quantile(torch.cat(gaps).abs(), 0.999))


@contextmanager
def _quietly() -> Iterator[None]:
    """Both libraries give advice that does not apply, one of them through the root logger."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
