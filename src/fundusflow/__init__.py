"""From colour fundus photographs to masks, grades and metric tables."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Patients' photographs are on these machines, so no library may call home.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

if TYPE_CHECKING:
    from fundusflow.analysis.many import analyze_many, read_masks
    from fundusflow.analysis.result import Analysis, analyze

__all__ = ["Analysis", "analyze", "analyze_many", "read_masks"]
_MODULES = {"Analysis": "result", "analyze": "result", "analyze_many": "many", "read_masks": "many"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `fundusflow --help` need not load OpenCV."""
    if name in _MODULES:
        return getattr(import_module(f"fundusflow.analysis.{_MODULES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("fundusflow")
    raise AttributeError(f"module 'fundusflow' has no attribute '{name}'")
