from typing import Any

from fundusflow.imaging.overlay import COLOURS
from fundusflow.labels import TITLES
from fundusflow.reporting.pages import render


def render_gallery(rows: list[dict[str, Any]], labels: list[str], model: str) -> str:
    """An offline page of the summary's rows, with a layer for each mask in their folders."""
    return render(
        "gallery.html.j2",
        rows=[{k: v for k, v in row.items() if v is not None and k != "model"} for row in rows],
        layers=[(label, TITLES[label], COLOURS[label]) for label in COLOURS if label in labels],
        model=model,
    )
