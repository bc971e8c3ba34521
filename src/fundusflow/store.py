"""Where MLflow keeps its view of the runs, without importing it."""

import os
from pathlib import Path

DATABASE = "mlflow.db"
ARTIFACTS = "mlartifacts"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path(DATABASE).absolute()}"


def store_exists() -> bool:
    """Asked before reading, since MLflow would create an empty database in its place."""
    return "MLFLOW_TRACKING_URI" in os.environ or Path(DATABASE).exists()
