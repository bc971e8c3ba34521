"""What the words in a sheet's cells mean: patients, eyes and splits."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from fundusflow.datasets.manifest import Split
from fundusflow.imaging.read import SUFFIXES

# How people and programs write that they do not know.
MISSING = ("", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "unknown", "missing")
SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "tuning"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "hold out", "held out"), "test"),
}
EYES = {
    **dict.fromkeys(("left", "l", "le", "os", "oi", "og"), "left"),
    **dict.fromkeys(("right", "r", "re", "od"), "right"),
}


@lru_cache(4096)
def plain(text: str) -> str:
    """Without what typing varies: 'Mild_NPDR ' is 'mild npdr', and '02' and '2,0' are '2'."""
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    if number := re.fullmatch(r"'?(\d+)(?:[.,]0+)?", text):
        return number[1].lstrip("0") or "0"
    return " ".join(re.sub(r"_|(?<=\w)-(?=\w)", " ", text).split())


def words_of(text: str) -> list[str]:
    """'PatientID', 'patient_id' and 'Patient ID' are the same two words."""
    return re.findall(r"[^\W_]+", plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)))


def is_picture(cell: str) -> bool:
    return cell.lower().endswith(SUFFIXES)


def split_of(cell: str) -> Split | None:
    return SPLITS.get(re.sub(r" ?(set|data|split)$", "", plain(cell)))


def eye_of(cell: str) -> str | None:
    sides = {EYES.get(word) for word in words_of(cell.replace(".", "")) if word != "eye"}
    return sides.pop() if len(sides) == 1 else None


def patient_of(cell: str) -> str:
    """One key for the ways to type a patient: '017' and '17', or 'P-017' and 'p17'."""
    is_error = re.fullmatch(r"#[A-Z/0]+[!?]|-?(inf|Inf)", cell)  # as in Excel's #REF! and R's Inf
    if is_error or plain(cell) in (*MISSING, "none"):
        return ""
    name = " ".join(re.findall(r"[^\W_]+", plain(cell)))
    name = re.sub(r"(?<!\d)0+(?=\d)", "", name)
    return re.sub(r"(?<!\d) | (?!\d)", "", name)


def bare_patient(cell: str) -> str:
    """The key without an eye or a remark, as in '17L', '17 (repeat)' and 'about 17'."""
    eye = rf"(?<=\d)[\W_]*({'|'.join(EYES)})$"
    return patient_of(re.sub(rf"{eye}|\(.*\)|^[^\W\d]+\.? (?=\d)|(?<=\d) \D+$", "", cell.lower()))


def patient_in_name(image: Path) -> str:
    """The patient in names like 17_left.jpg, 17_l2.jpg, Image_17L.jpg and 17/OD.jpg, if any."""
    eye = rf"(?:{'|'.join(EYES)})(?![a-z])"
    name = image.stem.casefold()
    if re.fullmatch(rf"{eye}[\W\d_]*", name):
        return patient_of(image.parent.name)
    found = re.match(rf"(.*?\d)[\W_]*{eye}", name)
    return patient_of(found[1]) if found else ""
