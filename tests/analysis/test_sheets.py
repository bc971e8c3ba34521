"""A sheet as the input, and patients.csv."""

import csv
import random
from dataclasses import replace
from pathlib import Path

import pytest
from analyzing import analyze, call, table
from layouts import phantom, save

from fundusflow.analysis.patients import patient_rows
from fundusflow.analysis.result import Analysis
from fundusflow.analysis.summary import Outcome, Summary
from fundusflow.analysis_folder import read_analysis_folder


@pytest.fixture(autouse=True)
def photographs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(2):
        save(Path(f"clinic/{n}.png"), phantom(n, 3, 230).rgb)


def sheet(*rows, name="clinic/visit.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return [name]


def test_a_sheets_columns_come_through_as_typed_and_never_as_formulas():
    typed = ["007", "1e5", "-2.50", "NA", "03/04/2024", 'Müller, "née" X\nsecond line', "-"]
    formulas = ["=1+1", "+SUM(A1)", "-1+A1", "@x"]
    headings = [f"note {n}" for n in range(len(typed + formulas))]
    ours = ["Grade", "sheet_grade", "status", "=heading"]
    inputs = sheet(["image", *headings, *ours], ["0.png", *typed, *formulas, "2", "a", "b", "c"])
    row = analyze(inputs=inputs)[1]["0.png"]
    assert [row[heading] for heading in headings] == typed + [f"'{cell}" for cell in formulas]
    theirs = "sheet_sheet_Grade", "sheet_grade", "sheet_status", "'=heading"
    assert [row[name] for name in (*theirs, "grade", "status")] == ["2", "a", "b", "c", "", "ok"]
    assert not Path("out/patients.csv").exists()


def test_patients_are_listed_and_withdrawn_with_their_sheet(capsys):
    rows = ["0.png", "017", "OD"], ["1.png", "17", "OS"], ["0.png", "8", "R"], ["x.png", "8", "L"]
    inputs = sheet(["image", "MRN", "eye"], *rows)
    assert call(inputs=inputs) == 2
    assert "--column patient=MRN" in capsys.readouterr().err
    assert call("--column", "patient=MRN", inputs=inputs) == 1
    assert [row["MRN"] for row in table("out/summary.csv")] == ["017", "17", "8", "8"]
    patients = [(r["patient"], r["status"], r["photographs"]) for r in table("out/patients.csv")]
    assert patients == [("017", "ungraded", "2"), ("8", "ungradable", "2")]
    analyze(inputs=["clinic"])
    assert not Path("out/patients.csv").exists()
    assert read_analysis_folder(Path("out"))[1].patient == "17"


def test_any_status_of_an_analysis_reaches_the_tables(monkeypatch, capsys):
    original = Analysis.of
    withheld = {"status": "ungradable", "reason": "blurred", "measurements": {}}
    monkeypatch.setattr(Analysis, "of", lambda *a, **k: replace(original(*a, **k), **withheld))
    for _ in "analysed", "found finished":
        status, rows = analyze(inputs=sheet(["image", "patient"], ["0.png", "1"]))
        assert (status, rows["0.png"]["reason"], rows["0.png"]["ex_count"]) == (0, "blurred", "")
        assert "0 analysed, 1 ungradable, 0 rejected" in capsys.readouterr().err
    assert Path("out", rows["0.png"]["folder"], "ex.png").exists()
    assert table("out/patients.csv")[0]["status"] == "ungradable"


def test_no_table_takes_the_place_of_a_users_sheet(capsys):
    inputs = sheet(["image", "patient"], ["0.png", "1"], name="clinic/patients.csv")
    before = Path(inputs[0]).read_bytes()
    assert call(inputs=inputs, out="clinic") == 2
    assert call(inputs=["clinic"], out="clinic") == 0
    assert call(inputs=["clinic/summary.csv"], out="clinic") == 2
    assert "Analyse a copy" in capsys.readouterr().err
    assert Path(inputs[0]).read_bytes() == before


def patient(*photographs):
    """From each photograph's eye, and its grade or else its status."""
    outcomes = []
    for eye, found in photographs:
        values = {"status": found}
        if isinstance(found, int):
            values = {"status": "ok", "grade": found, "dr_probability": found / 4}
        outcomes.append(Outcome(values, None, "1", eye, {}))
    (row,) = patient_rows(Summary(outcomes, ["grade", "dr_probability"], "")).values()
    return row


@pytest.mark.parametrize(
    ("photographs", "expected"),
    [
        ([("right", 0), ("left", 1), ("left", 3)], ("ok", 3, 0, 3, 0.75)),
        ([("right", 0), ("left", 0), ("left", "ungradable")], ("ok", 0, 0, 0, 0)),
        ([("right", 0), ("left", "ungradable")], ("ungradable", None, 0, None, None)),
        ([("right", 1), ("left", "rejected")], ("ungradable", None, 1, None, None)),
        ([("right", 3), ("left", "ungradable")], ("ungradable", 3, 3, None, None)),
        ([(None, 0), (None, 0), (None, "rejected")], ("ungradable", None, None, None, None)),
        ([(None, 2), (None, 0)], ("ok", 2, None, None, 0.5)),
        ([("right", 0), ("left", 2), (None, 2)], ("ok", 2, None, 2, 0.5)),
    ],
)
def test_the_worse_eye(photographs, expected):
    columns = "status", "grade", "right_grade", "left_grade", "dr_probability"
    assert tuple(map(patient(*photographs).get, columns)) == expected


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        ("left", "the sheet calls a.jpg a right eye, but it seems a left one"),
        ("right", ""),
        (None, ""),
    ],
)
def test_a_sheet_that_contradicts_the_photograph_is_followed_and_doubted(found, reason):
    outcomes = [
        Outcome(
            {"image": "a.jpg", "status": "ok", "grade": 2, "laterality": found},
            None,
            "1",
            "right",
            {},
        ),
        Outcome(
            {"image": "b.jpg", "status": "ok", "grade": 0, "laterality": "left"},
            None,
            "1",
            "left",
            {},
        ),
    ]
    (row,) = patient_rows(Summary(outcomes, ["grade"], "")).values()
    assert (row["status"], row["right_grade"], row["reason"]) == ("ok", 2, reason)


def test_a_patient_with_an_eye_unseen_never_reads_as_healthy():
    chance = random.Random(0)
    for _ in range(500):
        eyes = chance.choices(["left", "right"], k=chance.randint(1, 5))
        found = chance.choices([0, 0, 1, 2, "ungradable", "rejected"], k=len(eyes))
        graded = {eye for eye, grade in zip(eyes, found, strict=True) if isinstance(grade, int)}
        told = [chance.choice([eye, eye, None]) for eye in eyes]
        row = patient(*zip(told, found, strict=True))
        if graded != set(eyes):
            assert (row["status"], row["dr_probability"]) == ("ungradable", None)
            assert row["grade"] in (None, 2)
