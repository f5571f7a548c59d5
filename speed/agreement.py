"""Trains each method briefly on generated rows in several ways, and says how far the outcomes differ.

    python -m speed.agreement DEVICE METHOD...

It prints a line of JSON for each method, and stops early if an error has spoilt the device.
"""

import dataclasses
import json
import sys
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch

import benchmark as bench
from benchmark._api.prediction import arrays_of
from benchmark._engine import devices
from benchmark._engine.failures import cause_of
from benchmark._engine.fitting import Fitter, Task, predict
from benchmark._engine.tensors import tensors_of
from benchmark._engine.torch_internals import DispatchMode, mutates
from benchmark._pipeline.planning import plan_for
from benchmark._plugins.loading import select_one

# A graph holds its learning rate in float32, which leaves 1e-7 in float64. A wrong step leaves far more.
TOLERANCES = {"float32": 1e-3, "float64": 1e-5}

_SHAPE = bench.DataShape((5, 3, 4), classes=3, rows=37)
_SETTINGS = {"epochs": 4, "batch_size": 16}  # Each graph is replayed, and each epoch ends in a short batch.
_SEEDS = (1, 2)
_DECISIONS = ("decision", "uncertainty_score")  # Rounding may break a tie the other way.


class Trained(NamedTuple):
    arrays: dict[str, np.ndarray]  # The predictions and weights of every seed.
    path: str
    notice: str


class DrawsOnCpu(DispatchMode):
    """A GPU has its own random generator. With this, its training gets the dropout masks of the CPU's."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.nondeterministic_seeded not in func.tags:
            return func(*args, **kwargs)
        place = kwargs.get("device") or next((x.device for x in args if torch.is_tensor(x)), "cpu")
        elsewhere = {
            key: torch.device("cpu") if key == "device" else _to(x, "cpu") for key, x in kwargs.items()
        }
        drawn = func(*_to(args, "cpu"), **elsewhere)
        return kwargs.get("out", args[0]).copy_(drawn) if mutates(func) else _to(drawn, place)


def _to(value: Any, place: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_to(each, place) for each in value)
    return value.to(place) if torch.is_tensor(value) else value


def rows_for(seed: int, device: str, dtype: str) -> bench.TrainingRows:
    rng = np.random.default_rng(seed)
    labels = rng.permutation(_SHAPE.rows) % _SHAPE.classes
    views = tuple(rng.random((_SHAPE.rows, d)) + rng.random((_SHAPE.classes, d))[labels] for d in _SHAPE.dims)
    return bench.TrainingRows(tuple((view / 2).astype(dtype) for view in views), labels, seed, device)


def train(entry: Any, device: str, engine: str, dtype: str, draws_on_cpu: bool = False) -> Trained:
    known = {field.name for field in dataclasses.fields(entry.cls.Config)}
    config = entry.config(None, {name: value for name, value in _SETTINGS.items() if name in known})
    tasks = [Task(rows_for(seed, device, dtype)) for seed in (_SEEDS if entry.neural else _SEEDS[:1])]
    plan = plan_for(entry, config, _SHAPE, len(tasks), device, engine).plan
    arrays: dict[str, np.ndarray] = {}
    with DrawsOnCpu() if draws_on_cpu else nullcontext():
        for task, fitted in Fitter(entry.cls, config, _SHAPE.classes).fit(tasks, plan):
            if isinstance(fitted, BaseException):
                raise fitted
            plan, seed = fitted.plan, task.rows.seed
            outputs = arrays_of(predict(fitted.model, rows_for(0, device, dtype).views, seed, device))
            # In float32, Adam makes whole steps of the rounding in a gradient that should be 0.
            if isinstance(fitted.model, bench.NeuralMethod) and dtype == "float64":
                outputs |= {name: x.detach().cpu().numpy() for name, x in tensors_of(fitted.model).items()}
            arrays |= {f"{seed}/{name}": array for name, array in outputs.items() if name not in _DECISIONS}
    return Trained(arrays, plan.path, plan.notice)


def difference(these: dict[str, np.ndarray], those: dict[str, np.ndarray]) -> float:
    """The largest difference, relative for values above 1. What is not a number differs from everything."""
    if {name: x.shape for name, x in these.items()} != {name: x.shape for name, x in those.items()}:
        return np.inf
    gaps = [0.0]
    for name in these:
        this, that = np.asarray(these[name], float), np.asarray(those[name], float)
        unequal = this != that
        gaps += list(np.abs(this[unequal] - that[unequal]) / np.maximum(1, np.abs(that[unequal])))
    return float(np.nan_to_num(np.max(gaps), nan=np.inf, posinf=np.inf))


def verdict(trained: Trained, reference: Trained, path: str, dtype: str) -> tuple[bool, str]:
    gap = difference(trained.arrays, reference.arrays)
    if gap > TOLERANCES[dtype]:
        return False, f"differs by {gap:.0e} in {dtype}"
    if trained.path != path:  # Agreement then says nothing of the path that was asked for.
        return False, f"fell back to {trained.path}: {trained.notice}"
    return True, f"{gap:.0e}" if gap else "0"


def compare(entry: Any, device: str, column: str, dtype: str) -> tuple[bool, str]:
    """`column` is a path, to compare with plain steps on the device, or "device", to compare with the CPU."""
    try:
        if column != "device":
            return verdict(
                train(entry, device, column, dtype), train(entry, device, "eager", dtype), column, dtype
            )
        on_cpu = train(entry, "cpu", "eager", dtype)
        return verdict(train(entry, device, "eager", dtype, draws_on_cpu=True), on_cpu, on_cpu.path, dtype)
    except Exception as error:
        return False, cause_of(error)


def main(device: str, *methods: str) -> None:
    devices.occupy(device)
    dtypes = ["float32"] if device == "mps" else list(TOLERANCES)
    for name in methods:
        entry, found = select_one(name), {}
        for column in ("device", "traced", "graph") if entry.neural else ("device",):
            agreed, texts = zip(*(compare(entry, device, column, dtype) for dtype in dtypes), strict=True)
            found[column] = all(agreed), ", ".join(texts)
        print(json.dumps({"method": name, "found": found}), flush=True)
        if not devices.release(device):
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
