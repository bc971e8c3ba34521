"""Several photographs at once. A core for each does more than all cores on one after another."""

import math
import sys
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import cv2
import psutil

from fundusflow.errors import UnusablePhotograph
from fundusflow.imaging.read import photograph_shape

# A larger photograph takes the places of several workers.
WORKER_PIXELS, WORKER_BYTES = 16_000_000, 2**30

Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Path], Result], paths: list[Path]
) -> Generator[tuple[Path, Result]]:
    """Each photograph with its result, as it finishes. The libraries free the GIL for threads."""
    cores = cv2.getNumThreads()
    workers = max(1, min(cores, len(paths), psutil.virtual_memory().available // WORKER_BYTES))
    running: dict[Future[tuple[Path, Result]], int] = {}

    def finish_down_to(places: int) -> Iterator[tuple[Path, Result]]:
        while sum(running.values()) > places:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                del running[future]
                yield future.result()

    with _library_threads(cores // workers), ThreadPoolExecutor(workers) as pool:
        for path in paths:
            places = min(workers, _places(path))
            yield from finish_down_to(workers - places)
            running[pool.submit(lambda path: (path, work(path)), path)] = places
        yield from finish_down_to(0)


def _places(path: Path) -> int:
    try:
        return math.ceil(math.prod(photograph_shape(path)) / WORKER_PIXELS)
    except UnusablePhotograph:
        return 1  # its worker says why


@contextmanager
def _library_threads(count: int) -> Iterator[None]:
    setters = [(cv2.setNumThreads, cv2.getNumThreads())]
    if torch := sys.modules.get("torch"):  # the classical methods never import it
        setters.append((torch.set_num_threads, torch.get_num_threads()))
    try:
        for set_threads, before in setters:
            set_threads(min(count, before))
        yield
    finally:
        for set_threads, before in setters:
            set_threads(before)
