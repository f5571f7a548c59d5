"""A trained model as arrays in a file, and back."""

import contextlib
import dataclasses
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmark._api.base import Method, TrainingRows
from benchmark._api.prediction import Prediction, arrays_of
from benchmark._engine.fitting import Fitted, predict, rebuilt
from benchmark._engine.selection import History
from benchmark._engine.tensors import kept_tensors, move, restore
from benchmark._errors import BenchError
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.model import TrainedModel, shape_of
from benchmark._pipeline.parts import Parts
from benchmark._pipeline.planning import plain
from benchmark._pipeline.training import Recipe, refit, training_rows
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol.calibration import Calibration
from benchmark._protocol.scaling import ViewScaler
from benchmark._protocol.unit_space import raw_rows
from benchmark._store import model_file
from benchmark._store.model_file import Description, ModelFile

log = logging.getLogger("benchmark")

KEEP_UP_TO = 32 * 2**20  # Bytes of one model. A run has one for each selection rule.
_COMPARED_ROWS = 256
_PROBE_ROWS, _PROBE_TOLERANCE = 64, 1e-3


def keep(path: Path, model: TrainedModel, parts: Parts, rules: Sequence[str]) -> None:
    """Keep a run's model, if it is small enough and arrays alone can rebuild it."""
    with contextlib.suppress(Exception):  # A result matters more than its model, which can be trained again.
        if file := _as_arrays(model, parts, model.entry, KEEP_UP_TO):
            model_file.write(path, dataclasses.replace(file, rules=list(rules)))


def save(path: Path, model: TrainedModel, parts: Parts, fresh: MethodEntry) -> bool:
    """Write the file, whatever it takes, and return whether it holds training rows.

    `fresh` is the method imported anew, as whoever opens the file will have it.
    """
    if file := _as_arrays(model, parts, fresh):
        model_file.write(path, file)
        return model.entry.cls.holds_training_rows
    log.warning("warning: arrays alone cannot rebuild %s, so its training rows are saved", model.entry.name)
    rows, file = training_rows(model, parts), _without_states(model)
    columns = {"labels": rows.labels, "groups": rows.groups, "present": rows.present}
    columns |= {f"view{v}": view for v, view in enumerate(rows.views)}
    file.groups["rows"] = {name: x for name, x in columns.items() if x is not None}
    model_file.write(path, file)
    return True


def load(file: ModelFile, entry: MethodEntry, device: str) -> TrainedModel:
    about, groups = file.description, file.groups
    config, views = entry.config(None, about.config), range(len(about.view_dims))
    fitted = {}
    if rows := groups.get("rows"):
        log.info("%s saves no state, so it is fitted again on the stored rows", entry.name)
        scaled, present = tuple(rows[f"view{v}"] for v in views), rows.get("present")
        training = TrainingRows(scaled, rows["labels"], about.seed, device, rows.get("groups"), present)  # type: ignore[arg-type]
        fitted["last"] = refit(Recipe(entry, config, device), about, training)
    else:
        for rule, state in (_by_rule(groups, "state") or {"last": {}}).items():
            with entry.running():
                method = rebuilt(entry.cls, shape_of(about), config, about.seed, device)
                _load_state(method, state, about, device)
            fitted[rule] = Fitted(method, History(), plain(entry), 0.0)
    scalers = [ViewScaler(**groups[f"scaler{v}"]) for v in views]
    calibrations = {rule: Calibration(**arrays) for rule, arrays in _by_rule(groups, "calibration").items()}
    reserved = None
    if held := groups.get("reserved"):
        reserved = raw_rows([held[f"view{v}"] for v in views], held["labels"])
    return TrainedModel(entry, about, scalers, fitted, device, calibrations, reserved)


def predicts_as_saved(model: TrainedModel, file: ModelFile) -> bool | None:
    """Whether a loaded model gives what it gave when it was saved. None if the file cannot tell."""
    if "probe" not in file.groups:
        return None
    gaps = np.abs(_probe(model) - file.groups["probe"]["outputs"]).max(1)
    return bool(np.mean(~(gaps <= _PROBE_TOLERANCE)) < 0.05)  # Rounding may tip a few rows over a threshold.


def _probe(model: TrainedModel, draw: int = 0) -> np.ndarray:
    """Its outputs for made-up rows, which reveal nothing of the data."""
    about, rng = model.description, np.random.default_rng(0)
    dtype = np.float64 if about.precision == "float64" else np.float32
    views = [rng.random((_PROBE_ROWS, width)).astype(dtype) for width in about.view_dims]
    found = model.call("last", predict, views, about.seed + draw, model.device)
    return np.column_stack([x for x in (found.probabilities, found.uncertainty) if x is not None])


