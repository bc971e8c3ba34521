"""Finding each photograph's mask in a folder, by its name."""

import re
from pathlib import Path

from fundusflow.datasets.folder import Folder
from fundusflow.errors import FundusflowError
from fundusflow.imaging.read import SUFFIXES


def pictures_in(folder: Path) -> list[Path]:
    files = Folder(folder.expanduser()).files.values()
    if not (pictures := [path for path in files if path.suffix.lower() in SUFFIXES]):
        raise FundusflowError(
            f"There are no pictures in {folder}. Correct that path in the config."
        )
    return pictures


def pair(photographs: list[Path], folder: Path) -> tuple[dict[Path, Path], list[Path], list[str]]:
    """Each photograph's mask, the masks of no photograph, and what is ambiguous.

    A mask has its photograph's name, with any extension, and may add words: `12_vessels.png`.
    """
    by_name: dict[str, list[Path]] = {}
    for path in photographs:
        by_name.setdefault(path.stem.casefold(), []).append(path)
    pairs: dict[Path, Path] = {}
    strays, problems = [], []
    for mask in pictures_in(folder):
        name = mask.stem.casefold()
        ends = [len(name), *(m.start() for m in re.finditer(r"[\W_][^\W\d_]", name))]
        owners = next((by_name[name[:n]] for n in sorted(ends)[::-1] if name[:n] in by_name), [])
        # Equal names in different folders go by their folder's name.
        if len(owners) > 1:
            owners = [path for path in owners if path.parent.name == mask.parent.name] or owners
        if not owners:
            strays.append(mask)
        elif len(owners) > 1:
            problems.append(f"{mask} fits both {owners[0]} and {owners[1]}; rename one")
        elif pairs.setdefault(owners[0], mask) != mask:
            problems.append(f"{mask} and {pairs[owners[0]]} both fit {owners[0]}; keep one")
    return pairs, strays, problems
