from pathlib import Path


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
