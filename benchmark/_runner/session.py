"""One command's work: check the grid, then run what the results folder lacks."""

import dataclasses
import itertools
import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._pipeline.spoiling import standard
from benchmark._plugins.damage import Damage
from benchmark._protocol.protocol import Protocol
from benchmark._runner import reuse
from benchmark._runner.execute import execute
from benchmark._runner.execution import Execution
from benchmark._runner.executors import local
from benchmark._runner.executors.process import Workers
from benchmark._runner.executors.queues import Ticket
from benchmark._runner.grid import RUN_SECONDS, Assignment, Source, shard
from benchmark._runner.job import Job
from benchmark._runner.progress import ProgressDisplay
from benchmark._runner.rehearsal import Rehearsal
from benchmark._runner.settings import Variant, without_defaults
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Announcement, Request, Result, now

log = logging.getLogger("benchmark")


@dataclass
class Summary:
    reused: int = 0
    finished: int = 0
    failures: list[Request] = field(default_factory=list)
    left: list[Job] = field(default_factory=list)  # Listed by a dry run, or waiting on a cluster.
    left_runs: int = 0
    lost: list[str] = field(default_factory=list)  # Methods that were asked for, whose plugin is broken.
    scored: int = 0  # Of those reused, the ones that were scored under further conditions.
    asked: list[Request] = field(default_factory=list)  # Every run but the trials, under its stored key.


@dataclass
class _Need:
    """What one run has left to do."""

    run: Request
    result: Result | None  # If it can be reused.
    conditions: list[str]
    outdated: list[str] = field(default_factory=list)
    stale: Result | None = None  # What is stored of it, though something that decided it has changed.


