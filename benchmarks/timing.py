"""Each side runs in a process of its own, so that neither warms or weighs on the other."""

import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    score: str = ""  # shows that both sides did the same work equally well
    peak_mb: float = 0  # of the largest process


def isolated(side: str, *arguments: object) -> Timing:
    """Call `module.function` of this package. Only the new process imports it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_call, side, arguments).result()


def _call(side: str, arguments: tuple[object, ...]) -> Timing:
    module, function = side.split(".")
    timing = getattr(import_module(f"benchmarks.{module}"), function)(*arguments)
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return timing._replace(peak_mb=max(usage.ru_maxrss for usage in usages) / unit)


def timed[Result](work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    start = perf_counter()
    result = work(*arguments)
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return result, perf_counter() - start


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median of the repeats."""
    return median(timed(work)[1] for _ in range(repeats))


def python(*arguments: object, folder: Path | None = None) -> None:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
