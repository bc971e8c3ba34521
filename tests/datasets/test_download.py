import hashlib
import zipfile
from dataclasses import replace

import pytest
from layouts import pack
from loopback import serve

from fundusflow.datasets.archives import unpack
from fundusflow.datasets.catalogue import ARCHIVES
from fundusflow.datasets.download import download
from fundusflow.errors import FundusflowError


@pytest.fixture(scope="module")
def content(public_data, tmp_path_factory):
    archive = tmp_path_factory.mktemp("host") / "training.zip"
    return pack(public_data / "drive" / "DRIVE" / "training", archive).read_bytes()


def fetch(address, folder, checksum=None, name="drive-training"):
    archive = replace(ARCHIVES[name][1], url=f"{address}/a.zip", checksum=checksum)
    download(archive, folder, pause_seconds=0)


def test_a_troubled_download_resumes_and_shows_progress(content, tmp_path, capsys):
    with serve({"/a.zip": content}, [503, "cut"]) as (address, ranges):
        fetch(address, tmp_path, f"sha256:{hashlib.sha256(content).hexdigest()}")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]
    assert ranges[:2] == [None, None]
    assert ranges[2].startswith("bytes=")
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda content: b"<!doctype html>Sign in", {}, "login"),
        (lambda content: content[:-100], {}, "cut short or corrupt"),
        (lambda content: content[:5000] + bytes(99) + content[5099:], {}, "corrupt"),
        (lambda content: content, {"checksum": "md5:00"}, "md5"),
        (lambda content: content, {"name": "diaretdb1"}, "not of this dataset"),
    ],
)
def test_a_bad_download_is_named_and_not_kept(spoil, options, cause, content, tmp_path):
    with (
        serve({"/a.zip": spoil(content)}) as (address, _),
        pytest.raises(FundusflowError, match=cause),
    ):
        fetch(address, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_missing_file_is_asked_for_once(tmp_path):
    with serve({}) as (address, ranges), pytest.raises(FundusflowError, match="404"):
        fetch(address, tmp_path)
    assert len(ranges) == 1


@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "C:/out.txt"])
def test_paths_that_escape_are_refused(name, tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "a.zip", "w") as zipped:
        zipped.writestr("fine.txt", "")
        zipped.writestr(name, "")
    with pytest.raises(FundusflowError, match="outside its folder"):
        unpack(archive)
    assert list(tmp_path.iterdir()) == [archive]
