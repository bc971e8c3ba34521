import errno
import re
from pathlib import Path

OUT_OF_MEMORY = (
    "Finished work is kept. Free memory or ask for more, or lower `batch`, `patch` or the view's "
    "`diameter` in the config, and run the same command again."
)
FULL_DISK = "Finished work is kept. Free some disk space"
REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: FULL_DISK,
    errno.EDQUOT: FULL_DISK,
    errno.EACCES: "Get access to it, or use another folder,",
    errno.EROFS: "Use a folder that can be written to",
}


class FundusflowError(Exception):
    """A problem that the user can fix. The message names its cause and the remedy."""


class UnusablePhotograph(FundusflowError):
    """A file or array that cannot be analysed as a fundus photograph."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(f"{path}: {reason}" if path else reason)
        self.reason = reason


def listed(heading: str, problems: list[str], most: int = 50) -> str:
    more = [f"and {len(problems) - most} more"] * (len(problems) > most)
    return "\n  ".join([f"{heading}:", *problems[:most], *more])


def explain(error: Exception) -> str | None:
    """Cause and remedy, unless the error is a fault of fundusflow's own."""
    if isinstance(error, FundusflowError):
        return str(error)
    # torch and OpenCV raise errors of their own.
    allocation = re.search("out of memory|can't allocate memory|Insufficient memory", str(error))
    if isinstance(error, MemoryError) or allocation:
        return f"Out of memory. {OUT_OF_MEMORY}"
    if isinstance(error, OSError):
        # NumPy reports a full disk as a short write, without its number.
        number = (
            errno.ENOSPC if re.search(r"requested and \d+ written", str(error)) else error.errno
        )
        return f"{error}. {REMEDIES.get(number, 'Mend that')} and run the same command again."
    return None
