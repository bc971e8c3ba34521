"""Each family trains, resumes and finds on the device what it finds on the CPU."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import jobs
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from fundusflow import analyze_many
from fundusflow.cli.main import main
from fundusflow.datasets.fingerprints import with_fingerprints
from fundusflow.datasets.manifest import write_manifest
from fundusflow.datasets.synthetic import PhantomSet, write_phantoms
from fundusflow.evaluation.counts import confusion, dice
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference import network
from fundusflow.inference.int8 import INT8
from fundusflow.inference.method import Options
from fundusflow.inference.model_file import read_card, read_weights
from fundusflow.inference.shipped import SHIPPED
from fundusflow.models import family_of, load_method
from fundusflow.models.compact.resnet_unet import ResNetTrunk
from fundusflow.models.grader.settings import GraderJob
from fundusflow.models.overview.settings import OverviewJob
from fundusflow.models.quality.settings import QualityJob
from fundusflow.models.verifier.settings import VerifierJob
from fundusflow.runs import CURVES_FILE, MODEL_FILE
from fundusflow.targets import LESIONS
from fundusflow.training.checkpoints import Progress

JOBS = {
    "likelihood": jobs.playout("likelihood"),
    "kappa": jobs.playout("kappa"),
    "crf": jobs.playout("crf"),
    "compact": jobs.compact(model={"outputs": LESIONS}, epochs=2),
    "muon": jobs.compact(model={"outputs": LESIONS}, epochs=2, optimiser="muon"),
    "dcnn": jobs.dcnn(),
    "classifier": jobs.classifier(),
}
SHORT_SCHEDULE = {"batch": 4, "iterations": 4, "epochs": 2, "rate": 0.001}
STARTS = {"kappa": "likelihood", "crf": "kappa"}


@pytest.fixture(scope="module")
def on_cpu(selection, tmp_path_factory):
    models = {}
    for name, job in JOBS.items():
        start = models.get(STARTS.get(name))
        models[name] = jobs.train(job, selection, tmp_path_factory.mktemp(name), start)
    return models


@pytest.fixture(scope="module")
def sample(selection):
    return next(s for s in selection[1] if s.split == "test" and s.grade == 3)


def train_on(device, *arguments):
    return main([*jobs.arguments(*arguments), "--device", device])


def losses(folder):
    return pd.read_csv(folder / CURVES_FILE).query("metric == 'train_loss'").set_index("step").value


def assert_finds_what_the_cpu_does(model, device, sample):
    photograph = Photograph.open(sample.image)
    found, wanted = (
        load_method(model, Options(name, tta=True, logits=True))(photograph)
        for name in (device, "cpu")
    )
    assert wanted.probabilities or wanted.grades
    for label, levels in wanted.probabilities.items():
        assert np.percentile(np.abs(found.probabilities[label] - levels.astype(int)), 99.9) <= 25
        assert np.isfinite(found.logits[label]).all()
    for label, grade in wanted.grades.items():
        assert found.grades[label].at_least == pytest.approx(grade.at_least, abs=0.05)
    return found


@pytest.mark.parametrize("name", JOBS)
def test_a_network(name, device, on_cpu, selection, sample, tmp_path, monkeypatch, capsys):
    arguments = JOBS[name], selection, tmp_path, on_cpu.get(STARTS.get(name))
    end_epoch, trained_on = Progress.on_train_epoch_end, []

    def fail_after_the_first_epoch(progress, trainer, learner):
        end_epoch(progress, trainer, learner)
        trained_on.append(learner.device.type)
        if progress.state["epochs"] == 1:
            raise MemoryError

    monkeypatch.setattr(Progress, "on_train_epoch_end", fail_after_the_first_epoch)
    assert train_on(device, *arguments) == 2
    assert train_on(device, *arguments) == 0
    assert "resuming from step" in capsys.readouterr().out
    assert trained_on == [torch.device(device).type] * JOBS[name].epochs

    ours, theirs = losses(tmp_path), losses(on_cpu[name].parent)
    assert ours.to_dict() == pytest.approx(theirs.to_dict(), rel=0.3, abs=0.05)
    found = assert_finds_what_the_cpu_does(tmp_path / MODEL_FILE, device, sample)
    if name in ("kappa", "crf"):
        for label, marked in found.masks.items():
            assert dice(confusion(marked, sample.truth(label, marked.shape))) > 0.6


@pytest.mark.parametrize(("part", "job"), [("verifier", VerifierJob), ("overview", OverviewJob)])
def test_an_add_on(part, job, device, selection, sample, tmp_path):
    start = SHIPPED["shipped-lesions"]
    model = read_card(start).settings | {"view": jobs.VIEW}
    settings = job(run=jobs.run_id(part), model=model, **SHORT_SCHEDULE)
    assert train_on(device, settings, selection, tmp_path, start) == 0
    assert np.isfinite(losses(tmp_path)).all()
    assert_finds_what_the_cpu_does(tmp_path / MODEL_FILE, device, sample)


def test_the_quality_network(device, selection, sample, tmp_path):
    samples = [replace(s, grades={"quality": n % 2}) for n, s in enumerate(selection[1])]
    write_manifest(rated := tmp_path / "rated.csv", samples)
    save_file(ResNetTrunk().state_dict(), encoder := tmp_path / "encoder.safetensors")
    job = QualityJob(run=jobs.run_id("quality"), model={"diameter": 128}, **SHORT_SCHEDULE)
    arguments = jobs.arguments(job, (rated, samples), tmp_path / "run")
    assert main([*arguments, "--encoder", str(encoder), "--device", device]) == 0
    assert_finds_what_the_cpu_does(tmp_path / "run" / MODEL_FILE, device, sample)


def test_the_grader(device, on_cpu, sample, tmp_path):
    samples = with_fingerprints(
        write_phantoms(PhantomSet(count=14, diameter=256, seed=4), tmp_path)
    )
    write_manifest(tmp_path / "graded.csv", samples)
    job = GraderJob(run=jobs.run_id("grader"), outputs=LESIONS)
    selection = tmp_path / "graded.csv", samples
    assert train_on(device, job, selection, tmp_path / "run", on_cpu["compact"]) == 0
    found = assert_finds_what_the_cpu_does(tmp_path / "run" / MODEL_FILE, device, sample)
    assert found.grade is not None


def test_the_shipped_weights_on_several_photographs_at_once(device, retina):
    photographs = [retina, retina[:, ::-1]]
    found, wanted = (analyze_many(photographs, masks=False, device=d) for d in (device, "cpu"))
    assert found["status"].tolist() == wanted["status"].tolist() == ["ok", "ok"]
    for column, tolerance in {"dr_probability": 0.1, "disc_x": 5, "fovea_x": 10}.items():
        assert found[column].tolist() == pytest.approx(wanted[column].tolist(), abs=tolerance)


def test_photographs_get_in_a_batch_what_they_get_alone(device, retina, monkeypatch):
    monkeypatch.setattr(network, "BATCHING_DEVICES", (torch.device(device).type,))
    path = SHIPPED["shipped-landmarks"]
    weights = {name: array for name, array in read_weights(path).items() if name != INT8}
    method = family_of(path).module("method").load(read_card(path), weights, Options(device))
    photographs = [Photograph.of(rgb) for rgb in (retina, retina[:, ::-1].copy()) * 3]
    with ThreadPoolExecutor(1 if device == "mps" else len(photographs)) as pool:
        together = list(pool.map(method, photographs))
    for found, photograph in zip(together, photographs, strict=True):
        assert found.landmarks["disc"] == pytest.approx(method(photograph).landmarks["disc"], abs=2)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_share_an_epoch(device, on_cpu, selection, tmp_path):
    job = jobs.playout("crf", processes=2, iterations=6, epochs=2)
    command = jobs.command(job, selection, tmp_path, on_cpu["kappa"])
    subprocess.run([*command, "--device", device], check=True, timeout=300)
    assert losses(tmp_path).index.tolist() == [3, 6]
    assert all(np.isfinite(array).all() for array in read_weights(tmp_path / MODEL_FILE).values())
