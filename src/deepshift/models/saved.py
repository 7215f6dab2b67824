"""A fitted model in a file. It holds only tensors and plain values, so loading runs no code."""

import io
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
import torch

from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import Forecaster
from deepshift.models.registry import build
from deepshift.runs.files import atomic
from deepshift.runs.formats import FORMAT
from deepshift.runs.manifest import read_manifest
from deepshift.runs.migrations.checkpoints import migrated_model

MODEL_FILE = "model.ckpt"
Model = TypeVar("Model", bound=Forecaster)


@dataclass(frozen=True)
class Saved(Generic[Model]):
    path: Path
    forecaster: Model
    horizon: int
    data: dict[str, Any]  # the settings that its sales were read with
    last_day: pd.Timestamp  # of its training
    finished: bool  # else a point to resume from
    init_from: str | None  # the checkpoint that its weights started from


def describe(forecaster: Forecaster, reading: Reading, horizon: int) -> dict[str, Any]:
    """What a checkpoint records beside the model's own state."""
    return {
        "format": FORMAT,
        "model": forecaster.settings,
        "horizon": horizon,
        "data": asdict(reading.settings),
        "data_hash": reading.panel.digest(),
        "last_day": f"{reading.panel.date(reading.panel.days - 1):%Y-%m-%d}",
    }


def save_model(path: Path, forecaster: Forecaster, facts: dict[str, Any]) -> None:
    content = io.BytesIO()  # so that a full disk is an OSError
    torch.save(_stored(forecaster.state()) | facts | {"finished": True}, content)
    with atomic(path) as draft:
        draft.write_bytes(content.getbuffer())


def load_model(source: str | Path) -> Saved[Any]:
    """From a checkpoint, or from the folder of a run."""
    path = Path(source)
    if path.is_dir():
        read_manifest(path)
        path /= MODEL_FILE
    if not path.is_file():
        raise UserError(f"{path} does not exist. Name a run's folder or its {MODEL_FILE}.")
    try:
        state = migrated_model(torch.load(path, map_location="cpu", weights_only=True), path)
        return Saved(
            path,
            build(state["model"]).restore(_revived(state)),
            int(state["horizon"]),
            dict(state["data"]),
            pd.Timestamp(state["last_day"]),
            state.get("finished", False),
            state.get("init_from"),
        )
    except UserError:
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(
            f"{path} is damaged, is not a deepshift checkpoint, or holds more than tensors "
            "and plain values."
        ) from error


def _stored(value: Any) -> Any:
    """Arrays travel as marked tensors, since safe loading admits no NumPy types."""
    if isinstance(value, np.ndarray):
        return {"array": torch.from_numpy(value.copy())}
    return _within(value, _stored)


def _revived(value: Any) -> Any:
    if isinstance(value, dict) and list(value) == ["array"] and torch.is_tensor(value["array"]):
        return value["array"].numpy()
    return _within(value, _revived)


def _within(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: change(item) for key, item in value.items()}
    return [change(item) for item in value] if isinstance(value, list) else value
