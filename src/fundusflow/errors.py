import errno
from pathlib import Path

OUT_OF_MEMORY = (
    "Finished work is kept. Free memory or ask for more, or use fewer cores, and run the same "
    "command again. For training, you can also lower `batch`, `patch` or the view's `diameter`."
)
FULL_DISK = "Finished work is kept. Free some disk space"
REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: FULL_DISK,
    errno.EDQUOT: FULL_DISK,
    errno.EACCES: "Get access to it, or use another folder,",
    errno.EROFS: "Use a folder that can be written to",
    errno.ELOOP: "A link points to itself. Remove it",
}
OPENCV_OUT_OF_MEMORY = -4


class FundusflowError(Exception):
    """A problem that the user can fix. The message names its cause and the remedy."""


class UnusablePhotograph(FundusflowError):
    """A file or array that cannot be analysed as a fundus photograph."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(f"{path}: {reason}" if path else reason)
        self.reason = reason


def listed(heading: str, problems: list[str], most: int = 50) -> str:
    more = [f"and {len(problems) - most} more"] if len(problems) > most else []
    return "\n  ".join([f"{heading}:", *problems[:most], *more])


def explain(error: Exception) -> str | None:
    """Cause and remedy, unless the error is a fault of fundusflow's own."""
    if isinstance(error, FundusflowError):
        return str(error)
    if is_out_of_memory(error):
        return f"Out of memory. {OUT_OF_MEMORY}"
    if isinstance(error, OSError):
        return f"{error}. {REMEDIES.get(error.errno, 'Mend that')} and run the same command again."
    return None


def is_out_of_memory(error: Exception) -> bool:
    """Told without importing torch or OpenCV, which raise errors of their own."""
    return (
        isinstance(error, MemoryError)
        or type(error).__name__ == "OutOfMemoryError"  # torch, on a GPU
        or getattr(error, "code", None) == OPENCV_OUT_OF_MEMORY
        # On a CPU, neither torch nor ONNX Runtime has a type for this.
        or any(sign in str(error) for sign in ("DefaultCPUAllocator", "std::bad_alloc"))
    )
