import os

import pytest

from fundusflow.study.gpus import POOL, claim_gpus, local_gpus


@pytest.mark.parametrize(
    ("visible", "found"), [(None, ["0", "1"]), ("1", ["1"]), ("", []), ("-1", [])]
)
def test_gpus_come_from_the_driver_and_the_users_choice(visible, found, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A (UUID: x)\nGPU 1: A (UUID: y)'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path)})
    if visible is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = visible
    assert local_gpus() == found


def test_jobs_side_by_side_get_different_gpus(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})

    def claim(count):
        os.environ[POOL] = "0,1,5"
        return claim_gpus(count, tmp_path)

    with claim(1):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "0"
        with claim(2):
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "1,5"
        with claim(1):
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "1"
