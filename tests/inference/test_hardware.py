import pytest
import torch
from stand_ins import install_gpus

from fundusflow.errors import FundusflowError
from fundusflow.inference import hardware

# As torch words them.
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nFor debugging"
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020)."


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """Cards that torch counts whether or not it can use them. Returns the devices it tried."""

    def install(driver, level, error=None):
        tried = []

        def convolve_on(device):
            tried.append(str(device))
            if error:
                raise RuntimeError(error)

        install_gpus(tmp_path, monkeypatch, driver, [level, level])
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
        monkeypatch.setattr(hardware, "_convolve_on", convolve_on)
        return tried

    hardware._automatic.cache_clear()
    yield install
    hardware._automatic.cache_clear()


@pytest.mark.parametrize(
    ("driver", "level", "error", "remedy"),
    [
        ("580.65.06", "7.0", NO_KERNEL, "pip install torch=="),
        ("535.104.05", "8.0", OLD_DRIVER, "pip install torch=="),
        ("570.86", "12.0", OLD_DRIVER, "update its driver"),
        ("470.82.01", "7.0", OLD_DRIVER, "V100, also needs `pip install torch=="),
        ("580.65.06", "9.0", "CUDA error: out of memory", "Another program"),
    ],
)
def test_an_unusable_gpu_is_explained(driver, level, error, remedy, cards, capsys):
    cards(driver, level, error)
    with pytest.raises(FundusflowError, match=remedy):
        hardware.choose_device("cuda")
    assert [hardware.choose_device("auto").type for _ in range(2)] == ["cpu", "cpu"]
    assert capsys.readouterr().err.count(remedy) == 1


def test_a_gpu_that_a_build_without_cuda_leaves_idle_is_mentioned(cards, monkeypatch, capsys):
    cards("580.65.06", "9.0", "Torch not compiled with CUDA enabled")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert hardware.choose_device("auto").type == "cpu"
    assert "a build of torch that has CUDA" in capsys.readouterr().err


def test_each_process_tries_only_its_own_gpu(cards, monkeypatch):
    tried = cards("580.65.06", "9.0")
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert hardware.choose_device("auto").type == "cuda"
    assert set(tried) == {"cuda:1"}
    with pytest.raises(FundusflowError, match="no cuda:2"):
        hardware.choose_device("cuda:2")


def test_the_trial_itself_runs():
    hardware._convolve_on(torch.device("cpu"))


def test_apples_gpu_is_taken_where_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert not hardware.has_bfloat16(hardware.choose_device("mps"))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(FundusflowError, match="no Apple GPU"):
        hardware.choose_device("mps")
