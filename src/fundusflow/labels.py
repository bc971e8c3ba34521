"""The names of what is found in a photograph."""

LESIONS = ("ma", "he", "ex", "se")
MASK_LABELS = (*LESIONS, "disc", "vessels")
TASKS = ("lesions", "vessels", "disc", "grade")

# Playout's two tasks, each the union of two annotated lesion classes.
LESION_GROUPS = {"bright": ("ex", "se"), "red": ("ma", "he")}

TITLES = {
    "ma": "microaneurysms",
    "he": "haemorrhages",
    "ex": "hard exudates",
    "se": "soft exudates",
    "bright": "bright lesions",
    "red": "red lesions",
    "disc": "optic disc",
    "vessels": "vessels",
    "dr": "any retinopathy",
}


def parts_of(label: str) -> tuple[str, ...]:
    """The annotated labels whose union is `label`."""
    return LESION_GROUPS.get(label, (label,))


def is_lesion(label: str) -> bool:
    return label in LESIONS or label in LESION_GROUPS


def task_of(label: str) -> str:
    return "lesions" if is_lesion(label) else "grade" if label == "dr" else label
