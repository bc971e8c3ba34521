import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import install, install_gpus

from fundusflow.nvidia import CUDA_12_BUILD, local_gpus, needs_cuda_12

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("visible", "found"),
    [(None, [0, 1]), ("1", [1]), ("1, 0", [1, 0]), ("", []), ("-1", []), ("1,7,0", [1])],
)
def test_gpus_come_from_the_driver_and_the_users_choice(visible, found, tmp_path, monkeypatch):
    uuids = install_gpus(tmp_path, monkeypatch)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local_gpus() == [uuids[n] for n in found]


def test_a_gpu_is_chosen_by_the_start_of_its_uuid(tmp_path, monkeypatch):
    uuids = install_gpus(tmp_path, monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", uuids[1][:12])
    assert local_gpus() == [uuids[1]]


def test_a_divided_card_counts_as_its_parts(tmp_path, monkeypatch):
    listing = """GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa)
  MIG 3g.20gb     Device  0: (UUID: MIG-bb)
  MIG 3g.20gb     Device  1: (UUID: MIG-cc)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-dd)"""
    install(tmp_path, monkeypatch, nvidia_smi=f"echo '{listing}'")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert local_gpus() == ["MIG-bb", "MIG-cc", "GPU-dd"]


def test_a_broken_driver_has_no_gpus(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, nvidia_smi="echo 'Failed to initialize NVML'; exit 18")
    assert (local_gpus(), needs_cuda_12()) == ([], False)


@pytest.mark.parametrize(
    ("driver", "levels", "needed"),
    [
        ("580.65.06", ["9.0"], False),
        ("580.65.06", ["7.5"], False),
        ("580.65.06", ["7.0"], True),  # V100
        ("580.65.06", ["8.6", "6.1"], True),
        ("535.104.05", ["8.0"], True),
        ("570.86", ["12.0"], False),  # only a newer driver helps
        ("515.65.01", ["8.0"], False),
    ],
)
def test_the_build_follows_driver_and_cards(driver, levels, needed, tmp_path, monkeypatch):
    install_gpus(tmp_path, monkeypatch, driver, levels)
    assert needs_cuda_12() == needed


@pytest.mark.parametrize(("level", "extra"), [("7.0", CUDA_12_BUILD.split()), ("9.0", [])])
def test_make_install_asks_pip_for_that_build(level, extra, tmp_path, monkeypatch):
    install_gpus(tmp_path, monkeypatch, levels=[level])
    # A Python whose pip only notes its arguments, and which has no library yet.
    python = f"""if [ "$2" = pip ]; then echo "$@" > asked; else {sys.executable} -S "$@"; fi"""
    (tmp_path / ".venv/bin").mkdir(parents=True)
    install(tmp_path / ".venv/bin", monkeypatch, python=python)
    for name in "Makefile", "pyproject.toml", "constraints.txt", ".python-version":
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "src").symlink_to(ROOT / "src")
    environment = {"PATH": os.environ["PATH"]}
    subprocess.run(["make", "install", "PYTHON=true"], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "asked").read_text().partition(".[dev]")[2].split() == extra
    pinned = {
        pin.split("==")[0] for pin in (tmp_path / ".venv/constraints.txt").read_text().split()
    }
    assert pinned & {"torch", "torchvision", "timm"} == {
        "timm",
        *([] if extra else ["torch", "torchvision"]),
    }
