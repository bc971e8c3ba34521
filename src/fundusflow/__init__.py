"""From colour fundus photographs to masks, grades and metric tables."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Patients' photographs are on these machines, so no library may call home.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

if TYPE_CHECKING:
    from fundusflow.analysis.result import Analysis, analyze

__all__ = ["Analysis", "analyze"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `fundusflow --help` need not load OpenCV."""
    if name in __all__:
        return getattr(import_module("fundusflow.analysis.result"), name)
    raise AttributeError(f"module 'fundusflow' has no attribute '{name}'")
