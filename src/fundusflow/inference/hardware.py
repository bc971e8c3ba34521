"""The fastest path that this machine really has."""

import os
import re
import sys
from functools import cache

import torch

from fundusflow.errors import FundusflowError, is_out_of_memory
from fundusflow.inference.allocator import keep_freed_memory
from fundusflow.nvidia import CUDA_12_BUILD, local_gpus, needs_cuda_12


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA if torch can really compute there, and otherwise the CPU."""
    if name == "auto":
        name = _automatic()
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", name):
        raise FundusflowError(f"'{name}' is no device. Choose auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    if device.type == "cuda" and (problem := cuda_problem(device.index)):
        raise FundusflowError(f"{problem} Or use `--device cpu`; for a study, `device=cpu`.")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise FundusflowError("torch finds no Apple GPU, which mps needs. Choose the device cpu.")
    if device.type == "cpu":
        keep_freed_memory()
    return device


def cuda_problem(index: int | None = None) -> str | None:
    """Why torch cannot compute on this GPU, with the remedy.

    Only trying tells: torch counts a card whose driver is too old, and calls one available that it
    has no kernels for.
    """
    if index is None:
        index = int(os.environ.get("LOCAL_RANK", 0))  # under DDP, each process has its own
    seen = torch.cuda.device_count()
    if 0 < seen <= index:
        return f"There is no cuda:{index}, as torch sees {seen} GPU(s). Count them from 0."
    try:
        _convolve_on(torch.device("cuda", index))
    except (RuntimeError, AssertionError) as error:  # the latter from a build without CUDA
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return f"torch {torch.__version__} cannot compute on a GPU: {cause}. {_remedy(error)}"
    return None


def has_bfloat16(device: torch.device) -> bool:
    """True only for real instructions: emulated bfloat16 is slower than float32."""
    if device.type == "mps":
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


@cache
def _automatic() -> str:
    if not (torch.cuda.device_count() or local_gpus()):  # a build without CUDA counts none
        return "cpu"
    if problem := cuda_problem():
        print(f"{problem} Using the CPU meanwhile.", file=sys.stderr)
        return "cpu"
    return "cuda"


def _convolve_on(device: torch.device) -> None:
    ones = torch.ones(1, 1, 8, 8, device=device)
    torch.conv2d(ones, ones).item()


def _remedy(error: Exception) -> str:
    if is_out_of_memory(error) or "out of memory" in str(error):
        return (
            "Another program has filled it. End that, or name a free GPU in CUDA_VISIBLE_DEVICES."
        )
    if needs_cuda_12() and not str(torch.version.cuda).startswith("12."):
        return f"This GPU or its driver needs another build: `pip install {CUDA_12_BUILD}`."
    if not torch.version.cuda:
        return "Install a build of torch that has CUDA."
    return (
        "Check that nvidia-smi lists a GPU, and update its driver to version 580 or later. A card "
        f"older than the T4, such as a V100, also needs `pip install {CUDA_12_BUILD}`."
    )
