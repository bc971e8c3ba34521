"""The quality network, and the two that a lesion model can gain."""

from dataclasses import replace

import jobs
import numpy as np
import pytest
from safetensors.torch import save_file
from scipy.special import logit

from fundusflow.cli.main import main
from fundusflow.datasets.manifest import write_manifest
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.model_file import read_card, read_seen, read_weights, take_part
from fundusflow.inference.shipped import SHIPPED
from fundusflow.models import load_method
from fundusflow.models.compact.resnet_unet import ResNetTrunk
from fundusflow.models.overview.settings import OverviewJob
from fundusflow.models.quality.examples import QualityExamples
from fundusflow.models.quality.settings import QualityJob
from fundusflow.models.verifier.part import CONVINCED, verify
from fundusflow.models.verifier.settings import VerifierJob
from fundusflow.targets import FAULTS, LESIONS
from fundusflow.tasks.task import Maps
from fundusflow.training import yes_or_no
from fundusflow.training.balance import balanced_shares
from fundusflow.training.prepared import Prepared

SCHEDULE = {"batch": 2, "iterations": 2, "epochs": 1, "rate": 0.001}
QUALITY = QualityJob(run=jobs.run_id("quality"), model={"diameter": 128}, **SCHEDULE)


@pytest.fixture(autouse=True)
def short_validation(monkeypatch):
    monkeypatch.setattr(yes_or_no, "VALIDATION_BATCHES", 1)


@pytest.fixture(scope="module")
def rated(selection):
    samples = [replace(s, grades={"quality": n % 2}) for n, s in enumerate(selection[1])]
    write_manifest(path := selection[0].with_name("rated.csv"), samples)
    return path, samples


@pytest.mark.parametrize(("part", "job"), [("verifier", VerifierJob), ("overview", OverviewJob)])
def test_an_add_on_changes_only_its_own_part(part, job, selection, tmp_path):
    start = SHIPPED["shipped-lesions"]
    model = read_card(start).settings | {"view": jobs.VIEW}
    path = jobs.train(
        job(run=jobs.run_id(part), model=model, **SCHEDULE), selection, tmp_path, start
    )
    (new, rest), (old, before) = (take_part(part, read_weights(p)) for p in (path, start))
    assert new.keys() | {"int8"} == old.keys()
    assert not np.array_equal(new["classify.weight"], old["classify.weight"])
    np.testing.assert_equal(rest, {k: w for k, w in before.items() if not k.startswith("grader")})
    assert set(read_seen(path).trained_on) > set(read_seen(start).trained_on)
    findings = load_method(path)(Photograph.open(selection[1][0].image))
    assert set(findings.masks) == {*LESIONS, "vessels"}
    assert findings.grade is None  # the old grader was fitted to other evidence


def test_a_quality_network_trains_and_loads(rated, tmp_path):
    save_file(ResNetTrunk().state_dict(), encoder := tmp_path / "encoder.safetensors")
    assert main([*jobs.arguments(QUALITY, rated, tmp_path / "run"), "--encoder", str(encoder)]) == 0
    findings = load_method(tmp_path / "run/model.safetensors")(Photograph.open(rated[1][0].image))
    assert findings.faults.keys() == FAULTS.keys()
    assert all(0 < p < 1 for p in (*findings.faults.values(), *findings.grades["quality"].at_least))


def test_every_fault_is_generated_and_no_faulty_example_is_good(rated):
    prepared = Prepared(jobs.prepare(rated, QUALITY.preparation))
    draw = QualityExamples(prepared, rated[1][1::2], QUALITY.model)
    images, answers = zip(*(draw(np.random.default_rng(n)) for n in range(400)), strict=True)
    assert {(image.shape, image.dtype.name) for image in images} == {((128, 128, 3), "uint8")}
    by_output = dict(zip(QUALITY.model.outputs, np.transpose(answers), strict=True))
    for fault in FAULTS:
        assert {0, 1} <= set(by_output[fault])
        assert fault == "no_disc" or not by_output["quality"][by_output[fault] == 1].any()


def test_each_camera_is_drawn_healthy_half_the_time():
    chances = balanced_shares([0, 2, 2, 4] + [0] * 7 + [1], "aaaabbbbbbbb")
    assert [chances[0], chances[1:4].sum()] == pytest.approx([1 / 6, 1 / 6])
    assert [chances[4:11].sum(), chances[11]] == pytest.approx([1 / 3, 1 / 3])


def test_a_doubted_mark_fades_and_its_neighbour_does_not():
    def doubts_darkness(images):
        return logit(np.where(images[:, 16, 16, :1] > 0, 0.9, CONVINCED / 2))

    rgb = np.zeros((60, 90, 3), np.uint8)
    rgb[:, 45:] = 200
    levels = {label: np.zeros((60, 90), np.uint8) for label in LESIONS}
    levels["he"][:3, :3] = levels["he"][30:40, 60:70] = 255
    verify(doubts_darkness, Maps(levels, rgb, np.ones((60, 90), bool), 90, 0))
    assert set(levels["he"][:3, :3].flat) == {63}
    assert set(levels["he"][30:40, 60:70].flat) == {255}