class Session:
    def __init__(
        self,
        execution: Execution,
        protocol: Protocol,
        seeds: Sequence[int],
        workers: Workers,
        conditions: Sequence[Damage] = (),
        optional: Collection[str] = (),
    ) -> None:
        """An `optional` dataset is skipped where it cannot meet a level."""
        self.execution, self.protocol, self._workers = execution, protocol, workers
        self.folder = ResultsFolder(execution.results)
        self.replicates = [(seed, fold) for seed in seeds for fold in range(protocol.folds)]
        self._sources: dict[str, Source] = {}
        self._conditions, self._rehearsal = conditions, Rehearsal(conditions, execution.data, optional)
        self._noticed: set[str] = set()
        devices.check_name(execution.device)
        if execution.executor == "local" and execution.device != "auto":
            _ = self._devices  # Refuse it now, even if nothing is left to run.

    @cached_property
    def _devices(self) -> list[str]:
        if self.execution.executor == "slurm":
            from benchmark._runner.executors import slurm

            return [slurm.device(self.execution)]
        if self.execution.debug:
            return [devices.first(self.execution.device)]
        return devices.resolve(self.execution.device, self._workers.examine)

    def assign(
        self, wanted: Sequence[tuple[Variant, Sequence[str]]], scenarios: Sequence[Damage | None] = (None,)
    ) -> list[Assignment]:
        """Each variant on its datasets, under each scenario. Whatever is wrong with them is raised here."""
        assignments, refusals = [], []
        for variant, locations in wanted:
            for source in map(self._source, locations):
                try:
                    variant.entry.check_views(len(source.info.view_dims), source.info.title)
                except BenchError as error:
                    refusals.append(error)
                    continue
                assignments += [
                    Assignment(
                        variant.entry.at(point), source, source.protocol, self.replicates, point, scenario
                    )
                    for scenario in scenarios
                    for point in variant.points()
                ]
        for assignment in assignments:
            assignment.config()
        if refusals and not assignments:
            raise refusals[0]
        for refusal in refusals:
            log.warning("skipping: %s", refusal)
        possible = [each for each in assignments if self._rehearsal.possible(each) is not None]
        if assignments and not possible:
            raise BenchError("no dataset can meet these scenarios: see the notices above")
        return possible

    def announce(self, variants: Sequence[Variant], scenarios: Sequence[Damage | None] = ()) -> None:
        """Leave word of sweeps, and of the versions of code and data, for the reports."""
        protocols = dict.fromkeys(source.protocol for source in self._sources.values())
        for each, protocol in itertools.product(() if self.execution.dry_run else variants, protocols):
            entry, infos = each.entry, [s.info for s in self._sources.values() if s.protocol == protocol]
            announcement = Announcement(
                entry.name,
                entry.identity.code,
                protocol,
                without_defaults(entry, each.settings),
                each.sweep,
                datasets={info.name: info.content_hash for info in infos},
                scenarios={one.name: one.entry.identity.code for one in scenarios if one},
                seeds=list(dict.fromkeys(seed for seed, _ in self.replicates)),
                plugins=[str(file.resolve()) for file in self.execution.plugins],
                former_code=entry.identity.former,
            )
            self.folder.announce(announcement)

    def run(self, assignments: Sequence[Assignment], sharded: bool = True) -> Summary:
        execution, share = self.execution, self.execution.shard if sharded else None
        needs: dict[str, _Need] = {}
        planned: dict[str, Job] = {}
        for assignment in assignments:
            added = [] if assignment.trial else self._added_conditions(assignment)
            own = [self._need(assignment, run, added) for run in assignment.requests()]
            needs |= {need.run.key: need for need in own}
            if share or any(need.conditions or not need.result for need in own):
                planned |= {job.id: job for job in assignment.jobs(execution, self._devices[0], added)}
        jobs = list(planned.values())
        if share:
            jobs = shard(jobs, *share)
            needs = {run.key: needs[run.key] for job in jobs for run in job.records}
        left = {key: need for key, need in needs.items() if need.conditions or not need.result}
        jobs = [self._narrowed(job, left) for job in jobs if any(run.key in left for run in job.records)]
        jobs.sort(key=lambda job: -job.cost)
        summary = Summary(reused=len(needs) - len(left))
        self._say_what_is_left(list(left.values()), len(jobs), len(needs))
        if jobs and not execution.dry_run:
            for need in left.values():
                if need.stale:
                    self.folder.retire(need.stale)
            self._dispatch(jobs)
        if execution.dry_run or execution.detach:
            summary.left, summary.left_runs = jobs, len(left)
            return summary
        for job, run in [(each, run) for each in jobs for run in each.records if run.key in left]:
            if not job.is_done(run):
                summary.failures.append(run)
            elif left[run.key].result:
                summary.reused, summary.scored = summary.reused + 1, summary.scored + 1
            else:
                summary.finished += 1
        summary.asked = [need.result or need.run for need in needs.values() if not need.run.trial]
        return summary

    def _source(self, location: str) -> Source:
        if location not in self._sources:
            self._sources[location] = Source.read(location, self.execution.data, self.protocol)
        return self._sources[location]

    def _added_conditions(self, assignment: Assignment) -> list[Damage]:
        usual = {condition.name for condition in standard(len(assignment.source.info.view_dims))}
        return [each for each in self._rehearsal.possible(assignment) or () if each.name not in usual]

    def _need(self, assignment: Assignment, run: Request, added: Sequence[Damage]) -> _Need:
        stored, names = self.folder.finished(run), [condition.name for condition in added]
        if stored is None:
            return _Need(run, None, names, [failure.created] if (failure := self.folder.failure(run)) else [])
        earlier = [stored.created, *(each.created for each in self.folder.evaluations(stored))]
        if why := reuse.why_outdated(stored, assignment.entry, assignment.scenario):
            self._notice(f"{why}, so its runs are repeated")
            return _Need(run, None, names, earlier, stale=stored)
        if self.execution.force:
            return _Need(run, None, names, earlier)
        if not self.execution.dry_run:
            reuse.relabel(self.folder, stored, run, assignment.source.ids)
        usual = [] if run.trial else standard(len(run.dataset.view_dims))
        lacking = reuse.unscored(self.folder, stored, [*usual, *added])
        return _Need(run, stored, list(lacking), [date for date in lacking.values() if date])

    def _narrowed(self, job: Job, left: dict[str, _Need]) -> Job:
        own = [left[run.key] for run in job.records if run.key in left]
        return dataclasses.replace(
            job,
            apart={need.run.key: need.conditions for need in own if need.conditions},
            outdated=[date for need in own for date in need.outdated],
            forced=now() if self.execution.force else "",
            cost=job.cost if any(map(self._trains, own)) else RUN_SECONDS * len(own),
        )

    def _trains(self, need: _Need) -> bool:
        return not (need.result and self.folder.model_path(need.result).exists())

    def _say_what_is_left(self, left: Sequence[_Need], jobs: int, asked: int) -> None:
        unkept = Counter(need.run.method.name for need in left if need.result and self._trains(need))
        for method, count in unkept.items():
            log.warning(
                "%s: %d runs kept no model, so they are trained again to score new conditions", method, count
            )
        if jobs and not self.execution.dry_run:
            new = sum(need.result is None for need in left)
            further = f", of which {len(left) - new} get new conditions" if len(left) > new else ""
            log.info("%d runs to do in %d jobs; %d are already finished%s", new, jobs, asked - new, further)

    def _notice(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            log.warning("%s", text)

    def _dispatch(self, jobs: Sequence[Job]) -> None:
        execution = self.execution
        if execution.debug:
            self._debug(jobs)
        elif execution.executor == "slurm":
            from benchmark._runner.executors import slurm

            slurm.run_jobs(jobs, execution, self._devices[0])
        else:
            ticket = Ticket(self.folder, jobs)
            with ProgressDisplay(jobs) as progress:
                local.run_jobs(jobs, self._workers, execution.jobs, self._devices, progress, ticket)
            ticket.close()

    def _debug(self, jobs: Sequence[Job]) -> None:
        """In this process, with the terminal left to the plugin, up to the first failure."""
        for job in jobs:
            log.info("%s, seed %d", job.label, job.records[0].seed)
            execute(job, self._devices[0] if job.uses_gpu else "cpu", lambda _: None)
            if cause := job.cause(job.records[0]):
                failure = self.folder.failure(job.records[0])
                log.error("%s%s failed: %s", failure.traceback if failure else "", job.label, cause)
                return
