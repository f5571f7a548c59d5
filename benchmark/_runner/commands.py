"""What `bench run`, `bench tune` and `bench reproduce` do, apart from parsing and printing."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from benchmark import _data
from benchmark._errors import BenchError
from benchmark._plugins import damage, loading
from benchmark._runner.options import Execution, Grid
from benchmark._runner.session import Session, Summary
from benchmark._runner.settings import checked_seeds, variants
from benchmark._runner.tuning import tune
from benchmark._runner.workers.pool import Workers


def run_grid(grid: Grid, execution: Execution, workers: Workers) -> Summary:
    """Run, or under a tuning protocol tune and run, whatever the results folder lacks."""
    if not grid.methods or not grid.datasets:
        raise BenchError("name at least one method and one dataset, as in --methods tmur,tmc --datasets wdbc")
    if grid.tuned and grid.protocol.trials:
        raise BenchError("`tuned` uses an earlier tuning, so it does not go with `trials`")
    seeds = checked_seeds(grid.seeds)
    conditions = damage.select("condition", grid.conditions, execution.plugins)
    clean = not grid.scenarios or damage.CLEAN in (name.strip().lower() for name in grid.scenarios)
    spoilt = damage.select("scenario", grid.scenarios, execution.plugins)
    scenarios = [None, *spoilt] if clean else [*spoilt]
    named = {name.strip().lower() for name in grid.datasets}
    optional = {member for suite in named for member in _data.suites().get(suite, ())} - named
    session = Session(execution, grid.protocol, seeds, workers)
    methods, lost = loading.select(grid.methods, execution.plugins)
    wanted = variants(methods, grid.settings, grid.sweep, grid.epochs, lost)
    sources = _data.select(grid.datasets, execution.data, fetch=not execution.dry_run)
    if not sources and not execution.dry_run:
        raise BenchError("none of the datasets can be had: see the notices above")
    cells = session.cells(
        [(variant, sources) for variant in wanted], scenarios, conditions, optional, grid.tuned
    )
    summary = tune(session, cells) if grid.protocol.trials else session.run(cells)
    return dataclasses.replace(summary, lost=lost)


def run_needs(
    needs: Callable[[list[str] | None, list[str] | None], Sequence[Any]],
    grid: Grid,
    execution: Execution,
    workers: Workers,
) -> Summary:
    """Run what `needs(methods, datasets)` lists: each has a `method`, `settings`, `sweep` and `datasets`."""
    session = Session(execution, grid.protocol, checked_seeds(grid.seeds), workers)
    named, lost = loading.select(grid.methods, execution.plugins) if grid.methods else ([], [])
    fetch = not execution.dry_run
    given = _data.select(grid.datasets, execution.data, fetch=fetch)
    needed = needs([entry.name for entry in named] or None, given if grid.datasets else None)
    every = list(dict.fromkeys(name for need in needed for name in need.datasets))
    available = (
        given if grid.datasets else _data.select(every, execution.data, skip_missing=True, fetch=fetch)
    )
    wanted = []
    for need in needed:
        (variant,) = variants([loading.select_one(need.method)], need.settings, need.sweep, grid.epochs)
        wanted.append((variant, [source for source in need.datasets if source in available]))
    cells = session.cells(wanted)
    return dataclasses.replace(session.run(cells), lost=lost)
