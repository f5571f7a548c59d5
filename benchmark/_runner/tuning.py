"""Fair tuning: the same number of trials for every method, judged inside each seed's own training rows."""

import dataclasses
import itertools
import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmark._errors import BenchError
from benchmark._runner.grid import Assignment
from benchmark._runner.session import Session, Summary
from benchmark._store.folder import DamagedRecord, ResultsFolder
from benchmark._store.record import Result

log = logging.getLogger("benchmark")

_PROBABILITY_FLOOR = 1e-12


def candidates(assignment: Assignment, trials: int) -> list[dict[str, Any]]:
    """The method's defaults, then its search space in a fixed random order. More trials extend fewer."""
    space = {
        key: values for key, values in assignment.entry.search_space.items() if key not in assignment.settings
    }
    if not space:
        raise BenchError(
            f"{assignment.entry.name} has nothing to tune: give its class a search_space of free settings"
        )
    grid = [
        assignment.entry.parse(dict(zip(space, values, strict=True)))
        for values in itertools.product(*space.values())
    ]
    random.Random(0).shuffle(grid)
    defaults = {key: getattr(assignment.config(), key) for key in space}
    return [defaults, *(point for point in grid if point != defaults)][:trials]


def tune(session: Session, assignments: Sequence[Assignment]) -> Summary:
    """Run the trials, then retrain each seed on all its training rows with the settings that it chose."""
    protocol = session.protocol
    trials = [
        [
            dataclasses.replace(
                assignment, protocol=assignment.protocol.for_trials(), chosen=point, trial=True
            )
            for point in candidates(assignment, protocol.trials)
        ]
        for assignment in assignments
    ]
    for name, count in {
        each[0].entry.name: len(each) for each in trials if len(each) < protocol.trials
    }.items():
        log.warning("%s has only %d different settings to try, so it tries them all", name, count)
    tried = session.run([trial for each in trials for trial in each])
    finals, hopeless, waiting = [], [], 0
    for assignment, own in zip(assignments, trials, strict=True):
        by_replicate = list(zip(*(trial.requests() for trial in own), strict=True))
        folder = session.folder
        if not all(folder.finished(r) or folder.failure(r) for records in by_replicate for r in records):
            waiting += 1
            continue
        winners = defaultdict(list)
        for replicate, records in zip(assignment.replicates, by_replicate, strict=True):
            results = enumerate(map(folder.finished, records))
            scores = {index: _score(folder, result) for index, result in results if result}
            if scores:
                winners[best := max(scores, key=scores.__getitem__)].append(replicate)
                if not session.execution.dry_run:
                    _retire_finals(folder, assignment, replicate, [*own[:best], *own[best + 1 :]])
            else:
                hopeless.append(records[0])
        finals += [
            dataclasses.replace(assignment, replicates=seeds, chosen=own[i].chosen)
            for i, seeds in winners.items()
        ]
    if waiting:
        log.info("%d cells wait for their trials: once those finish, the same command retrains them", waiting)
    if tried.failures:
        log.warning("%d trials failed and cannot be chosen: bench status has the causes", len(tried.failures))
    # Shards see different assignments ready at different times, so only the trials can be shared out exactly.
    final = session.run(finals, sharded=False)
    return dataclasses.replace(
        final,
        reused=tried.reused + final.reused,
        finished=tried.finished + final.finished,
        failures=hopeless + final.failures,
        left=tried.left + final.left,
        left_runs=tried.left_runs + final.left_runs,
    )


def _retire_finals(
    folder: ResultsFolder, assignment: Assignment, replicate: tuple[int, int], losers: Sequence[Assignment]
) -> None:
    """A trial may have won while a plugin's inputs were different. Its retrained run must not stay."""
    for loser in losers:
        (run,) = dataclasses.replace(assignment, replicates=[replicate], chosen=loser.chosen).requests()
        if (stored := folder.finished(run)) and (stored.settings, stored.chosen) == (
            run.settings,
            run.chosen,
        ):
            folder.retire(stored)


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
