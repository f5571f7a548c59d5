"""One command's work: check the grid, then run what the results folder lacks."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._plugins.code import code_hash
from benchmark._protocol.protocol import Protocol
from benchmark._runner.executors import local
from benchmark._runner.executors.process import Workers
from benchmark._runner.executors.queues import Ticket
from benchmark._runner.grid import Cell, Source, shard
from benchmark._runner.job import Job
from benchmark._runner.options import Execution
from benchmark._runner.progress import Progress
from benchmark._runner.settings import Variant, without_defaults
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Record, Request

log = logging.getLogger("benchmark")


@dataclass
class Summary:
    reused: int = 0
    finished: int = 0
    failures: list[Record] = field(default_factory=list)
    left: list[Job] = field(default_factory=list)  # Listed by a dry run, or waiting on a cluster.
    left_runs: int = 0
    lost: list[str] = field(default_factory=list)  # Methods that were asked for, whose plugin is broken.


class Session:
    def __init__(
        self, execution: Execution, protocol: Protocol, seeds: Sequence[int], workers: Workers
    ) -> None:
        self.execution, self.protocol, self._workers = execution, protocol, workers
        self.folder = ResultsFolder(execution.results)
        self.replicates = [(seed, fold) for seed in seeds for fold in range(protocol.folds)]
        self._sources: dict[str, Source] = {}
        devices.check_name(execution.device)
        if execution.executor == "local" and execution.device != "auto":
            _ = self._devices  # Refuse it now, even if nothing is left to run.

    @cached_property
    def _devices(self) -> list[str]:
        if self.execution.executor == "slurm":
            from benchmark._runner.executors import slurm

            return [slurm.device(self.execution)]
        return devices.resolve(self.execution.device, self._workers.examine)

    def cells(self, wanted: Sequence[tuple[Variant, Sequence[str]]]) -> list[Cell]:
        """The cells of each variant on its datasets. Whatever is wrong with them is raised here."""
        cells, refusals = [], []
        for variant, locations in wanted:
            for source in map(self._source, locations):
                try:
                    variant.entry.check_views(len(source.info.view_dims), source.info.title)
                except BenchError as error:
                    refusals.append(error)
                    continue
                cells += [
                    Cell(variant.entry, source, self.protocol, self.replicates, p) for p in variant.points()
                ]
        for cell in cells:
            cell.config()
        if refusals and not cells:
            raise refusals[0]
        for refusal in refusals:
            log.warning("skipping: %s", refusal)
        return cells

    def announce(self, variants: Sequence[Variant]) -> None:
        """Leave word of sweeps, and of the versions of code and data, for the reports."""
        data = {source.info.name: source.info.content_hash for source in self._sources.values()}
        for each in () if self.execution.dry_run else variants:
            settings = without_defaults(each.entry, each.settings)
            self.folder.save_request(
                Request(each.entry.name, code_hash(each.entry.cls), self.protocol, settings, each.sweep, data)
            )

    def run(self, cells: Sequence[Cell], sharded: bool = True) -> Summary:
        share = self.execution.shard if sharded else None
        planned = [(cell, cell.records()) for cell in cells]
        missing = {r.key: r for _, records in planned for r in records if not self.folder.finished(r)}
        keys = {r.key for _, records in planned for r in records}
        jobs = {
            job.id: job
            for cell, records in planned
            if share or any(r.key in missing for r in records)
            for job in cell.jobs(self.execution, self._devices[0])
        }
        chosen = list(jobs.values())
        if share:
            chosen = shard(chosen, *share)
            keys = {r.key for job in chosen for r in job.records}
        chosen = sorted(
            (j for j in chosen if any(r.key in missing for r in j.records)), key=lambda j: -j.cost
        )
        missing = {key: record for key, record in missing.items() if key in keys}
        summary = Summary(reused=len(keys) - len(missing))
        if chosen and not self.execution.dry_run:
            log.info(
                "%d runs to do in %d jobs; %d are already finished", len(missing), len(chosen), summary.reused
            )
            self._dispatch(chosen)
        if self.execution.dry_run or self.execution.detach:
            summary.left, summary.left_runs = chosen, len(missing)
        else:
            self._tally(missing, summary)
        return summary

    def _source(self, location: str) -> Source:
        if location not in self._sources:
            self._sources[location] = Source.read(location, self.execution.data, self.protocol)
        return self._sources[location]

    def _dispatch(self, jobs: Sequence[Job]) -> None:
        execution = self.execution
        if execution.executor == "slurm":
            from benchmark._runner.executors import slurm

            slurm.run_jobs(jobs, execution, self._devices[0])
            return
        ticket = Ticket(self.folder, jobs)
        with Progress(jobs) as progress:
            local.run_jobs(jobs, self._workers, execution.jobs, self._devices, progress, ticket)
        ticket.close()

    def _tally(self, attempted: Mapping[str, Record], summary: Summary) -> None:
        for record in attempted.values():
            if self.folder.finished(record):
                summary.finished += 1
            else:
                summary.failures.append(self.folder.failure(record) or record)
