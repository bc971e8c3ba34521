"""A whole model in one safetensors file, which runs no code on loading."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from fundusflow.errors import FundusflowError
from fundusflow.files import atomic
from fundusflow.schema import Strict

FORMAT = 1
MODEL_FILE = "model.safetensors"

Kind = Literal["compact", "playout", "basu-dcnn", "basu-vessels", "basu-disc", "basu-exudates"]


class ModelCard(Strict):
    """All that is needed, beside any weights, to use a model as it was scored."""

    format: int = FORMAT
    kind: Kind
    name: str  # the method, as the tables call it
    version: str  # of the run that made it: changes with its settings, data and code
    labels: tuple[str, ...]  # its masks and landmarks, and "dr" if it diagnoses
    settings: dict[str, Any]  # architecture and preprocessing; the kind gives their schema
    thresholds: dict[str, float] = Field(default_factory=dict)  # the least probability marked
    synthetic: bool = False  # trained on phantoms


def save_model(path: Path, card: ModelCard, weights: dict[str, np.ndarray]) -> None:
    contiguous = {name: np.array(array, order="C") for name, array in weights.items()}
    with atomic(path) as partial:
        partial.write_bytes(save(contiguous, {"fundusflow": card.model_dump_json()}))


def read_card(path: Path) -> ModelCard:
    try:
        with safe_open(path, framework="numpy") as file:
            card = json.loads((file.metadata() or {})["fundusflow"])
    except (OSError, SafetensorError, KeyError) as error:
        raise FundusflowError(
            f"{path} is not a whole fundusflow model ({error}). "
            f"Use the {MODEL_FILE} of a folder in results/<study>/runs."
        ) from error
    if card["format"] > FORMAT:
        raise FundusflowError(
            f"{path} has model format {card['format']}, and this fundusflow reads up to "
            f"{FORMAT}. Upgrade fundusflow."
        )
    return ModelCard(**card)


def read_weights(path: Path) -> dict[str, np.ndarray]:
    return load_file(path)
