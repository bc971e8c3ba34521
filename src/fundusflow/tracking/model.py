"""A run's model as a logged MLflow model: the model file, and plain text that describes it."""

import os
import re
import tempfile
from functools import cache
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
from mlflow import MlflowClient, MlflowException
from mlflow.entities import LoggedModel, LoggedModelOutput, Run
from mlflow.models import Model

from fundusflow.inference.model_file import ModelCard
from fundusflow.tracking import pyfunc, tags
from fundusflow.tracking.folder import RunFolder

# Pinned beside fundusflow, because a model's answers depend on them.
LIBRARIES = (
    *("numpy", "opencv-python-headless", "onnxruntime"),
    *("torch", "timm", "segmentation-models-pytorch"),
)


def logged_model(client: MlflowClient, run: Run) -> LoggedModel | None:
    """None if the run has none yet, or the user has deleted it."""
    if tags.MODEL_ID not in run.data.tags:
        return None
    try:
        return client.get_logged_model(run.data.tags[tags.MODEL_ID])
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def create_model(
    client: MlflowClient, run: Run, folder: RunFolder, parameters: dict[str, str]
) -> LoggedModel:
    """Pending, until its files are there."""
    name = re.sub(r"[^\w-]+", "-", folder.title)
    run_id, record = run.info.run_id, folder.record
    model_tags = {key: str(getattr(record, key)) for key in ("version", "budget", "synthetic")}
    model_tags |= {tags.STATE: tags.CURRENT} | tags.of_source(folder.provenance)
    model = client.create_logged_model(
        run.info.experiment_id, name, run_id, model_tags, parameters, record.family or None
    )
    client.set_tag(run_id, tags.MODEL_ID, model.model_id)
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    return model


def log_description(client: MlflowClient, model: LoggedModel, card: ModelCard) -> None:
    """MLmodel and the requirements. Given these, MLflow loads nothing to infer them."""
    # Otherwise it adds the working folder's pyproject.toml and uv.lock, with their addresses.
    os.environ["MLFLOW_UV_AUTO_DETECT"] = "false"
    description = Model(
        model.artifact_location,
        model.source_run_id,
        signature=pyfunc.signature(card),
        model_uuid=model.model_id,
        model_id=model.model_id,
    )
    with tempfile.TemporaryDirectory() as staging:
        mlflow.pyfunc.save_model(
            Path(staging, "model"),
            loader_module=pyfunc.__name__,
            mlflow_model=description,
            pip_requirements=list(_requirements()),
            model_config=pyfunc.DEFAULTS,
        )
        client.log_model_artifacts(model.model_id, str(Path(staging, "model")))


@cache
def _requirements() -> tuple[str, ...]:
    """Without a build's suffix, such as +cpu, which other machines would not find."""
    names = "fundusflow", *LIBRARIES
    return tuple(f"{name}=={metadata.version(name).partition('+')[0]}" for name in names)
