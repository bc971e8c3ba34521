"""Zip archives: what they hold, and unpacking them safely."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from fundusflow.datasets.folder import is_clutter
from fundusflow.errors import FundusflowError

UNPACKED = ".unpacked"  # NAME.zip is unpacked into NAME.unpacked, beside it
MAX_UNPACKED_BYTES = 50 * 2**30


@contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(archive) as opened:
            yield opened
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        with archive.open("rb") as file:
            is_page = file.read(200).lstrip().startswith(b"<")
        cause = "a web page, perhaps a login" if is_page else f"cut short or corrupt ({error})"
        raise FundusflowError(
            f"{archive} is no whole zip archive: it is {cause}. Fetch it again in a browser."
        ) from error


def members(archive: Path) -> dict[str, zipfile.ZipInfo]:
    """The archive's files, by their paths with forward slashes, without clutter."""
    with _opened(archive) as opened:
        entries = opened.infolist()
    files = {}
    for entry in entries:
        path = PureWindowsPath(entry.filename)  # reads both kinds of separator
        if ".." in path.parts or path.drive:
            raise FundusflowError(
                f"{archive} holds {entry.filename}, which would land outside its folder. "
                "Do not unpack it: fetch the dataset from its publisher."
            )
        # Dropbox's archives have entries that start with a slash.
        parts = path.parts[bool(path.root) :]
        if not entry.filename.endswith(("/", "\\")) and not any(map(is_clutter, parts)):
            files["/".join(parts)] = entry
    return files


def verify(archive: Path) -> None:
    with _opened(archive) as opened:
        if damaged := opened.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum")


def unpack(archive: Path) -> None:
    """Unpack beside the archive. The folder appears only when it is whole."""
    files = members(archive)
    if sum(entry.file_size for entry in files.values()) > MAX_UNPACKED_BYTES:
        raise FundusflowError(
            f"{archive} would unpack to over {MAX_UNPACKED_BYTES >> 30} GiB, more than any "
            "supported dataset. Move it out of the data directory."
        )
    target = archive.with_suffix(UNPACKED)
    with _opened(archive) as opened, tempfile.TemporaryDirectory("", ".", archive.parent) as work:
        for name, entry in files.items():
            path = Path(work, "new", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with opened.open(entry) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        if target.exists():
            target.rename(Path(work, "old"))
        Path(work, "new").rename(target)
