"""Fair tuning: the same number of trials for every method, judged inside each seed's own training rows."""

import dataclasses
import itertools
import logging
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmark._errors import BenchError
from benchmark._runner.cells import Cell
from benchmark._runner.needs import Histories, stored_runs
from benchmark._runner.session import Session, Summary
from benchmark._store.folder import DamagedRecord, ResultsFolder
from benchmark._store.record import Result

log = logging.getLogger("benchmark")

_PROBABILITY_FLOOR = 1e-12


def candidates(cell: Cell, trials: int) -> list[dict[str, Any]]:
    """The method's defaults, then its search space in a fixed random order. More trials extend fewer."""
    space = {key: values for key, values in cell.entry.search_space.items() if key not in cell.settings}
    if not space:
        raise BenchError(
            f"{cell.entry.name} has nothing to tune: give its class a search_space of free settings"
        )
    grid = [
        cell.entry.parse(dict(zip(space, values, strict=True)))
        for values in itertools.product(*space.values())
    ]
    random.Random(0).shuffle(grid)
    defaults = {key: getattr(cell.config(cell.settings), key) for key in space}
    return [defaults, *(point for point in grid if point != defaults)][:trials]


def tune(session: Session, cells: Sequence[Cell]) -> Summary:
    """Run the trials, then retrain each seed on all its training rows with the settings that it chose."""
    folder, budget = session.folder, session.protocol.trials
    points = {cell: candidates(cell, budget) for cell in cells}
    for name, count in {
        cell.entry.name: len(own) for cell, own in points.items() if len(own) < budget
    }.items():
        log.warning("%s has only %d different settings to try, so it tries them all", name, count)
    trials = {cell: [_trial(cell, point) for point in own] for cell, own in points.items()}
    tried = session.run([trial for own in trials.values() for trial in own])
    finals, hopeless, waiting, histories = [], [], 0, Histories(folder)
    for cell, own in trials.items():
        stored = [stored_runs(trial, histories) for trial in own]
        if any(len(records) < len(cell.replicates) for records in stored):
            waiting += 1
            continue
        chosen = {}
        for replicate in cell.replicates:
            records = enumerate(each[replicate] for each in stored)
            if scores := {i: _score(folder, record) for i, record in records if isinstance(record, Result)}:
                chosen[replicate] = points[cell][max(scores, key=scores.__getitem__)]
            else:
                hopeless.append(stored[0][replicate])
        if chosen:
            finals.append(dataclasses.replace(cell, replicates=chosen))
    if waiting:
        log.info("%d cells wait for their trials: once those finish, the same command retrains them", waiting)
    if tried.failures:
        log.warning("%d trials failed and cannot be chosen: bench status has the causes", len(tried.failures))
    # Shards see different cells ready at different times, so only the trials can be shared out exactly.
    final = session.run(finals, sharded=False)
    return dataclasses.replace(
        final,
        reused=tried.reused + final.reused,
        finished=tried.finished + final.finished,
        failures=[*hopeless, *final.failures],
        left=tried.left + final.left,
        left_runs=tried.left_runs + final.left_runs,
    )


def _trial(cell: Cell, point: dict[str, Any]) -> Cell:
    return dataclasses.replace(
        cell, replicates=dict.fromkeys(cell.replicates, point), conditions=(), trial=True
    )


def _score(folder: ResultsFolder, record: Result) -> tuple[float, float]:
    """Held-out accuracy, then −log-loss."""
    try:
        arrays = folder.arrays(record, ("labels", "last/predicted", "last/true_probability"))
    except DamagedRecord as error:
        raise BenchError(str(error)) from None
    accuracy = np.mean(arrays["last/predicted"][0] == arrays["labels"])
    return float(accuracy), float(
        np.log(np.maximum(arrays["last/true_probability"][0], _PROBABILITY_FLOOR)).mean()
    )
