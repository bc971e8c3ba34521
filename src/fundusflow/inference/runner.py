"""Running a network on arrays. A CPU takes its 8-bit export, and then never imports torch."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fundusflow.inference.allocator import keep_freed_memory
from fundusflow.inference.int8 import INT8, Int8Network
from fundusflow.inference.model_file import Weights

if TYPE_CHECKING:
    from fundusflow.inference.network import Network

GPU_DRIVERS = Path("/dev/nvidiactl"), Path("/dev/kfd"), Path("/dev/dxg")  # NVIDIA, AMD, WSL

# From uint8 images, batch x height x width x channels, to float32 logits.
Run = Callable[[np.ndarray], np.ndarray]


class MaskRunner(NamedTuple):
    run: Run  # gives batch x outputs x height x width
    outputs: tuple[str, ...]
    stride: int  # the sides of its images are multiples of this


def load_network(build: Callable[[], "Network"], weights: Weights, device: str) -> Run:
    """The quickest way to run these weights there. `build` is called only if that is torch."""
    if INT8 in weights and _is_cpu(device):
        keep_freed_memory()
        return Int8Network(weights[INT8])

    from fundusflow.inference.hardware import choose_device
    from fundusflow.inference.network import on_arrays, ready

    own = {name: array for name, array in weights.items() if name != INT8}
    return on_arrays(ready(build(), own, choose_device(device)))


def _is_cpu(device: str) -> bool:
    if device != "auto":
        return device == "cpu"
    if not ("torch" in sys.modules or _may_have_gpu()):
        return True

    from fundusflow.inference.hardware import choose_device

    return choose_device(device).type == "cpu"


def _may_have_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) or any(map(Path.exists, GPU_DRIVERS))
