from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fundusflow.evaluation.scores import OVERLAYS_FOLDER, PER_IMAGE_FILE, read_table

# The first of these that a label has ranks its photographs; -1 where less is better.
RANKINGS = {"dice": 1, "centre_error_px": -1, "accuracy": 1, "healthy_area_marked": -1}


class Case(NamedTuple):
    label: str
    rank: str
    image: str
    metric: str
    value: float
    overlay: Path


def telling_cases(scores: Path) -> Iterator[Case]:
    """For each label of a scores folder, the best, the median and the worst photograph."""
    per_image = read_table(scores / PER_IMAGE_FILE).dropna(subset="value")
    for label, rows in per_image.groupby("label"):
        metric = next((name for name in RANKINGS if name in rows["metric"].to_numpy()), None)
        if metric is None:
            continue
        ranked = rows[rows["metric"] == metric].sort_values(
            "value", ascending=RANKINGS[metric] < 0, kind="stable"
        )
        for rank, place in ("best", 0), ("median", len(ranked) // 2), ("worst", -1):
            image, value = ranked.iloc[place][["image", "value"]]
            overlay = scores / OVERLAYS_FOLDER / f"{image}.jpg"
            yield Case(str(label), rank, image, metric, value, overlay)
