"""The checks that train a method twice and compare. A user's trains in fresh processes, as in a run."""

import logging
import math
import statistics
import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from benchmark._api.prediction import BadOutput
from benchmark._check import problems
from benchmark._check.subject import BRIEFLY, Subject, test_views
from benchmark._engine.failures import Untraceable, cause_of
from benchmark._engine.plan import Plan
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.planning import plain
from benchmark._pipeline.training import Recipe, train
from benchmark._plugins.loading import select_one
from benchmark._plugins.ownership import place_of
from benchmark._protocol.protocol import SEEDS

_RULES = ("last", "oracle")
_BUILT_IN_EPOCHS = 3  # Their tests go further.
_LEAST_STEPS, _MOST_ROWS = 2000, 4000  # A warm-up may be counted in steps as well as in epochs.
_ROUNDING = 1e-4


def repeatability(subject: Subject) -> None:
    one = {"seeds": [0], "rows": 68, "settings": subject.shortened(BRIEFLY), "precision": "float32"}
    first, second = _trainings(subject, [one, one])
    if error := first.get("error") or second.get("error"):
        raise BadOutput(error)
    if _difference(first["seeds"][0], second["seeds"][0], 0 if subject.device == "cpu" else _ROUNDING):
        raise BadOutput(
            "two trainings with one seed differ, so its runs could never be reused: draw with torch's "
            "generator, or with one made from rows.seed"
        )


def traceability(subject: Subject) -> str | None:
    """All its epochs, in float64: plainly for two seeds, and traced for a stack that holds them."""
    entry, says = subject.entry, subject.entry.cls.traceable
    if not (entry.neural or says):
        return "it trains itself, one seed at a time"
    settings, batch = subject.settings, getattr(subject.config, "batch_size", 64)
    if entry.built_in:
        settings, rows, seeds = subject.shortened(_BUILT_IN_EPOCHS), batch if batch <= 256 else 68, [0, 1]
    else:
        batches = math.ceil(_LEAST_STEPS / getattr(subject.config, "epochs", _LEAST_STEPS))
        rows, seeds = min(batches * batch, _MOST_ROWS), list(range(len(SEEDS))) if entry.neural else [0]
    shared = {"rows": max(rows, 8), "settings": settings, "precision": "float64"}
    ends = sorted({0, seeds[-1]})
    wanted = [shared | {"seeds": seeds, "traced": True}, *(shared | {"seeds": [seed]} for seed in ends)]
    traced, *alone = _trainings(subject, wanted)
    if error := next((each["error"] for each in alone if "error" in each), None):
        if says:
            raise BadOutput(f"{error}; in float64 too, make tensors like the inputs")
        return f"not tried, as it does not train in float64: {error}"
    if "untraceable" in traced:
        advice = "slow: it says traceable = True, but" if says else "leave out traceable = True:"
        return f"{advice} {traced['untraceable']}"
    pairs = ((traced["seeds"][seed], each["seeds"][0]) for seed, each in zip(ends, alone, strict=True))
    fault = traced.get("error") or next(filter(None, (_difference(*pair, _ROUNDING) for pair in pairs)), None)
    if fault and says:
        raise BadOutput(f"remove traceable = True, or keep all that changes in buffers: traced, {fault}")
    if fault:
        return f"leave out traceable = True: traced, {fault}"
    if entry.built_in or not (traced["epoch"] and alone[0]["epoch"]):
        return None if says else "traceable = True is safe"
    gain = alone[0]["epoch"] * len(seeds) / traced["epoch"]
    return f"traceable = True is safe, and makes the epochs of this small problem {gain:.1f} times as fast"


def trained(
    name: str,
    files: Sequence[str],
    device: str,
    seeds: Sequence[int],
    rows: int,
    settings: dict[str, Any],
    precision: str,
    traced: bool = False,
) -> dict[str, Any]:
    """As JSON: each seed's learning curves and outputs, and the seconds of an epoch."""
    entry = select_one(name, files)
    plan = Plan("traced", len(seeds)) if traced and entry.neural else plain(entry)
    if not entry.built_in:  # This process ends with the call.
        entry.cls.traceable = traced
        logging.getLogger("benchmark").setLevel(logging.ERROR)
    data = [problems.dataset(rows=rows, views=max(3, entry.cls.min_views), seed=seed) for seed in seeds]
    recipe = Recipe(
        entry, entry.config(None, settings), device, precision, rules=_RULES[1:], steps_aside=False
    )
    stack, times, found = list(map(problems.parts_of, data, seeds)), [], []
    try:
        for parts, model in train(
            recipe, stack, plan, on_progress=lambda _: times.append(time.perf_counter())
        ):
            if isinstance(model, BaseException):
                raise model
            outputs = {f"its curve {k}": curve for k, curve in model.fitted["last"].history.curves.items()}
            for rule, each in evaluate(model, test_views(parts.dataset), _RULES).items():
                columns = [x for x in (each.probabilities, each.uncertainty) if x is not None]
                outputs[f"its prediction under the rule {rule}"] = np.column_stack(columns).tolist()
            found.append(outputs)
    except Untraceable as error:
        return {"untraceable": str(error)}
    except (Exception, SystemExit) as error:
        return {"error": cause_of(error) + place_of(error)}
    return {"seeds": found, "epoch": statistics.median([b - a for a, b in pairwise(times)] or [0])}


def _trainings(subject: Subject, wanted: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    files = [str(file.resolve()) for file in subject.files]
    each: list[dict[str, Any]] = [
        {"name": subject.entry.name, "files": files, "device": subject.device} | one for one in wanted
    ]
    if subject.entry.built_in:
        return [trained(**arguments) for arguments in each]
    return subject.workers.call(subject.device, f"{__name__}:trained", each)


def _difference(these: dict[str, Any], those: dict[str, Any], tolerance: float) -> str | None:
    for name in these | those:
        ours, theirs = np.array(these.get(name, [])), np.array(those.get(name, []))
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True):
            return f"{name} differs from plain PyTorch's"
    return None
