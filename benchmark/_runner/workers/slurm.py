"""Runs jobs as a Slurm job array, through submitit."""

import dataclasses
import logging
import signal
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._runner.job import Job
from benchmark._runner.options import Execution
from benchmark._runner.progress import ProgressDisplay
from benchmark._runner.workers import local, sbatch
from benchmark._runner.workers.code_copy import CodeCopy
from benchmark._runner.workers.pool import Workers
from benchmark._runner.workers.queues import Ticket, promises
from benchmark._store.folder import ResultsFolder

log = logging.getLogger("benchmark")

_LONGEST_POLL = 30.0  # Seconds.


def device(execution: Execution) -> str:
    """The device on the nodes. The submitting machine may differ, so `auto` reads the options."""
    name = devices.check_name(execution.device)
    if name == "auto":
        name = "cuda" if sbatch.asks_for_gpu(execution.slurm) else "cpu"
        log.info("device: %s", name)
    return name


def run_jobs(jobs: Sequence[Job], execution: Execution, device: str) -> None:
    """Submit the jobs that are not queued already, then follow them all unless the command detaches."""
    folder = ResultsFolder(execution.results.resolve())
    if any(job.in_script for job in jobs):
        raise BenchError("a plugin that runs on a cluster must be in a file of its own, given with --plugin")
    folder.work.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.work / "submit.lock"):
        queued = _queued(folder)
        new = [job for job in jobs if job.id not in queued]
        for job in new:
            job.forget_verdicts()
        for batch, place in _arrays(new, device):
            tasks = _submit(batch, execution, place, folder.work / "slurm" / uuid.uuid4().hex[:12])
            Ticket(folder, batch, tasks, sbatch.value_of("clusters", execution.slurm))
            queued |= {job.id: task for job, task in zip(batch, tasks, strict=True)}
            log.info("submitted %d jobs as Slurm job %s", len(batch), tasks[0].partition("_")[0])
    if len(new) < len(jobs):
        log.info("%d jobs were already queued", len(jobs) - len(new))
    if not execution.detach:
        _follow({queued[job.id]: job for job in jobs}, folder)


def _queued(folder: ResultsFolder) -> dict[str, str]:
    """By job, the Slurm task that is still to end."""
    return {p.job: p.slurm for p, state in promises(folder) if p.slurm and state != "interrupted"}


def _arrays(jobs: Sequence[Job], device: str) -> Iterator[tuple[Sequence[Job], str]]:
    """The jobs of each array, and their device. Those that never use a GPU need not wait for one."""
    by_device = defaultdict(list)
    for job in jobs:
        by_device[device if job.uses_gpu else "cpu"].append(job)
    for place, alike in by_device.items():
        size = sbatch.array_size()
        for start in range(0, len(alike), size):
            yield alike[start : start + size], place


def _submit(jobs: Sequence[Job], execution: Execution, device: str, home: Path) -> list[str]:
    memory = max(job.memory for job in jobs)
    options = sbatch.with_defaults(execution.slurm, execution.threads, memory, device.startswith("cuda"))
    code = CodeCopy.take(max((job.plugins for job in jobs), key=len), home / "code", Path(jobs[0].results))
    tasks = [_Task(job, device, code) for job in jobs]
    return sbatch.submit(tasks, options, execution.slurm_setup, home)


@dataclasses.dataclass(frozen=True)
class _Task:
    """What one array task does. It starts a worker, so that a crash is recorded just as it is locally."""

    job: Job
    device: str
    code: CodeCopy

    def __call__(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, which makes scancel slow.
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        mirrored = self.code.mirrored(written=self.code.folder.with_name("written"))
        with (
            mirrored as mirror,
            Workers(self.job.threads) as workers,
            ProgressDisplay([self.job]) as progress,
        ):
            try:
                found = devices.resolve(self.device, workers.examine)
            except BenchError as error:
                local.record_loss(self.job, str(error))
                return
            local.run_jobs([self.job], workers, 1, found, progress, mirror=mirror)

    def checkpoint(self) -> Any:
        """Called by submitit shortly before the time limit: queue again. The engine resumes by itself."""
        from submitit.helpers import DelayedSubmission

        if self.job.plan["apart"] and not self.job.repeats:  # It would only start again.
            local.record_loss(self.job, "it ran out of time, and cannot resume: give more with --slurm time=")
            return None
        return DelayedSubmission(self)


def _follow(jobs: dict[str, Job], folder: ResultsFolder) -> None:
    log.info("following the jobs; Ctrl-C leaves them running")
    pause = 1.0
    with ProgressDisplay(list(jobs.values())) as progress:
        while jobs:
            time.sleep(pause)
            pause = min(1.2 * pause, _LONGEST_POLL)
            try:
                live = _queued(folder)
            except BenchError as error:  # A busy controller answers the next time.
                log.warning("warning: %s", error)
                continue
            for task in [task for task, job in jobs.items() if job.id not in live]:
                logs, first = folder.work / "slurm" / "*" / f"{task}_*", jobs.pop(task)
                for job in first.with_next_jobs():
                    for run in job.wanted if job.repeats or job.stores else ():
                        if not (job.is_done(run) or job.cause(run)):
                            job.fail(run, f"Slurm job {task} ended without a result: see {logs}")
                    progress.add(job.next_jobs())
                    progress.finish(job)
            progress.refresh()
