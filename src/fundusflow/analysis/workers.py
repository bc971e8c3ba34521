"""Several photographs at once. A core for each does more than all cores on one after another."""

import math
import sys
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from operator import length_hint
from pathlib import Path
from typing import NamedTuple

import cv2
import psutil
from tqdm import tqdm

from fundusflow.analysis.sources import Source
from fundusflow.errors import FundusflowError, is_out_of_memory
from fundusflow.threads import library_threads

# A larger photograph takes the places of several workers.
WORKER_PIXELS, WORKER_BYTES = 16_000_000, 2**30
GPU_WORKER_BYTES = 2 * WORKER_BYTES  # an estimate, with room for cuDNN's workspace
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def in_parallel[Result](
    work: Callable[[Source], Result], sources: Iterable[Source]
) -> list[Result]:
    """The result of each photograph, in order. The libraries free the GIL for threads.

    Args:
        work: is called again for a photograph that ran out of memory, which then runs alone.
            From then on, half as many run at once.
        sources: are taken as workers come free, so a generator's arrays need not fit in memory.
    """
    cores, count = cv2.getNumThreads(), length_hint(sources) or None
    workers = max(1, min(cores, count or cores, _memory() // WORKER_BYTES, *_room_on_gpus()))
    running: dict[Future[Result], _Job] = {}
    results: dict[int, Result] = {}

    def finish_down_to(places: int) -> None:
        nonlocal workers
        starved: list[_Job] = []
        while sum(job.places for job in running.values()) > (0 if starved else places):
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                error = future.exception()
                if isinstance(error, Exception) and is_out_of_memory(error):
                    traceback.clear_frames(error.__traceback__)  # they hold its arrays
                    starved.append(job)
                else:
                    results[job.number] = future.result()
                progress.update()
        if starved:
            workers = max(1, workers // 2)
        for job in starved:
            results[job.number] = _alone(work, job.source)

    with (
        library_threads(cores // workers),
        tqdm(total=count, unit=" photographs", delay=1) as progress,
        ThreadPoolExecutor(workers) as pool,
    ):
        for number, source in enumerate(sources):
            places = min(workers, max(1, math.ceil(source.pixel_count() / WORKER_PIXELS)))
            finish_down_to(workers - places)
            running[pool.submit(work, source)] = _Job(number, source, places)
        finish_down_to(0)
    return [results[number] for number in range(len(results))]


class _Job(NamedTuple):
    number: int
    source: Source
    places: int


def _memory() -> int:
    """A container's limit may be far below the machine's, and passing it kills without a word."""
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    available = psutil.virtual_memory().available
    if limit == "max":
        return available
    return min(available, int(limit) - psutil.Process().memory_info().rss)


def _room_on_gpus() -> list[int]:
    """How many photographs fit on each GPU that holds a network."""
    if not (torch := sys.modules.get("torch")):
        return []
    if torch.backends.mps.is_available() and torch.mps.current_allocated_memory():
        return [1]  # threads may not share Apple's GPU
    if not torch.cuda.is_initialized():
        return []
    room = []
    for gpu in range(torch.cuda.device_count()):
        if used := torch.cuda.memory_allocated(gpu):
            free, _ = torch.cuda.mem_get_info(gpu)
            cached = torch.cuda.memory_reserved(gpu) - used
            room.append((free + cached) // GPU_WORKER_BYTES)
    return room


def _alone[Result](work: Callable[[Source], Result], source: Source) -> Result:
    try:
        return work(source)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise FundusflowError(
            f"Out of memory on {source.name}, even with no other photograph beside it. Finished "
            "work is kept. Free memory or ask for more, shrink that photograph, or on a GPU use "
            "--device cpu, and run the same command again."
        ) from None
