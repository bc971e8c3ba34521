"""Whether a photograph can be graded, and if not, why."""

from dataclasses import replace
from typing import NamedTuple

from fundusflow.errors import UnusablePhotograph
from fundusflow.targets import FAULTS, is_lesion
from fundusflow.tasks.findings import Findings
from fundusflow.tasks.task import Measured, Measurements, Task

# Probabilities of a fault. One real validation photograph in 200 reaches the first.
PRESENT, LIKELY, CERTAIN = 0.2, 0.5, 0.85
# Real retinas stay far below this. Other pictures are unlike any that trained it, so it is unsure.
SUSPECT = 0.1
# Likewise for ultra-widefield, of which it saw only imitations. Ordinary fields stay under 0.015.
SUSPECT_WIDE = 0.03
# Real faults are rarely as pure as generated ones, and then only the quality tells of them.
LEAST_QUALITY = 0.04
PLAIN_DISEASE = 0.95  # the probability of referable retinopathy


class Quality(Task):
    name = "quality"
    columns = ("quality",)

    def measure(self, measured: Measured) -> Measurements:
        rating = measured.findings.grades.get("quality")
        return {"quality": rating.at_least[0]} if rating else {}


class Verdict(NamedTuple):
    status: str = "ok"  # or "ungradable"
    reason: str = ""


def verdict_on(findings: Findings, ignore_quality: bool = False) -> Verdict:
    """Raises `UnusablePhotograph` for a picture of something else."""
    if not findings.faults:
        return Verdict()
    chances = dict(findings.faults)
    not_fundus = chances.pop("not_fundus")
    if not_fundus >= (LIKELY if max(chances.values()) >= CERTAIN else SUSPECT):
        raise UnusablePhotograph(FAULTS["not_fundus"].title)

    # A close-up of the macula can be graded, though nobody would rate it good.
    is_close_up = chances.pop("no_disc") >= LIKELY
    ranked = sorted(chances, key=lambda fault: -chances[fault])
    faults = [fault for fault in ranked if chances[fault] >= PRESENT]
    if not faults and chances["ultra_widefield"] >= SUSPECT_WIDE:
        faults = ["ultra_widefield"]
    if findings.grades["quality"].at_least[0] < LEAST_QUALITY and not (faults or is_close_up):
        faults = ranked[:1]
    if not faults or ignore_quality:
        return Verdict()

    reason = ", ".join(FAULTS[fault].title for fault in faults)
    # A fault hides lesions, so it cannot explain many. But the networks know only narrow fields.
    if (findings.referable_probability or 0) < PLAIN_DISEASE or "ultra_widefield" in faults:
        return Verdict("ungradable", reason)
    if chances[faults[0]] >= PRESENT:
        return Verdict("ungradable", f"{reason}; referable retinopathy shows all the same")
    return Verdict("ok", f"{reason}, but the disease is plain; its grade may be too low")


def is_gradable(findings: Findings) -> bool:
    try:
        return verdict_on(findings).status == "ok"
    except UnusablePhotograph:
        return False


def without_unseen(findings: Findings) -> Findings:
    """A network marks the likeliest disc and fovea even where there is none."""
    landmarks, masks, maps = dict(findings.landmarks), findings.masks, findings.probabilities
    if findings.faults.get("no_macula", 0) >= CERTAIN or findings.guessed.get("fovea"):
        landmarks.pop("fovea", None)
    if findings.faults.get("no_disc", 0) >= LIKELY or findings.guessed.get("disc"):
        landmarks.pop("disc", None)
        masks = masks | {k: mask & False for k, mask in masks.items() if k == "disc"}
        maps = maps | {k: levels * 0 for k, levels in maps.items() if k == "disc"}
    return replace(findings, landmarks=landmarks, masks=masks, probabilities=maps)


def without_diagnosis(findings: Findings) -> Findings:
    """What may be measured in an ungradable photograph, where finding little proves nothing."""
    return replace(
        findings,
        masks={label: mask for label, mask in findings.masks.items() if not is_lesion(label)},
        grades={name: grade for name, grade in findings.grades.items() if name == "quality"},
    )
