"""What a cell has left to run. No run is ever overwritten: one that replaces another gets a new key."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Sequence

from benchmark._files import digest
from benchmark._pipeline.spoiling import standard
from benchmark._plugins.damage import Damage
from benchmark._plugins.identity import FIRST_VERSION
from benchmark._runner import stacks
from benchmark._runner.cells import Cell, Replicate
from benchmark._runner.job import Job
from benchmark._runner.options import Execution
from benchmark._runner.relabelling import relabel
from benchmark._store.folder import ResultsFolder, current
from benchmark._store.record import Failure, Record, Request, Result


class Histories:
    """Every stored run of each cell, read once for each method and dataset."""

    def __init__(self, folder: ResultsFolder) -> None:
        self.folder = folder
        self._read: set[tuple[str, str, bool]] = set()
        self._by_cell: dict[str, dict[str, Record]] = defaultdict(dict)

    def of(self, run: Request) -> list[Record]:
        if (place := (run.method.name, run.dataset.name, run.trial)) not in self._read:
            self._read.add(place)
            for record in self.folder.history(run):
                self._by_cell[record.cell][record.stem + type(record).__name__] = record
        return list(self._by_cell[run.cell].values())


def stored_runs(cell: Cell, histories: Histories) -> dict[Replicate, Record]:
    """The results and failures that answer the cell's requests."""
    asked = {run.replicate: run for run in cell.requests()}
    records = current(histories.of(next(iter(asked.values()))))
    return {r.replicate: r for r in records if r.replicate in asked and r.is_like(asked[r.replicate])}


def jobs_left(
    cell: Cell, histories: Histories, execution: Execution, device: Callable[[], str], revision: str
) -> list[Job]:
    """The jobs that would complete a cell. If it has to be trained anew, that is as `revision`.

    Unless this is a dry run, it also clears away the failures that those jobs retry.
    """
    folder, asked = histories.folder, cell.requests()
    history = histories.of(asked[0])
    results = [record for record in history if isinstance(record, Result)]
    stored = {result.replicate: result for result in current(results) if isinstance(result, Result)}
    present = max((result.revision for result in results), default="")
    if not execution.dry_run:
        retried = {run.replicate for run in cell.in_share(asked)}
        for failure in (record for record in history if isinstance(record, Failure)):
            if failure.replicate in retried or failure.revision > present:
                folder.forget_failure(failure)

    def new(run: Request, revision: str) -> Request:
        earlier = sorted(result.key for result in results if result.replicate == run.replicate)
        return dataclasses.replace(
            run, key=digest([run.key, earlier]) if earlier else run.key, revision=revision
        )

    def jobs(runs: Sequence[Request]) -> list[Job]:
        todo, outdated, kept = {}, [], set()
        for run in cell.in_share(runs):
            result = folder.finished(run)
            if result and not execution.dry_run:
                relabel(folder, stored[run.replicate], run, cell.source.ids)
            conditions = unscored(folder, result, cell) if result else [each.name for each in cell.conditions]
            if conditions or not result:
                todo[run.key] = conditions
            if conditions and result:
                outdated += [each.created for each in folder.evaluations(result)]
                if folder.model_path(result).exists():
                    kept.add(run.key)
        whole = stacks.jobs_of(cell, runs, execution, device()) if todo else []
        return [each for job in whole if (each := stacks.narrowed(job, todo, outdated, kept))]

    standing = {
        run.replicate: dataclasses.replace(run, key=result.key, stem=result.stem, revision=present)
        for run in asked
        if (result := stored.get(run.replicate)) and result.is_like(run) and not execution.force
    }
    as_stored = [standing.get(run.replicate) or new(run, present) for run in asked]
    witnesses = [result for result in stored.values() if folder.is_whole(result)]
    if cell.entry.built_in or not witnesses:
        return jobs(as_stored)
    anew = [new(run, revision) for run in asked]
    if execution.force and stored.keys() <= cell.replicates.keys():
        return jobs(anew)
    if any(run.replicate in stored and not run.is_like(stored[run.replicate]) for run in asked):
        return jobs(anew)
    left = jobs(as_stored)
    witness = min(witnesses, key=lambda result: (result.replicate not in standing, result.created))
    if cell.scenario and witness.scenario_rows != cell.scenario.rows:
        return jobs(anew)
    if execution.trust and not any(lacks_model(job, run) for job in left for run in job.wanted):
        return left
    check = stacks.repeating([witness], cell.entry, cell.scenario, cell.source.location, execution)
    then = digest([[job.id, job.todo] for job in left])
    return [dataclasses.replace(check, then=then, if_same=left, if_different=jobs(anew))]


def lacks_model(job: Job, run: Request) -> bool:
    """Whether a finished run has to be trained again, just to score conditions."""
    return bool(job.folder.finished(run)) and not job.folder.model_path(run).exists()


def unscored(folder: ResultsFolder, result: Result, cell: Cell) -> list[str]:
    """The conditions that a result lacks in their present version."""
    apart = {evaluation.condition: evaluation for evaluation in folder.evaluations(result)}

    def is_scored(condition: Damage) -> bool:
        name, code = condition.name, condition.entry.identity.code
        if stored := apart.get(name):
            return (stored.code, stored.rows) == (code, condition.rows) and not stored.retrained
        return name in result.conditions and result.condition_codes.get(name, FIRST_VERSION) == code

    usual = [] if result.trial else standard(len(result.dataset.view_dims))
    return [condition.name for condition in (*usual, *cell.conditions) if not is_scored(condition)]
