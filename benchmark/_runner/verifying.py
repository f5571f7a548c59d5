"""`bench verify`: train stored runs again, and compare. Nothing in the results folder changes."""

import dataclasses
import functools
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from benchmark import _data
from benchmark._data import suites
from benchmark._errors import BenchError
from benchmark._plugins import damage, loading
from benchmark._protocol.protocol import Protocol
from benchmark._runner import stacks
from benchmark._runner.job import Job
from benchmark._runner.options import Execution, Grid
from benchmark._runner.session import Session
from benchmark._runner.settings import checked_seeds
from benchmark._runner.workers.pool import Workers
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Request, Result


def verify(grid: Grid, execution: Execution, workers: Workers) -> list[tuple[Request, str]]:
    """Each run that the grid's filters leave, with how it differs. Empty text means that it repeats."""
    folder = ResultsFolder(execution.results)
    results = _newest(_chosen(folder, grid))
    if not results:
        raise BenchError(f"{execution.results} has no finished run that fits: bench status lists its runs")
    by_stack = defaultdict(list)
    for result in results:
        together = (
            str((result.plan["seeds"], result.plan["folds"])) if result.plan.get("stack", 1) > 1 else None
        )
        by_stack[result.cell, str(result.config), together or result.key].append(result)
    _content_hash.cache_clear()
    with tempfile.TemporaryDirectory() as work:
        jobs = [
            dataclasses.replace(job, work=work)
            for stack in by_stack.values()
            for job in _jobs(stack, execution)
        ]
        Session(execution, Protocol(), [], workers).dispatch(jobs, ticketed=False)
        return [(run, job.verdict()[run.key]) for job in jobs for run in job.wanted]


def _chosen(folder: ResultsFolder, grid: Grid) -> list[Result]:
    methods = {name.lower() for name in grid.methods}
    methods |= set(loading.method_set("paper")) if "paper" in methods else set()
    datasets = {text for name in grid.datasets for text in (name.lower(), str(Path(name).resolve()))}
    datasets |= {member for suite in datasets & suites().keys() for member in suites()[suite]}
    scenarios = {name.lower() for name in grid.scenarios}
    seeds = checked_seeds(grid.seeds) if grid.seeds else []

    def fits(result: Result) -> bool:
        about = result.dataset
        return (
            (not methods or bool(methods & {"all", result.method.name}))
            and (not datasets or bool(datasets & {"all", about.name.lower(), about.location}))
            and (not scenarios or (result.scenario or damage.CLEAN) in scenarios)
            and (not seeds or result.seed in seeds)
            and grid.epochs in (None, result.config.get("epochs", grid.epochs))
        )

    return [r for r in folder.records() if isinstance(r, Result) and fits(r) and folder.is_whole(r)]


def _newest(results: Sequence[Result]) -> list[Result]:
    """Of runs that differ only in the version of their code or data, the one that was made last."""
    newest = {}
    for result in sorted(results, key=lambda result: result.created):
        place = result.method.name, result.dataset_label, str(result.differing), result.protocol
        newest[*place, result.replicate] = result
    return list(newest.values())


def _jobs(stack: Sequence[Result], execution: Execution) -> list[Job]:
    first = stack[0]
    try:
        entry = loading.select_one(first.method.name, execution.plugins)
        scenarios = damage.select("scenario", [first.scenario] if first.scenario else [], execution.plugins)
    except BenchError as error:
        raise BenchError(f"{error}. To verify a plugin's runs, give its file with --plugin") from None
    location = first.dataset.location or first.dataset.name
    if _content_hash(location, execution.loading(keep_absent=True)) != first.dataset.content_hash:
        raise BenchError(
            f"{location} is not the data that {entry.name} was run on: leave it out with --datasets"
        )
    groups = [stack] if entry.cls.traceable else [[result] for result in stack]
    return [
        stacks.repeating(each, entry, next(iter(scenarios), None), location, execution) for each in groups
    ]


@functools.cache
def _content_hash(location: str, options: _data.DataOptions) -> str:
    return _data.load(location, options).content_hash
