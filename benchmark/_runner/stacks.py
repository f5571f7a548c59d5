"""From runs to the jobs that train them."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchmark._api.base import DataShape
from benchmark._engine.plan import Plan, seed_bytes
from benchmark._files import digest
from benchmark._pipeline.planning import Estimate, plain, plan_for
from benchmark._plugins.damage import Damage
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol.protocol import TEST_FRACTION
from benchmark._runner.cells import Cell, Replicate
from benchmark._runner.job import Job
from benchmark._runner.options import Execution
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Request, Result

RUN_SECONDS = 0.3  # Splitting, scaling and scoring.
_WORKER_BYTES = 600 * 2**20  # Python and its libraries.


def jobs_of(cell: Cell, runs: Sequence[Request], execution: Execution, device: str) -> list[Job]:
    """The jobs that train all these runs of a cell. They depend on nothing that is stored."""
    by_config = defaultdict(list)
    for run in runs:
        by_config[digest(run.config)].append(run)
    entry, damage = cell.entry, [each for each in (cell.scenario, *cell.conditions) if each]
    jobs = []
    for alike in by_config.values():
        config, shape = entry.config(None, alike[0].config), _shape(alike[0])
        estimate = plan_for(entry, config, shape, len(alike), device, execution.engine, execution.stack)
        for start in range(0, len(alike), estimate.plan.stack):
            stack = alike[start : start + estimate.plan.stack]
            job = _job(stack, entry, damage, cell.source.location, estimate, execution)
            if not (entry.built_in or estimate.plan.apart):
                plainly = plan_for(entry, config, shape, 1, device, "eager")
                apart = [_job([run], entry, damage, job.source, plainly, execution) for run in stack]
                job = dataclasses.replace(job, if_different=apart)
            jobs.append(job)
    return jobs


def repeating(
    results: Sequence[Result],
    entry: MethodEntry,
    scenario: Damage | None,
    location: str,
    execution: Execution,
) -> Job:
    """The job that trains stored runs of one stack again, just as they were trained, and compares."""
    first, stored = results[0], {result.replicate: result.recast(Request) for result in results}
    was, replicates = first.plan, [first.replicate]
    plan = plain(entry)
    if entry.cls.traceable and was.get("path") not in (None, "eager", "own"):
        if was["stack"] > 1:  # A seed's companions change its rounding.
            replicates = list(zip(was["seeds"], was["folds"], strict=True))
        plan = Plan(was["path"], len(replicates), was["cell"], was["compile"])
    runs = [
        stored.get((seed, fold)) or first.recast(Request, key=f"{seed}-{fold}", seed=seed, fold=fold)
        for seed, fold in replicates
    ]
    plan = dataclasses.replace(plan, engine=was.get("engine", "auto"))
    estimate = Estimate(plan, first.seconds, first.parameters or 0)
    job = _job(runs, entry, [scenario] if scenario else [], location, estimate, execution)
    todo: dict[str, list[str]] = {result.key: [] for result in results}
    return dataclasses.replace(job, todo=todo, repeats=True, threads=was.get("threads", job.threads))


def narrowed(job: Job, todo: Mapping[str, list[str]], outdated: list[str], kept: set[str]) -> Job | None:
    """The job, for those of its runs that are in `todo`. The runs in `kept` need no training."""
    own = {key: todo[key] for key in job.todo if key in todo}
    if not own:
        return None
    return dataclasses.replace(
        job,
        todo=own,
        outdated=outdated,
        cost=RUN_SECONDS * len(own) if own.keys() <= kept else job.cost,
        if_different=[each for later in job.if_different if (each := narrowed(later, todo, outdated, kept))],
    )


def share_of(cells: Sequence[Cell], execution: Execution, device: str) -> list[Cell]:
    """This command's shard. Shards are of about equal cost, and depend on the grid alone.

    The cell of a user's method stays whole, since one of its runs decides whether all are reused.
    """
    assert execution.shard
    (which, count), pieces = execution.shard, []
    for cell in cells:
        jobs = jobs_of(cell, cell.requests(), execution, device)
        for piece in [[job] for job in jobs] if cell.entry.built_in else [jobs]:
            pieces.append((sum(job.cost for job in piece), piece[0].id, cell, piece))
    loads = [0.0] * count
    mine: dict[Cell, set[Replicate]] = defaultdict(set)
    for cost, _, cell, piece in sorted(pieces, key=lambda each: (-each[0], each[1])):
        lightest = loads.index(min(loads))
        loads[lightest] += cost
        if lightest == which - 1:
            mine[cell] |= {run.replicate for job in piece for run in job.runs}
    return [dataclasses.replace(cell, share=share) for cell, share in mine.items()]


def _shape(run: Request) -> DataShape:
    info = run.dataset
    rows = info.n_samples - math.ceil(TEST_FRACTION * info.n_samples)
    return DataShape(tuple(info.view_dims), len(info.class_names), rows)


def _job(
    runs: Sequence[Request],
    entry: MethodEntry,
    damage: Sequence[Damage],
    location: str,
    estimate: Estimate,
    execution: Execution,
) -> Job:
    data, shape = execution.data, _shape(runs[0])
    users = [each for each in (entry, *(one.entry for one in damage)) if not each.built_in]
    copies = 3 + (len(runs) if runs[0].scenario else 0)  # For the dataset, scaling, and each scenario's rows.
    raw_bytes = copies * 8 * runs[0].dataset.n_samples * sum(shape.dims)
    return Job(
        runs=list(runs),
        todo={run.key: [] for run in runs},
        plan=dataclasses.asdict(estimate.plan),
        source=location,
        results=str(execution.results.resolve()),
        work=str(ResultsFolder(execution.results.resolve()).work),
        data_dir=str(data.data_dir.resolve()) if data.data_dir else None,
        impute=data.impute,
        drop_incomplete=data.drop_incomplete,
        plugins=[str(file.resolve()) for file in execution.plugins] if users else [],
        modules=[each.module for each in users],
        in_script=any(each.in_script for each in users),
        threads=execution.threads,
        cost=len(runs) * (RUN_SECONDS + estimate.seconds),
        memory=_WORKER_BYTES + raw_bytes + len(runs) * seed_bytes(shape, estimate.parameters),
        uses_gpu=entry.cls.uses_gpu,
        conditions={each.name: each.entry.identity.code for each in damage if each.entry.kind == "condition"},
    )
