"""The rules for quality, laterality and oedema, on findings of known shapes."""

from dataclasses import replace

import pytest

from fundusflow.errors import UnusablePhotograph
from fundusflow.imaging.arrays import circle
from fundusflow.imaging.field import FieldOfView
from fundusflow.imaging.photograph import Photograph
from fundusflow.targets import FAULTS
from fundusflow.tasks import TASKS, measure
from fundusflow.tasks.findings import Findings, Grade
from fundusflow.tasks.quality import verdict_on, without_unseen
from fundusflow.tasks.task import Measured

SHAPE = 400, 600
PHOTOGRAPH = Photograph(None, FieldOfView(300, 200, 300, (0, 0, 600, 400), SHAPE))


def eye(exudate=(0, 0), radius=0, grade=2, referable=0.7, quality=0.5, **faults):
    """A left eye, whose disc is 100 pixels wide."""
    return Findings(
        masks={"disc": circle(SHAPE, (60, 200), 50), "ex": circle(SHAPE, exudate, radius)},
        landmarks={"disc": (60, 200), "fovea": (300, 200)},
        grades={"grade": Grade(grade, (1, referable)), "quality": Grade(0, (quality,))},
        faults=dict.fromkeys(FAULTS, 0) | faults,
    )


def row(findings):
    findings = without_unseen(findings)
    findings |= TASKS["oedema"].derive(PHOTOGRAPH, findings)
    return measure(Measured(PHOTOGRAPH, findings, []), TASKS)


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        (eye((380, 200), 15), 2),
        (eye((450, 200), 15), 1),
        (eye((310, 200), 0), 0),  # a stray pixel
        (eye((380, 200), 15, grade=0), 0),
        (eye((380, 200), 15, no_macula=0.99), None),
        (eye((380, 200), 15, no_disc=0.99), None),
    ],
)
def test_oedema_goes_by_exudates_within_a_disc_diameter_of_the_fovea(findings, expected):
    assert row(findings)["oedema_grade"] == expected


def test_the_disc_lies_on_the_side_of_its_eye_unless_the_file_knows_better():
    assert row(eye())["laterality"] == "left"
    right = replace(eye(), landmarks={"disc": (500, 190), "fovea": (300, 200)})
    assert row(right)["laterality"] == "right"
    told = Measured(replace(PHOTOGRAPH, laterality="left"), right, [])
    assert measure(told, TASKS)["laterality"] == "left"


@pytest.mark.parametrize(("no_disc", "is_guess"), [(0.9, False), (0, True)])
def test_nothing_is_measured_from_a_disc_that_is_not_in_view(no_disc, is_guess):
    values = row(replace(eye((380, 200), 15, no_disc=no_disc), guessed={"disc": is_guess}))
    assert values["fovea_x"] == 300
    for column in "disc_x", "laterality", "ex_area_discs", "fovea_to_exudate_discs":
        assert values[column] is None


@pytest.mark.parametrize(
    ("findings", "status", "reason"),
    [
        (eye(hazy=0.1), "ok", ""),
        (eye(hazy=0.1, quality=0.01), "ungradable", "hazy"),
        (eye(no_disc=1, not_fundus=0.3, quality=0.01), "ok", ""),
        (eye(hazy=0.7, too_dark=0.99), "ungradable", "too dark, hazy"),
        (
            eye(hazy=0.1, quality=0.01, referable=0.99),
            "ok",
            "hazy, but the disease is plain; its grade may be too low",
        ),
        (
            eye(hazy=0.99, referable=0.99),
            "ungradable",
            "hazy; referable retinopathy shows all the same",
        ),
        (eye(ultra_widefield=0.05), "ungradable", "ultra-widefield"),
        (eye(ultra_widefield=0.05, hazy=0.9), "ungradable", "hazy"),
        (eye(ultra_widefield=0.7, referable=0.99), "ungradable", "ultra-widefield"),
    ],
)
def test_the_verdict(findings, status, reason):
    assert verdict_on(findings) == (status, reason)
    assert verdict_on(findings, ignore_quality=True) == ("ok", "")


def test_ignoring_quality_does_not_grade_other_pictures():
    with pytest.raises(UnusablePhotograph, match="not a colour fundus"):
        verdict_on(eye(not_fundus=0.3), ignore_quality=True)
