"""Has a run's kept model predict the run's test rows again, for the outputs that are too large to store."""

import functools
import itertools
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmark._api.prediction import Prediction
from benchmark._data import DataOptions, Dataset, load
from benchmark._errors import BenchError
from benchmark._pipeline import saving
from benchmark._pipeline.parts import split
from benchmark._pipeline.recording import Scorer
from benchmark._plugins import damage, loading, registry
from benchmark._plugins.damage import CLEAN
from benchmark._store import model_file
from benchmark._store.record import Request


def replayed(path: Path, run: Request, rule: str, condition: str) -> list[Prediction]:
    """One prediction for each draw of the condition. A user's plugins must be loaded already."""
    name, data = run.method.name, run.dataset
    loading.load(kinds=["method", "condition", "scenario"], methods=[name])
    if name not in registry.methods:
        raise BenchError(f"the kept model needs the method {name}, so give its file as a plugin")
    scenario = damage.named("scenario", run.scenario) if run.scenario else None
    spoiling = None if condition == CLEAN else damage.named("condition", condition)
    dataset = _dataset(data.location or data.name, data.content_hash)
    parts = split(dataset, run.protocol, run.seed, run.fold, run.trial, scenario)
    model = replace(saving.load(model_file.read(path), registry.methods[name], "cpu"), gives_features=True)
    return [predictions[rule] for _, predictions in Scorer(model, parts, [rule]).draws(spoiling)]


@functools.lru_cache(maxsize=1)
def _dataset(source: str, content_hash: str) -> Dataset:
    """A record does not say how gaps were treated, so each way is tried."""
    for impute, drop in itertools.product((False, True), repeat=2):
        with suppress(BenchError):
            dataset = load(
                source,
                DataOptions(
                    offline=True, impute=impute, drop_incomplete=drop, keep_absent=True, device="cpu"
                ),
            )
            if dataset.content_hash == content_hash:
                return dataset
    raise BenchError(f"the kept model needs the run's data, but {source} is gone or has changed: restore it")
