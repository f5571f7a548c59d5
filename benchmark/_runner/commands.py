"""What `bench run`, `bench tune` and `bench reproduce` do, apart from parsing and printing."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmark import _data
from benchmark._errors import BenchError
from benchmark._plugins import loading
from benchmark._protocol.protocol import SEEDS, Protocol
from benchmark._runner.executors.process import Workers
from benchmark._runner.options import Execution
from benchmark._runner.session import Session, Summary
from benchmark._runner.settings import checked_seeds, variants
from benchmark._runner.tuning import tune


@dataclass(frozen=True)
class Grid:
    methods: Sequence[str]
    datasets: Sequence[str]
    seeds: Sequence[Any] = SEEDS
    epochs: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    protocol: Protocol = field(default_factory=Protocol)


def run_grid(grid: Grid, execution: Execution, workers: Workers) -> Summary:
    """Run, or under a tuning protocol tune and run, whatever the results folder lacks."""
    if not grid.methods or not grid.datasets:
        raise BenchError("name at least one method and one dataset, as in --methods tmur,tmc --datasets wdbc")
    session = Session(execution, grid.protocol, checked_seeds(grid.seeds), workers)
    methods, lost = loading.select(grid.methods, execution.plugins)
    wanted = variants(methods, grid.settings, grid.sweep, grid.epochs, lost)
    sources = _data.select(grid.datasets, execution.data, fetch=not execution.dry_run)
    if not sources and not execution.dry_run:
        raise BenchError("none of the datasets can be had: see the notices above")
    cells = session.cells([(variant, sources) for variant in wanted])
    session.announce(wanted)
    summary = tune(session, cells) if grid.protocol.trials else session.run(cells)
    return dataclasses.replace(summary, lost=lost)


def run_paper_items(items: Sequence[str], grid: Grid, execution: Execution, workers: Workers) -> Summary:
    """Run what the paper's tables and figures named in `items` need, narrowed by `grid`."""
    from benchmark._paper import needs

    session = Session(execution, grid.protocol, checked_seeds(grid.seeds), workers)
    named, lost = loading.select(grid.methods, execution.plugins) if grid.methods else ([], [])
    fetch = not execution.dry_run
    given = _data.select(grid.datasets, execution.data, fetch=fetch)
    needed = needs(items, [entry.name for entry in named] or None, given if grid.datasets else None)
    every = list(dict.fromkeys(name for need in needed for name in need.datasets))
    available = (
        given if grid.datasets else _data.select(every, execution.data, skip_missing=True, fetch=fetch)
    )
    wanted = []
    for need in needed:
        (variant,) = variants([loading.select_one(need.method)], need.settings, need.sweep, grid.epochs)
        wanted.append((variant, [source for source in need.datasets if source in available]))
    cells = session.cells(wanted)
    session.announce([variant for variant, sources in wanted if sources])
    return dataclasses.replace(session.run(cells), lost=lost)
