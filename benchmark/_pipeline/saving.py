"""A trained model as arrays in a file, and back."""

import contextlib
import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmark._api.base import Method, TrainingRows
from benchmark._api.prediction import arrays_of
from benchmark._engine.fitting import Fitted, rebuilt
from benchmark._engine.plan import Plan
from benchmark._engine.selection import History
from benchmark._engine.tensors import kept_tensors, move, restore
from benchmark._errors import BenchError
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.model import TrainedModel, shape_of
from benchmark._pipeline.parts import Parts
from benchmark._pipeline.training import Recipe, refit, training_rows
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol.calibration import Calibration
from benchmark._protocol.scaling import ViewScaler
from benchmark._store import model_file
from benchmark._store.model_file import Description, ModelFile

log = logging.getLogger("benchmark")

KEEP_UP_TO = 32 * 2**20  # Bytes of one model. A run has one for each selection rule.
_COMPARED_ROWS = 256


def keep(path: Path, model: TrainedModel, parts: Parts, rules: Sequence[str]) -> None:
    """Keep a run's model, if it is small enough and arrays alone can rebuild it."""
    path.unlink(missing_ok=True)
    with contextlib.suppress(Exception):  # A result matters more than its model, which can be trained again.
        file = _with_states(model, KEEP_UP_TO)
        if file and _is_faithful(file, model, parts):
            model_file.write(path, dataclasses.replace(file, rules=list(rules)))


def save(path: Path, model: TrainedModel, parts: Parts) -> bool:
    """Write the file, whatever it takes, and return whether it holds training rows."""
    file = _with_states(model)
    if file and _is_faithful(file, model, parts):
        model_file.write(path, file)
        return model.entry.cls.holds_training_rows
    if file:
        name = model.entry.name
        log.warning(
            "warning: %s predicts from more than its saved arrays, so its training rows are saved", name
        )
    rows, file = training_rows(model, parts), _without_states(model)
    columns = {"labels": rows.labels, "groups": rows.groups, "present": rows.present}
    columns |= {f"view{v}": view for v, view in enumerate(rows.views)}
    file.groups["rows"] = {name: x for name, x in columns.items() if x is not None}
    model_file.write(path, file)
    return True


def load(file: ModelFile, entry: MethodEntry, device: str) -> TrainedModel:
    about, groups = file.description, file.groups
    entry = entry.at(about.config)
    config, views = entry.config(None, about.config), range(len(about.view_dims))
    fitted = {}
    if rows := groups.get("rows"):
        log.info("%s saves no state, so it is fitted again on the stored rows", entry.name)
        scaled, present = tuple(rows[f"view{v}"] for v in views), rows.get("present")
        training = TrainingRows(scaled, rows["labels"], about.seed, device, rows.get("groups"), present)  # type: ignore[arg-type]
        fitted["last"] = refit(Recipe(entry, config, device), about, training)
    else:
        for rule, state in (_by_rule(groups, "state") or {"last": {}}).items():
            with entry.running(), rebuilt(entry.cls, shape_of(about), config, about.seed, device) as method:
                _load_state(method, state, about, device)
            fitted[rule] = Fitted(method, History(), Plan("own"), 0.0)
    scalers = [ViewScaler(**groups[f"scaler{v}"]) for v in views]
    calibrations = {rule: Calibration(**arrays) for rule, arrays in _by_rule(groups, "calibration").items()}
    return TrainedModel(entry, about, scalers, fitted, device, calibrations)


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
    return ModelFile(model.description, model.entry.identity.code, groups, model.entry.inputs())


def _with_states(model: TrainedModel, limit: float = np.inf) -> ModelFile | None:
    file, entry, about = _without_states(model), model.entry, model.description
    wanted = None
    if entry.neural and not entry.identity.versioned:  # Leave out what a step left behind.
        config = entry.config(None, about.config)
        with entry.running(), rebuilt(entry.cls, shape_of(about), config, about.seed, model.device) as twin:
            wanted = set(kept_tensors(twin))
    for rule, fitted in model.fitted.items():
        with entry.running(), fitted.at(rule) as method:
            if isinstance(method, Method):
                state = method.state()
            else:
                state = {name: x.detach().cpu().numpy() for name, x in kept_tensors(method).items()}
                state = {name: array for name, array in state.items() if wanted is None or name in wanted}
        if state is None or sum(np.asarray(array).nbytes for array in state.values()) > limit:
            return None
        file.groups[_group("state", rule)] = state
    return file


def _is_faithful(file: ModelFile, model: TrainedModel, parts: Parts) -> bool:
    """Whether a new instance that loads the arrays predicts as the model does. Tests show it of built-ins."""
    if model.entry.identity.versioned:
        return True
    views, rules = parts.rows.take(parts.train[:_COMPARED_ROWS]).views, list(model.fitted)
    expected = evaluate(model, views, rules)
    with contextlib.suppress(Exception):  # The twin may lack an attribute that training made.
        found = evaluate(load(file, model.entry, model.device), views, rules)
        return all(
            np.allclose(getattr(found[rule], name), array, atol=1e-5)
            for rule in rules
            for name, array in arrays_of(expected[rule]).items()
        )
    return False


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
