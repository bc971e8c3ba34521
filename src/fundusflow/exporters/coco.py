"""COCO, with run lengths: polygons would lose holes and one-pixel lesions."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fundusflow.datasets.shapes import run_lengths
from fundusflow.exporters.marked import Marked, write_list
from fundusflow.imaging.arrays import Mask
from fundusflow.imaging.components import Components
from fundusflow.targets import title_of

FILE = "annotations.json"


def write(photographs: Iterable[Marked], labels: Sequence[str], folder: Path) -> None:
    images: list[dict[str, Any]] = []

    def annotations() -> Iterator[dict[str, Any]]:
        ids = count(1)
        for image_id, (file_name, (height, width), masks) in enumerate(photographs, 1):
            images.append(
                {"id": image_id, "file_name": file_name, "height": height, "width": width}
            )
            for label, mask in masks.items():
                owner = {"image_id": image_id, "category_id": labels.index(label) + 1}
                for region in _regions(mask):
                    yield {"id": next(ids), **owner, **region}

    categories = [
        {"id": number, "name": title_of(label), "supercategory": ""}
        for number, label in enumerate(labels, 1)
    ]
    with (folder / FILE).open("w", encoding="utf-8") as file:
        file.write('{"info": {"description": "Pre-annotations from fundusflow"}, "licenses": [],\n')
        file.write(f'"categories": {json.dumps(categories)},\n"annotations": ')
        write_list(file, annotations())
        file.write(f',\n"images": {json.dumps(images)}}}\n')


def _regions(mask: Mask) -> Iterator[dict[str, Any]]:
    """One for each connected mark, so that a false one is deleted with a click."""
    regions = Components.of(mask)
    for end, area in zip(regions.areas.cumsum(), regions.areas.tolist(), strict=True):
        rows, columns = (axis[end - area : end] for axis in regions.pixels)
        counts = run_lengths(np.sort(columns * mask.shape[0] + rows), mask.size)
        yield {
            "segmentation": {"size": mask.shape, "counts": counts.tolist()},
            "iscrowd": 1,  # COCO's sign for run lengths, by which CVAT makes it a mask
            "area": area,
            "bbox": list(cv2.boundingRect(np.column_stack([columns, rows]).astype(np.int32))),
        }
