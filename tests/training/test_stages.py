import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from fundusflow.cli.main import main
from fundusflow.datasets.manifest import write_manifest
from fundusflow.errors import FundusflowError
from fundusflow.evaluation.counts import confusion, dice
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.load import load_method
from fundusflow.inference.model_file import MODEL_FILE, read_weights
from fundusflow.training import prepared
from fundusflow.training.job import run_job
from fundusflow.training.settings import CompactJob, DcnnJob, Job, PatchJob, PlayoutJob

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


@pytest.fixture(params=["likelihood", "kappa", "crf", "compact", "dcnn"])
def any_training(request, models, selection, sampling, tmp_path):
    """A job of each kind, with its prepared data and the model that it starts from."""
    brief = job("kappa", sampling, iterations=8, epochs=6)
    if request.param == "compact":
        model = {"view": {"diameter": 256}, "outputs": ("ex", "vessels")}
        shared = brief.model_dump(include=set(PatchJob.model_fields)) | {"rate": 0.001}
        return CompactJob(**shared, model=model, pretrained=False), selection, None
    if request.param == "dcnn":
        prepared.prepare(selection[1], tmp_path, partial(prepared.for_diagnosis, side=96))
        write_manifest(tmp_path / "selection.csv", selection[1])
        shared = brief.model_dump(include=set(Job.model_fields)) | {"rate": 0.001, "epochs": 12}
        model = {"side": 96, "widths": (8, 8, 8, 8), "dense": 8}
        return DcnnJob(**shared, model=model), (tmp_path, selection[1]), None
    start = models.get({"kappa": "likelihood", "crf": "kappa"}.get(request.param))
    return job(request.param, sampling, iterations=8, epochs=6), selection, start


def test_killed_training_resumes_to_the_same_model(any_training, tmp_path, capsys):
    settings, data, start = any_training
    killed, unbroken = tmp_path / "killed", tmp_path / "unbroken"
    command = train_command(settings, data, killed, *filter(None, [start]))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("epoch 2"))
        process.kill()
    assert not (killed / MODEL_FILE).exists()
    for folder in killed, unbroken:
        run_job(settings, data[1], data[0], start, folder, "cpu")
    assert capsys.readouterr().out.count("resuming from step") == 1
    for name in MODEL_FILE, "curves.csv":
        assert (killed / name).read_bytes() == (unbroken / name).read_bytes()
    assert not (killed / "last.ckpt").exists()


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
