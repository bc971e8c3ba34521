"""This machine's GPUs, and giving each local job its own. Nothing here imports torch."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

# Snakemake only counts GPUs. For the jobs that it runs itself, this names those to choose from.
POOL = "FUNDUSFLOW_GPU_POOL"


def local_gpus() -> list[str]:
    if not (smi := shutil.which("nvidia-smi")):
        return []
    listing = subprocess.run([smi, "-L"], capture_output=True, text=True).stdout
    present = re.findall(r"^GPU (\d+):", listing, re.MULTILINE)
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is None or not present:
        return present
    return [name for name in allowed.split(",") if name and not name.startswith("-")]


@contextmanager
def claim_gpus(count: int, locks: Path = Path(".snakemake", "gpus")) -> Iterator[None]:
    """Show this process `count` GPUs that no other job holds. A killed job frees its own."""
    pool = [name for name in os.environ.pop(POOL, "").split(",") if name]
    if not (count := min(count, len(pool))):
        yield
        return
    while True:
        with ExitStack() as held:
            mine = list(islice((name for name in pool if _take(locks / name, held)), count))
            if len(mine) == count:
                os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(mine)
                yield
                return
        time.sleep(1)


def _take(lock: Path, held: ExitStack) -> bool:
    try:
        held.enter_context(FileLock(lock, timeout=0))
    except Timeout:
        return False
    return True