def _group(kind: str, rule: str) -> str:
    return kind if rule == "last" else f"{kind}@{rule}"


def _by_rule(
    groups: Mapping[str, Mapping[str, np.ndarray]], kind: str
) -> dict[str, Mapping[str, np.ndarray]]:
    return {
        name.partition("@")[2] or "last": x for name, x in groups.items() if name.partition("@")[0] == kind
    }


def _without_states(model: TrainedModel) -> ModelFile:
    groups: dict[str, Mapping[str, np.ndarray]] = {f"scaler{v}": vars(s) for v, s in enumerate(model.scalers)}
    groups |= {_group("calibration", rule): vars(each) for rule, each in model.calibrations.items()}
    if rows := model.reserved:
        groups["reserved"] = {"labels": rows.labels} | {f"view{v}": x for v, x in enumerate(rows.views)}
    if not model.entry.built_in:
        with contextlib.suppress(Exception):  # It may refuse such rows, or predict at random.
            if np.allclose(outputs := _probe(model), _probe(model, draw=1), atol=_PROBE_TOLERANCE / 10):
                groups["probe"] = {"outputs": outputs}
    return ModelFile(model.description, model.entry.identity.code, groups)


def _as_arrays(
    model: TrainedModel, parts: Parts, fresh: MethodEntry, limit: float = np.inf
) -> ModelFile | None:
    """None unless a new instance that loads the arrays predicts as the model does, as a built-in's will."""
    entry, about, rules = model.entry, model.description, list(model.fitted)
    states = {}
    for rule in rules:
        if (state := model.call(rule, _state, limit)) is None:
            return None
        states[_group("state", rule)] = state
    file = _without_states(model)
    if entry.built_in:
        return dataclasses.replace(file, groups=file.groups | states)
    clean = parts.rows.take(parts.train[:_COMPARED_ROWS]).views
    trials: list[tuple[Sequence[np.ndarray], dict[str, Prediction]]] = []
    trials.append((clean, evaluate(model, clean, rules, spoilt=True)))
    for views in _spoilt(clean):
        with contextlib.suppress(Exception):  # It may refuse such rows.
            trials.append((views, evaluate(model, views, rules, spoilt=True)))
    with contextlib.suppress(Exception):  # The twin may lack an attribute that training made.
        if entry.neural:  # Leave out what a step left behind.
            with fresh.running():
                config = fresh.config(None, about.config)
                wanted = kept_tensors(rebuilt(fresh.cls, shape_of(about), config, about.seed, model.device))
            states = {group: _only(state, wanted) for group, state in states.items()}
        file = dataclasses.replace(file, groups=file.groups | states)
        twin = load(file, fresh, model.device)
        if all(_alike(evaluate(twin, views, rules, spoilt=True), expected) for views, expected in trials):
            return file
    return None


def _spoilt(views: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """A model may hold something that it needs only for rows that are noisy, or lack a view."""
    rng, turn = np.random.default_rng(0), np.arange(len(views[0]))[:, None] % len(views)
    yield [x + 10 * np.nan_to_num(x).std(0) * rng.normal(size=x.shape) for x in views]
    if len(views) > 1:
        yield [np.where(turn == v, np.nan, x) for v, x in enumerate(views)]


def _alike(found: Mapping[str, Prediction], expected: Mapping[str, Prediction]) -> bool:
    return all(
        np.allclose(getattr(found[rule], name), array, atol=1e-5, equal_nan=True)
        for rule, prediction in expected.items()
        for name, array in arrays_of(prediction).items()
    )


def _state(method: Any, limit: float) -> Mapping[str, np.ndarray] | None:
    if isinstance(method, Method):
        state = method.state()
    else:
        state = {name: x.detach().cpu().numpy() for name, x in kept_tensors(method).items()}
    return None if state is None or sum(np.asarray(x).nbytes for x in state.values()) > limit else state


def _only(state: Mapping[str, np.ndarray], names: Collection[str]) -> dict[str, np.ndarray]:
    return {name: array for name, array in state.items() if name in names}


def _load_state(method: Any, state: Mapping[str, np.ndarray], about: Description, device: str) -> None:
    if isinstance(method, Method):
        method.load_state(dict(state))
        return
    resized = [
        name for name, p in method.named_parameters() if name in state and p.shape != state[name].shape
    ]
    if differing := sorted(set(kept_tensors(method)) ^ set(state)) + resized:
        raise BenchError(f"the saved model and the method's present code differ in {differing[0]}")
    move(method, torch.device(device), torch.float64 if about.precision == "float64" else torch.float32)
    restore(method, {name: torch.tensor(x) for name, x in state.items()})
