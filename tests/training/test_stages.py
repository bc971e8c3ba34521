import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from fundusflow.cli.main import main
from fundusflow.errors import FundusflowError
from fundusflow.evaluation.counts import confusion, dice
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.load import load_method
from fundusflow.inference.model_file import MODEL_FILE, read_weights
from fundusflow.training.job import run_job
from fundusflow.training.settings import PlayoutJob

CRF = {"iterations": 3, "appearance_pixels": 8, "appearance_colour": 8, "smoothness_pixels": 1}


def job(stage, sampling, **changes):
    model = {"view": {"diameter": 256}, "size": {"widths": (8, 16, 16), "global_kernel": 3}}
    settings = {
        "method": f"playout-{stage}",
        "trained_on": "phantoms",
        "seed": 0,
        "budget": "test",
        "synthetic": True,
        "stage": stage,
        "model": model | {"design": {}, "crf": CRF if stage == "crf" else None},
        "sampling": sampling,
        "batch": 4,
        "iterations": 5 if stage == "crf" else 50,
        "validation_patches": 16,
        "epochs": 4,
        "rate": 0.05 if stage == "crf" else 0.5,
        "decay_every": 3,
        "costs": {"bright": 1, "red": 1, "auxiliary": 0.05},
        "adadelta": {"rho": 0.95, "weight_decay": 5e-4},
    }
    return PlayoutJob(**settings | changes)


def train_command(job, selection, out, *start):
    command = [sys.executable, "-m", "fundusflow", "step", "train", "--device", "cpu", "--out", out]
    command += ["--job", job.model_dump_json(), "--selection", selection[0] / "selection.csv"]
    return [*command, "--root", selection[0], "--start", *start]


@pytest.fixture(scope="module")
def models(selection, sampling, tmp_path_factory):
    (root, samples), paths, start = selection, {}, None
    for stage in "likelihood", "kappa", "crf":
        folder = tmp_path_factory.mktemp(stage)
        run_job(job(stage, sampling), samples, root, start, folder, "cpu")
        paths[stage] = start = folder / MODEL_FILE
    return paths


@pytest.mark.parametrize("stage", ["kappa", "crf"])
@pytest.mark.parametrize("tta", [False, True])
def test_both_tasks_are_learned(stage, tta, models, selection):
    sample = next(s for s in selection[1] if s.split == "test" and s.grade == 3)
    photograph = Photograph.open(sample.image)
    masks = load_method(models[stage], "cpu", tta)(photograph).masks
    for label in "bright", "red":
        assert dice(confusion(masks[label], sample.truth(label, photograph.rgb.shape))) > 0.6


def test_the_last_stage_moves_only_decoders_and_crfs(models):
    before, after = read_weights(models["kappa"]), read_weights(models["crf"])
    moved = {name.split(".")[0] for name in before if not np.array_equal(before[name], after[name])}
    assert moved == {"decoders"}
    assert (after["crfs.0.kernel_weights"] != 1).all()
    assert "auxiliary" not in (models["crf"].parent / "curves.csv").read_text()


def test_the_rate_is_divided_by_ten(models):
    curves = pd.read_csv(models["kappa"].parent / "curves.csv")
    assert curves.query("metric == 'rate'")["value"].tolist() == pytest.approx(
        [0.5, 0.5, 0.5, 0.05]
    )


def test_a_killed_stage_resumes_to_the_same_model(models, selection, sampling, tmp_path):
    command = train_command(job("kappa", sampling), selection, tmp_path, models["likelihood"])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("epoch 2"))
        process.kill()
    assert not (tmp_path / MODEL_FILE).exists()
    assert "resuming from step 100" in subprocess.check_output(command, text=True)
    for name in MODEL_FILE, "curves.csv":
        assert (tmp_path / name).read_bytes() == (models["kappa"].parent / name).read_bytes()
    assert not (tmp_path / "last.ckpt").exists()


def test_two_processes_share_an_epoch(models, selection, sampling, tmp_path):
    shared = job("crf", sampling, processes=2, iterations=6, epochs=2)
    subprocess.run(
        train_command(shared, selection, tmp_path, models["kappa"]), check=True, timeout=300
    )
    curves = pd.read_csv(tmp_path / "curves.csv").query("metric == 'val_kappa'")
    assert curves["step"].tolist() == [3, 6]
    assert curves["value"].min() > 0.5
    assert (tmp_path / MODEL_FILE).exists()


def test_a_full_disk_is_named_and_the_training_kept(selection, sampling, tmp_path, capsys):
    command = list(
        map(str, train_command(job("kappa", sampling, iterations=1), selection, tmp_path))
    )
    (tmp_path / f".{os.getpid()}.{MODEL_FILE}").symlink_to("/dev/full")
    assert main(command[3:]) == 2
    assert "Free some disk space" in capsys.readouterr().err
    assert main(command[3:]) == 0
    assert "resuming from step 4" in capsys.readouterr().out


def test_running_out_of_memory_is_named(selection, sampling, tmp_path, capsys):
    model = {
        "view": {"diameter": 256},
        "size": {"widths": (8, 10**12), "global_kernel": 3},
        "design": {},
    }
    assert (
        main(
            list(map(str, train_command(job("kappa", sampling, model=model), selection, tmp_path)))[
                3:
            ]
        )
        == 2
    )
    assert "Out of memory. Finished work is kept" in capsys.readouterr().err


def test_changed_settings_never_resume(selection, sampling, tmp_path, capsys):
    root, samples = selection
    for seed in 0, 1:
        run_job(
            job("kappa", sampling, iterations=1, seed=seed), samples, root, None, tmp_path, "cpu"
        )
        (tmp_path / "last.ckpt").write_text("stale")
    assert "resuming" not in capsys.readouterr().out


def test_a_diverging_loss_is_named(selection, sampling, tmp_path):
    root, samples = selection
    with pytest.raises(FundusflowError, match="Lower this stage's rate"):
        run_job(
            job("likelihood", sampling, iterations=5, rate=1e30),
            samples,
            root,
            None,
            tmp_path,
            "cpu",
        )


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_the_full_budget_does_not_start_on_a_cpu_by_accident(selection, sampling, tmp_path):
    with pytest.raises(FundusflowError, match="budget=reduced"):
        run_job(
            job("kappa", sampling, budget="full"),
            selection[1],
            selection[0],
            None,
            tmp_path,
            "auto",
        )
