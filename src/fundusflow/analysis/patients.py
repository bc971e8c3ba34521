"""patients.csv: each eye's grade, and the worse one."""

from collections import defaultdict
from typing import Any

from fundusflow.analysis.summary import Outcome, Row, Summary
from fundusflow.datasets.words import eye_of, patient_of
from fundusflow.targets import CUTS

EYES = ("right", "left")


def eye_shown(outcome: Outcome) -> str | None:
    """As the sheet says, or else as a model does."""
    return outcome.eye or eye_of(str(outcome.values.get("laterality") or ""))


def patient_rows(summary: Summary) -> dict[str, Row]:
    """By `patient_of`, in the order of the sheet. Every row has every column."""
    patients = defaultdict(list)
    for outcome in summary.outcomes:
        if outcome.patient:
            patients[patient_of(outcome.patient)].append(outcome)
    grades = [k for k in summary.measured if k == "grade" or k.endswith("_grade")]
    chances = [f"{cut}_probability" for cut in CUTS if f"{cut}_probability" in summary.measured]
    return {key: _patient_row(outcomes, grades, chances) for key, outcomes in patients.items()}


def _patient_row(outcomes: list[Outcome], grades: list[str], chances: list[str]) -> Row:
    usable = [outcome for outcome in outcomes if outcome.values["status"] == "ok"]
    by_eye = {eye: [outcome for outcome in usable if eye_shown(outcome) == eye] for eye in EYES}
    unplaced = [outcome for outcome in usable if not eye_shown(outcome)]
    worse = {column: _highest(usable, column) for column in (*grades, *chances)}
    status, reason = "ok", ""
    if lost := _lost_eyes(outcomes):
        status, reason = "ungradable", f"no usable photograph of {' or '.join(lost)}"
        # The other eye gives only a lower limit, which must not read as a reason not to refer.
        grade = worse.get("grade") or 0
        worse = dict.fromkeys(worse)
        if grade >= CUTS["referable"].at_least:
            worse["grade"] = grade
            reason += ", so the grade is a lower limit"
    elif worse.get("grade") is None:
        status, reason = "ungraded", "no model gave a grade"
    elif seen := [eye for eye in EYES if len(by_eye[eye]) == len(usable)]:
        reason = f"only the {seen[0]} eye was photographed"
    reasons = [reason, *map(_doubt, usable)]
    if unplaced and len(unplaced) < len(usable):
        reasons.append(f"{len(unplaced)} photograph(s) could be of either eye")

    row = {"patient": outcomes[0].patient, "status": status}
    row["reason"] = "; ".join(filter(None, reasons))
    for column in grades:
        row[column] = worse[column]
        row |= {f"{eye}_{column}": _eye_grade(by_eye[eye], unplaced, column) for eye in EYES}
    row |= {column: worse[column] for column in chances}
    return row | {"photographs": len(outcomes), "usable_photographs": len(usable)}


def _eye_grade(own: list[Outcome], unplaced: list[Outcome], column: str) -> Any:
    """Unknown if a worse photograph could be of this eye."""
    grade = _highest(own, column)
    return grade if grade == _highest(own + unplaced, column) else None


def _doubt(outcome: Outcome) -> str:
    """A swapped pair of cells would put a grade on the wrong eye."""
    if outcome.eye and (found := outcome.values.get("laterality")) not in (None, outcome.eye):
        image = outcome.values["image"]
        return f"the sheet calls {image} a {outcome.eye} eye, but it seems a {found} one"
    return ""


def _lost_eyes(outcomes: list[Outcome]) -> list[str]:
    """Only the sheet can tell that a good photograph shows the same eye as a bad one."""
    seen = {outcome.eye for outcome in outcomes if outcome.values["status"] == "ok"} - {None}
    lost = {outcome.eye for outcome in outcomes if outcome.values["status"] != "ok"} - seen
    if named := [f"the {eye} eye" for eye in EYES if eye in lost]:
        return named
    return ["an eye"] if lost and len(seen) < len(EYES) else []


def _highest(outcomes: list[Outcome], column: str) -> Any:
    values = (outcome.values.get(column) for outcome in outcomes)
    return max((value for value in values if value is not None), default=None)
