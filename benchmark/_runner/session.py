"""One command's work: check the grid, then run what the results folder lacks."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from benchmark._data import DataOptions
from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._pipeline.parts import takes_absent
from benchmark._pipeline.promising import check_promise
from benchmark._plugins.damage import Damage
from benchmark._protocol.protocol import Protocol
from benchmark._runner import needs, stacks
from benchmark._runner.cells import Cell, Source
from benchmark._runner.job import Job
from benchmark._runner.options import Execution
from benchmark._runner.progress import ProgressDisplay
from benchmark._runner.rehearsal import encode_damaged, rehearse
from benchmark._runner.settings import Variant
from benchmark._runner.tuned import at_tuned_settings
from benchmark._runner.work import execute
from benchmark._runner.workers import local
from benchmark._runner.workers.pool import Workers
from benchmark._runner.workers.queues import Ticket
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Announcement, Request, now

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
    asked: list[Request] = field(default_factory=list)  # Every run but the trials, as it is stored.


class Session:
    def __init__(
        self, execution: Execution, protocol: Protocol, seeds: Sequence[int], workers: Workers
    ) -> None:
        self.execution, self.protocol, self._seeds, self._workers = execution, protocol, seeds, workers
        self.folder = ResultsFolder(execution.results)
        self._began = now()
        self._sources: dict[str, Source] = {}
        devices.check_name(execution.device)
        if execution.executor == "local" and execution.device != "auto":
            _ = self._devices  # Refuse it now, even if nothing is left to run.

    def cells(
        self,
        wanted: Sequence[tuple[Variant, Sequence[str]]],
        scenarios: Sequence[Damage | None] = (None,),
        conditions: Sequence[Damage] = (),
        optional: Collection[str] = (),
        tuned: bool = False,
    ) -> list[Cell]:
        """Each variant on its datasets, under each scenario. Whatever is wrong with them is raised here.

        An `optional` dataset is skipped where it cannot meet a level.
        """
        pairs, refusals = [], []
        promise = self.protocol.promise
        options = self.execution.loading(any(takes_absent(variant.entry, promise) for variant, _ in wanted))
        for variant, locations in wanted:
            for source in (self._source(location, options) for location in locations):
                try:
                    variant.entry.check_views(len(source.info.view_dims), source.info.title)
                    check_promise(variant.entry, promise)
                    pairs.append((variant, source))
                except BenchError as error:
                    refusals.append(error)
        if refusals and not pairs:
            raise refusals[0]
        for refusal in refusals:
            log.warning("skipping: %s", refusal)
        pairs = pairs if options.impute else self._without_unmasked(pairs)
        rehearsed = {
            source: [
                rehearse(source, scenario, conditions, options, source.location in optional)
                for scenario in scenarios
            ]
            for source in dict.fromkeys(source for _, source in pairs)
        }
        replicates: dict = {(seed, fold): {} for seed in self._seeds for fold in range(self.protocol.folds)}
        cells, announcements = {}, []
        for variant, source in pairs:
            for damage in filter(None, rehearsed[source]):
                own, base = variant, Cell(variant.entry, source, next(variant.points()), replicates, *damage)
                if tuned:
                    own, base = at_tuned_settings(variant, base, self.folder)
                for cell in (replace(base, settings=point) for point in own.points()):
                    cells[cell.requests()[0].key] = cell  # This also checks its config.
                announcements.append(self._announcement(own, base))
        if pairs and not cells:
            raise BenchError("no dataset can meet these scenarios: see the notices above")
        self._say_what_trains_plainly(list(cells.values()))
        self._announce(announcements)
        return list(cells.values())

    def run(self, cells: Sequence[Cell], sharded: bool = True) -> Summary:
        execution = self.execution
        if execution.shard and sharded:
            cells = stacks.share_of(cells, execution, self._devices[0])
        before = needs.Histories(self.folder)
        jobs = [
            job
            for cell in cells
            for job in needs.jobs_left(cell, before, execution, lambda: self._devices[0], self._began)
        ]
        jobs.sort(key=lambda job: -job.cost)
        asked = sum(len(cell.share or cell.replicates) for cell in cells)
        expected = [each for job in jobs for each in (job.if_same if job.repeats else [job])]
        left = [(job, run) for job in expected for run in job.wanted]
        stored = {run.key for _, run in left if self.folder.finished(run)}
        self._say_what_is_left(jobs, left, len(stored), asked)
        if jobs and not execution.dry_run:
            self.dispatch(jobs)
        if execution.dry_run or execution.detach:
            listed = [*(job for job in jobs if job.repeats), *expected]
            return Summary(reused=asked - len(left), left=listed, left_runs=len(left))
        summary = Summary()
        for job in (each for first in jobs for each in first.with_next_jobs() if each.stores):
            for run in job.wanted:
                if not job.is_done(run):
                    summary.failures.append(run)
                elif (result := job.result(run)) and result.key in stored:
                    summary.scored += 1
                else:
                    summary.finished += 1
        summary.reused = asked - summary.finished - len(summary.failures)
        after = needs.Histories(self.folder)
        for cell in (cell for cell in cells if not cell.trial):
            found = needs.stored_runs(cell, after)
            runs = cell.in_share(cell.requests())
            summary.asked += [found.get(run.replicate, run) for run in runs]
        if execution.debug and sum(bool(job.modules) for job in jobs) > 1:
            summary.asked = []  # In one process a plugin's runs may share state.
        return summary

    def dispatch(self, jobs: Sequence[Job], ticketed: bool = True) -> None:
        execution = self.execution
        if execution.debug:
            self._debug(jobs)
        elif execution.executor == "slurm":
            from benchmark._runner.workers import slurm

            slurm.run_jobs(jobs, execution, self._devices[0])
        else:
            for job in jobs:
                job.forget_verdicts()
            if self._devices == ["cpu"]:
                expected = [each for job in jobs for each in job.with_next_jobs()]
                seconds = local.seconds_on_cpu(expected, execution.jobs)
                devices.refuse_long_work_beside_a_gpu(execution.device, "cpu", seconds)
            encode_damaged(jobs, execution.loading(keep_absent=True))
            ticket = Ticket(self.folder, jobs) if ticketed else None
            with ProgressDisplay(jobs) as progress:
                local.run_jobs(jobs, self._workers, execution.jobs, self._devices, progress, ticket)
            if ticket:
                ticket.close()

    @cached_property
    def _devices(self) -> list[str]:
        if self.execution.executor == "slurm":
            from benchmark._runner.workers import slurm

            return [slurm.device(self.execution)]
        if self.execution.debug:
            return [devices.first(self.execution.device)]
        return devices.resolve(self.execution.device, self._workers.examine)

    def _without_unmasked(self, pairs: list[tuple[Variant, Source]]) -> list[tuple[Variant, Source]]:
        """Where views are absent, a method that takes no mask needs --impute."""
        kept, skipped = [], defaultdict(list)
        for variant, source in pairs:
            if source.has_absent_views and not takes_absent(variant.entry, self.protocol.promise):
                skipped[source.info.title].append(variant.entry.name)
            else:
                kept.append((variant, source))
        for title, names in skipped.items():
            log.warning(
                "skipping: %s has absent views, and these methods take no mask: %s. With --impute they get "
                "the training rows' mean instead",
                title,
                ", ".join(dict.fromkeys(names)),
            )
        if pairs and not kept:
            raise BenchError("no method is left to run: see the notices above")
        return kept

    def _source(self, location: str, options: DataOptions) -> Source:
        if location not in self._sources:
            self._sources[location] = Source.read(location, options, self.protocol)
        return self._sources[location]

    def _announcement(self, variant: Variant, cell: Cell) -> Announcement:
        entry, info, scenario = cell.entry, cell.source.info, cell.scenario
        return Announcement(
            entry.name,
            entry.identity.code,
            cell.source.protocol,
            cell.asked(variant.settings),
            variant.sweep,
            datasets={info.name: info.content_hash},
            scenarios={scenario.name: scenario.entry.identity.code} if scenario else {},
            seeds=list(self._seeds),
            plugins=[str(file.resolve()) for file in self.execution.plugins],
        )

    def _announce(self, announcements: Sequence[Announcement]) -> None:
        """Leave word of sweeps and seeds, and of the versions of code and data, for the reports."""
        merged: dict[str, Announcement] = {}
        for each in announcements:
            merged.setdefault(repr(replace(each, datasets={})), each).datasets.update(each.datasets)
        for each in () if self.execution.dry_run else merged.values():
            self.folder.announce(each)

    def _say_what_trains_plainly(self, cells: Sequence[Cell]) -> None:
        execution, entries = self.execution, (cell.entry for cell in cells)
        names = dict.fromkeys(entry.name for entry in entries if entry.neural and not entry.cls.traceable)
        if names and (execution.engine not in ("auto", "eager") or execution.stack):
            log.warning(
                "--engine and --stack need traceable = True on the class, so plain PyTorch trains %s",
                ", ".join(names),
            )

    def _say_what_is_left(
        self, jobs: Sequence[Job], left: Sequence[tuple[Job, Request]], stored: int, asked: int
    ) -> None:
        for method, count in Counter(
            run.method.name for job, run in left if needs.lacks_model(job, run)
        ).items():
            log.warning(
                "%s: %d runs kept no model, so they are trained again to score new conditions", method, count
            )
        if self.execution.dry_run:
            return
        if checks := sum(job.repeats for job in jobs):
            log.info(
                "%d cells of plugins must repeat one seed before they are reused; --trust skips that",
                checks,
            )
        if left:
            new, further = len(left) - stored, f", of which {stored} get new conditions" if stored else ""
            count = len({job.id for job, _ in left})
            log.info("%d runs to do in %d jobs; %d are already finished%s", new, count, asked - new, further)

    def _debug(self, jobs: Sequence[Job]) -> None:
        """In this process, with the terminal left to the plugin, up to the first failure."""
        for job in jobs:
            log.info("%s, seed %d", job.label, job.runs[0].seed)
            execute(job, self._devices[0] if job.uses_gpu else "cpu", lambda _: None)
            if cause := job.cause(job.runs[0]):
                failure = self.folder.failure(job.runs[0])
                log.error("%s%s failed: %s", failure.traceback if failure else "", job.label, cause)
                return
