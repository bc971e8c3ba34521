"""The shipped weights on copies of one real eye. None is made by the code that trained them."""

import csv

import cv2
import numpy as np
import pytest
from layouts import save
from painting import LESIONS, painted
from skimage import data

import fundusflow
from fundusflow.cli.main import main
from fundusflow.errors import UnusablePhotograph
from fundusflow.imaging.arrays import circle


def test_painted_lesions_are_found_and_graded(retina):
    rgb, truths = painted(retina, LESIONS)
    analysis = fundusflow.analyze(rgb)
    for label, truth in truths.items():
        assert analysis.findings.masks[label][truth].mean() > 0.25, label
    assert analysis.status == "ok"
    assert analysis.findings.grade >= 2
    assert analysis.measurements["oedema_grade"] == 2


def test_dust_is_no_microaneurysm(retina):
    rgb, truths = painted(retina, {"dust": ((0.65, 0.65, 0.65), 3, 1.2)})
    findings = fundusflow.analyze(rgb).findings
    assert findings.masks["ma"][truths["dust"]].mean() < 0.1
    assert findings.grade == 0


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rgb: cv2.blur(rgb, (41, 41)), "out of focus"),
        (lambda rgb: (rgb // 8 + np.uint8([150, 105, 70])) * (rgb[..., :1] > 20), "hazy"),
        (lambda rgb: rgb // 16, "too dark"),
        (lambda rgb: rgb * ~circle(rgb.shape, (760, 700), 330)[..., None], "macula hidden"),
        (lambda rgb: rgb[440:840, 60:460], "out of view"),
    ],
)
def test_a_poor_photograph_is_ungradable_for_its_reason(spoil, reason, retina):
    analysis = fundusflow.analyze(spoil(retina), tasks="disc")
    assert analysis.status == "ungradable"
    assert reason in analysis.reason
    assert analysis.measurements["quality"] < 0.3


@pytest.mark.parametrize(("zoom", "is_ultra_wide"), [(1, False), (2.4, True)])
def test_a_small_posterior_pole_means_an_ultra_wide_field(zoom, is_ultra_wide, retina):
    pole = retina[290:1120, 100:1120]
    margin = round(705 * zoom)
    # Mirrored copies of the part beside the disc stand in for the periphery.
    wide = np.pad(pole[:, 300:], [(margin, margin), (margin + 300, margin), (0, 0)], "symmetric")
    wide[margin:-margin, margin:-margin] = pole
    wide = wide[415 : 415 + 2 * margin, 600 : 600 + 2 * margin]
    field = circle(wide.shape, (margin, margin), 0.99 * margin)
    analysis = fundusflow.analyze(wide * field[..., None], tasks="quality")
    assert ("ultra-widefield" in analysis.reason) == is_ultra_wide


def test_a_disc_in_shadow_is_not_invented(retina):
    analysis = fundusflow.analyze(
        retina * ~circle(retina.shape, (230, 640), 190)[..., None], tasks="disc"
    )
    assert set(analysis.findings.landmarks) == {"fovea"}
    assert analysis.measurements["laterality"] is None


def test_a_narrow_field_around_the_disc_has_no_fovea(retina):
    around = np.pad(retina, [(0, 0), (300, 0), (0, 0)], "symmetric")[210:1070, 100:960]
    analysis = fundusflow.analyze(
        around * circle(around.shape, (430, 430), 428)[..., None], tasks="disc"
    )
    assert set(analysis.findings.landmarks) == {"disc"}


def test_a_crop_of_the_macula_has_no_disc(retina):
    findings = fundusflow.analyze(retina[420:980, 425:985], tasks="disc").findings
    assert set(findings.landmarks) == {"fovea"}
    assert not findings.masks["disc"].any()


@pytest.mark.parametrize("name", ["coffee", "chelsea", "astronaut", "immunohistochemistry"])
def test_other_pictures_are_rejected_even_in_a_round_field(name):
    rgb = cv2.resize(getattr(data, name)(), (600, 600))
    with pytest.raises(UnusablePhotograph):
        fundusflow.analyze(rgb * circle((600, 600), (300, 300), 280)[..., None], tasks="quality")


def test_an_ungradable_row_has_masks_and_no_diagnosis_until_quality_is_ignored(retina, tmp_path):
    path, out = save(tmp_path / "eye.jpg", cv2.blur(retina, (41, 41))), tmp_path / "out"
    columns = "grade", "dr_probability", "referable_probability", "oedema_grade", "ma_count"
    for options, status in ([], "ungradable"), (["--ignore-quality"], "ok"):
        assert main(["analyze", str(path), "--out", str(out), *options]) == 0
        (row,) = csv.DictReader((out / "summary.csv").read_text().splitlines())
        assert row["status"] == status
        assert {bool(row[column]) for column in columns} == {status == "ok"}
        assert (out / row["folder"] / "ma.png").exists()
