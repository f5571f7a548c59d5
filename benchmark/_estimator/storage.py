"""A model file: safetensors, with a description as JSON in its header. Loading runs no code from it."""

import contextlib
import dataclasses
import json
import logging
import tempfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import torch
from safetensors.numpy import save

from benchmark._api.base import Method, TrainingRows
from benchmark._api.prediction import arrays_of
from benchmark._engine import streams
from benchmark._engine.fitting import predict
from benchmark._engine.selection import Model
from benchmark._engine.tensors import move, restore, tensors_of
from benchmark._errors import BenchError
from benchmark._estimator.fitted import Description, FittedModel, train_alone
from benchmark._files import atomic, digest
from benchmark._plugins.code import code_hash
from benchmark._plugins.registry import Entry
from benchmark._protocol.calibration import Calibration
from benchmark._protocol.scaling import ViewScaler
from benchmark._store.record import from_json

log = logging.getLogger("benchmark")

FORMAT = 1
_HEADER = "tmur-bench"
_COMPARED_ROWS = 256


def check_destination(path: Path) -> None:
    """Fail before training, not after it. An earlier model may be replaced, but no other file."""
    if path.exists() and path.stat().st_size:
        try:
            _read(path)
        except BenchError:
            raise BenchError(f"{path} exists and is not a model: choose another name") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def save_model(path: Path, fitted: FittedModel, rows: TrainingRows) -> bool:
    """Write the file, and return whether it holds training rows."""
    model = fitted.model
    cls: type = type(model)
    groups: dict[str, Mapping[str, np.ndarray]] = {
        f"scaler{v}": vars(s) for v, s in enumerate(fitted.scalers)
    }
    groups["calibration"] = vars(fitted.calibration) if fitted.calibration else {}
    if (state := _faithful_state(fitted, rows)) is not None:
        groups["state"] = state
    else:
        columns = {"labels": rows.labels, "groups": rows.groups} | {
            f"view{v}": x for v, x in enumerate(rows.views)
        }
        groups["rows"] = {name: x for name, x in columns.items() if x is not None}
    arrays = {
        f"{p}/{name}": np.array(x, order="C") for p, group in groups.items() for name, x in group.items()
    }
    header = {
        "format": FORMAT,
        "code": code_hash(cls),
        "description": dataclasses.asdict(fitted.description),
    }
    header["checksum"] = _checksum(header["description"], arrays)
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, {_HEADER: json.dumps(header)}))
    return model.holds_training_rows or "rows" in groups


def load_model(path: Path, find: Callable[[str], Entry], device: str) -> FittedModel:
    """`find` gives the registered method of a name."""
    description, code, arrays = _read(path)

    def group(prefix: str) -> dict[str, np.ndarray]:
        return {name.partition("/")[2]: x for name, x in arrays.items() if name.startswith(f"{prefix}/")}

    entry = find(description.method)
    if code != code_hash(entry.cls):
        log.warning("warning: the code of %s has changed since %s was saved", entry.name, path)
    config = entry.config(None, description.config)
    if rows := group("rows"):
        log.info("%s saves no state, so it is fitted again on the stored rows", entry.name)
        views = tuple(rows[f"view{v}"] for v in range(len(description.view_dims)))
        training = TrainingRows(views, rows["labels"], description.seed, device, rows.get("groups"))
        model = train_alone(entry, config, description.shape, training)
    else:
        model = _build(entry.cls, config, description, device)
        _load_state(model, group("state"), device)
    scalers = [ViewScaler(**group(f"scaler{v}")) for v in range(len(description.view_dims))]
    calibration = Calibration(**group("calibration")) if group("calibration") else None
    return FittedModel(description, model, scalers, calibration, device)


def _faithful_state(fitted: FittedModel, rows: TrainingRows) -> dict[str, np.ndarray] | None:
    """The model's arrays, if a new instance that loads them predicts as the model does."""
    model, about = fitted.model, fitted.description
    twin = _build(type(model), model.config, about, fitted.device)
    if isinstance(model, Method):
        state = model.state()
    else:
        own = tensors_of(model)
        state = {name: own[name].detach().cpu().numpy() for name in tensors_of(twin) if name in own}
    if state is None:
        return None
    views = [view[:_COMPARED_ROWS] for view in rows.views]
    expected = arrays_of(predict(model, views, about.seed, fitted.device))
    with contextlib.suppress(Exception):  # The twin may lack an attribute that training made.
        _load_state(twin, state, fitted.device)
        found = arrays_of(predict(twin, views, about.seed, fitted.device))
        if all(np.allclose(found[name], array, atol=1e-5) for name, array in expected.items()):
            return state
    log.warning(
        "warning: %s predicts from more than its saved arrays, so its training rows are saved", about.method
    )
    return None


def _build(cls: Any, config: Any, about: Description, device: str) -> Any:
    with streams.borrowed_generators(torch.device(device)):
        streams.seed_for_building(about.seed, torch.device(device))  # For any random choice kept in Python.
        return cls(about.shape, config)


def _load_state(model: Model, state: dict[str, np.ndarray], device: str) -> None:
    if isinstance(model, Method):
        model.load_state(state)
        return
    resized = [name for name, p in model.named_parameters() if name in state and p.shape != state[name].shape]
    if differing := sorted(set(tensors_of(model)) ^ set(state)) + resized:
        raise BenchError(f"the saved model and the method's present code differ in {differing[0]}")
    move(model, torch.device(device), torch.float32)
    restore(model, {name: torch.tensor(x) for name, x in state.items()})


def _read(path: Path) -> tuple[Description, str, dict[str, np.ndarray]]:
    try:
        with safetensors.safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})[_HEADER])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer = header["format"] > FORMAT
        if not newer and header["checksum"] == _checksum(header["description"], arrays):
            return from_json(Description, header["description"]), header["code"], arrays
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        newer = False
    if newer:
        raise BenchError(f"{path} has model format {header['format']}: upgrade tmur-bench to read it")
    raise BenchError(f"{path} is damaged, or is not a model that bench fit wrote")


def _checksum(description: Any, arrays: Mapping[str, np.ndarray]) -> str:
    return digest([description, {name: [x.shape, zlib.crc32(x.tobytes())] for name, x in arrays.items()}])
