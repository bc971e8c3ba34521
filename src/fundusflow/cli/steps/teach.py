from pathlib import Path

import numpy as np

from fundusflow.datasets.manifest import Sample, read_manifest
from fundusflow.files import file_digest, short_digest
from fundusflow.inference.method import Options
from fundusflow.inference.model_file import read_card, read_weights
from fundusflow.training import prepared
from fundusflow.training.settings import Preparation
from fundusflow.versions import code_version


def teach(
    selection: Path,
    preparation: Preparation,
    teacher: Path,
    device: str,
    out: Path,
    network: str | None = None,
) -> None:
    """prepare them likewise, with a teacher's pseudo-labels where nobody annotated"""
    from fundusflow.models.compact.method import load
    from fundusflow.training.pseudo_labels import pseudo_label

    options = Options(device, tta=preparation.teacher_tta, network=network)
    segmenter = load(read_card(teacher), read_weights(teacher), options)
    planes = prepared.Planes(preparation.labels)

    def mark(sample: Sample, array: np.ndarray) -> np.ndarray:
        return pseudo_label(sample, array, segmenter, planes)

    version = short_digest(code_version("cli.steps.teach"), file_digest(teacher))
    prepared.prepare(read_manifest(selection), preparation, out, version, mark)


STEPS = (teach,)
