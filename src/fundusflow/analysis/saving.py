"""The files of one photograph's analysis."""

import json
import math
from pathlib import Path

import cv2
import numpy as np

from fundusflow.analysis.result import Analysis
from fundusflow.analysis.tables import as_csv
from fundusflow.analysis_folder import Result, marks_digest
from fundusflow.files import file_digest
from fundusflow.imaging.arrays import Image
from fundusflow.imaging.crop import no_wider
from fundusflow.imaging.overlay import overlay
from fundusflow.imaging.png import mask_as_png
from fundusflow.tasks.task import Lesion

PREVIEW_WIDTH, THUMBNAIL_WIDTH = 2400, 360


def save(
    analysis: Analysis,
    field_diameter: float,
    folder: Path,
    sha256: str,
    version: str,
    probabilities: bool,
) -> Result:
    """Write all but result.json into a new folder, and return what that will say."""
    folder.mkdir(parents=True)
    findings = analysis.findings
    for label, mask in findings.masks.items():
        (folder / f"{label}.png").write_bytes(mask_as_png(mask))
    if probabilities:
        for label, probability in findings.probabilities.items():
            _write_picture(folder / f"{label}_prob.png", probability)
    preview, painted = _preview_and_overlay(analysis)
    _write_photograph(folder / "preview.jpg", preview)
    _write_photograph(folder / "thumbnail.jpg", no_wider(painted, THUMBNAIL_WIDTH))
    _write_photograph(folder / "overlay.jpg", painted)
    (folder / "lesions.csv").write_bytes(as_csv(Lesion._fields, analysis.lesions))
    (folder / "gallery.js").write_text(_gallery_script(analysis))
    return Result(
        version=version,
        sha256=sha256,
        shape=analysis.rgb.shape[:2],
        field_diameter=field_diameter,
        status=analysis.status,
        reason=analysis.reason,
        model=analysis.model,
        measurements=analysis.measurements,
        files={file.name: file_digest(file) for file in sorted(folder.iterdir())},
        marks={label: marks_digest(mask) for label, mask in findings.masks.items()},
    )


def _gallery_script(analysis: Analysis) -> str:
    """A page that is opened from disk may read no file, but it may run a script."""
    height, width = analysis.rgb.shape[:2]
    found = {
        "width": width,
        "height": height,
        "lesions": [lesion._asdict() for lesion in analysis.lesions],
    }
    return f"document.currentScript.found = {json.dumps(found, separators=(',', ':'))};\n"


def _preview_and_overlay(analysis: Analysis) -> tuple[Image, Image]:
    step = math.ceil(analysis.rgb.shape[1] / PREVIEW_WIDTH)  # OpenCV is quick at whole factors

    def shrunk(image: Image) -> Image:
        return cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)

    preview, findings = shrunk(analysis.rgb), analysis.findings
    masks = {k: shrunk(mask.view(np.uint8)).view(bool) for k, mask in findings.masks.items()}
    return preview, overlay(preview, masks, findings.landmarks, 1 / step)


def _write_picture(path: Path, image: Image) -> None:
    path.write_bytes(cv2.imencode(path.suffix, image)[1].data)


def _write_photograph(path: Path, rgb: Image) -> None:
    _write_picture(path, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
