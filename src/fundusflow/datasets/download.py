"""Fetching one archive, with progress, resumed retries and verification."""

import sys
import time
from pathlib import Path

import requests
from tqdm import tqdm

from fundusflow.datasets import archives
from fundusflow.datasets.declaration import Archive
from fundusflow.datasets.folder import match
from fundusflow.errors import FundusflowError
from fundusflow.files import file_digest

ATTEMPTS = 4
TIMEOUT_SECONDS = 30
PASSING_TROUBLE = (408, 429, 500, 502, 503, 504)


def download(archive: Archive, folder: Path, pause_seconds: float = 2) -> None:
    """Put the archive in `folder`, where it appears only once it has passed every check."""
    assert archive.url
    target = folder / archive.file_name
    if target.exists():
        raise FundusflowError(f"{target} is there, but lacks the dataset's files. Move it away")
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{archive.file_name}.part"
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _receive(archive.url, partial, archive.file_name)
            _check(partial, archive)
            partial.rename(target)
            return
        except requests.RequestException as error:
            status = None if error.response is None else error.response.status_code
            cause = f"HTTP {status}" if status else type(error).__name__
            problem = f"{archive.url} failed ({cause})"
            if status and status not in PASSING_TROUBLE:
                break
        except FundusflowError as error:
            partial.unlink()
            problem = str(error).replace(str(partial), f"What {archive.url} sent").rstrip(".")
        if attempt < ATTEMPTS:
            print(f"{problem}. Trying again.", file=sys.stderr)
            time.sleep(pause_seconds * attempt)
    raise FundusflowError(problem)


def _receive(url: str, partial: Path, name: str) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code == requests.codes.range_not_satisfiable:
            return  # nothing is left to fetch
        response.raise_for_status()
        start = have if response.status_code == requests.codes.partial_content else 0
        length = response.headers.get("Content-Length")
        total = start + int(length) if length else None
        progress = tqdm(desc=name, initial=start, total=total, unit="B", unit_scale=True)
        with partial.open("ab" if start else "wb") as file, progress:
            for chunk in response.iter_content(2**16):
                progress.update(file.write(chunk))


def _check(path: Path, archive: Archive) -> None:
    archives.verify(path)
    if archive.checksum:
        algorithm, expected = archive.checksum.lower().split(":")
        if (found := file_digest(path, algorithm)) != expected:
            raise FundusflowError(f"{path} has the {algorithm} {found}, not {expected}")
    if not any(match(archive.contents, name) for name in archives.members(path)):
        raise FundusflowError(f"{path} is a zip archive, but not of this dataset")
