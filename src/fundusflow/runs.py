"""A run's folder: the plain files that are its record, of which MLflow is a view."""

import shutil
from pathlib import Path
from typing import Any

from fundusflow.files import write_text
from fundusflow.schema import Strict

RECORD_FILE = "run.json"
CURVES_FILE = "curves.csv"  # step, metric, value
SCORES_FOLDER = "scores"  # one folder in it for each dataset


class RunRecord(Strict):
    format: int = 1
    method: str
    trained_on: str = ""  # the experiment; empty for a method that needs no training
    seed: int | None = None
    budget: str
    synthetic: bool
    version: str  # changes with the settings, data and code
    code_version: str
    data_version: str = ""
    parameters: dict[str, Any]


def read_record(folder: Path) -> RunRecord:
    return RunRecord.model_validate_json((folder / RECORD_FILE).read_bytes())


def begin_run(folder: Path, record: RunRecord) -> None:
    """Write the record, and clear what another version left, so that nothing stale is resumed."""
    if (folder / RECORD_FILE).exists() and read_record(folder).version != record.version:
        shutil.rmtree(folder)
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2))
