"""The names of what is found in a photograph."""

LESIONS = ("ma", "he", "ex", "se")
MASK_LABELS = (*LESIONS, "disc", "vessels")
TASKS = ("lesions", "vessels", "disc", "grade")

# Playout's two tasks, each the union of two annotated lesion classes.
LESION_GROUPS = {"bright": ("ex", "se"), "red": ("ma", "he")}
# A network learns a landmark as a small round spot, which is then one more mask.
SPOTS = {"disc_spot": "disc", "fovea_spot": "fovea"}
SPOT_RADIUS = 0.03  # of the field of view's diameter

TITLES = {
    "ma": "microaneurysms",
    "he": "haemorrhages",
    "ex": "hard exudates",
    "se": "soft exudates",
    "bright": "bright lesions",
    "red": "red lesions",
    "disc": "optic disc",
    "fovea": "fovea",
    "vessels": "vessels",
    "lesions": "all lesion classes",
    "dr": "any retinopathy",
    "grade": "grade",
}


def parts_of(label: str) -> tuple[str, ...]:
    """The annotated labels whose union is `label`."""
    return LESION_GROUPS.get(label, (label,))


def is_lesion(label: str) -> bool:
    return label in LESIONS or label in LESION_GROUPS


def task_of(label: str) -> str:
    return "lesions" if is_lesion(label) else {"dr": "grade", "fovea": "disc"}.get(label, label)


def findings_of(outputs: tuple[str, ...]) -> tuple[str, ...]:
    """What a network with these outputs finds: its masks, and its spots' landmarks."""
    return tuple(dict.fromkeys(SPOTS.get(output, output) for output in outputs))
