"""Runs jobs on this machine: the longest first, on as many workers as cores and memory allow."""

import dataclasses
import queue
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import psutil
import torch

from benchmark._engine import streams
from benchmark._runner.execute import CannotStore, execute
from benchmark._runner.executors.process import Worker, Workers
from benchmark._runner.executors.queues import Ticket
from benchmark._runner.job import Job
from benchmark._runner.progress import Progress
from benchmark._store.folder import ResultsFolder

_KEEP_UP_TO = 2 * 2**30  # Bytes. After a larger job the worker is replaced, to give its memory back.
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def default_workers(devices: Sequence[str], threads: int) -> int:
    from joblib import cpu_count  # It respects affinity and container quotas.

    return max(1, cpu_count(only_physical_cores=True) // threads) if devices == ["cpu"] else len(devices)


def free_memory() -> int:
    limits = [Path(file).read_text().strip() for file in _CGROUP_LIMITS if Path(file).exists()]
    return min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdigit())])


def next_job(waiting: Sequence[Job], running: Sequence[Job], memory: int) -> Job | None:
    """The longest job that fits beside those running. Alone, any job may try."""
    room = memory - sum(job.memory for job in running)
    return max(
        (job for job in waiting if job.memory <= room or not running), key=lambda j: j.cost, default=None
    )


def run_jobs(
    jobs: Sequence[Job],
    workers: Workers,
    limit: int,
    devices: Sequence[str],
    progress: Progress,
    ticket: Ticket | None = None,
    methods: str | None = None,
) -> None:
    """Return once every run has a result or a failure. `methods` is a folder that overrides the built-ins."""
    waiting = [job for job in jobs if job.module != "__main__"]
    running: dict[Worker, tuple[Job, str]] = {}
    memory = free_memory()
    while waiting or running:
        while len(running) < limit and (job := next_job(waiting, [j for j, _ in running.values()], memory)):
            waiting = [other for other in waiting if other is not job]
            load = Counter(device for _, device in running.values())
            worker, device = workers.take(), min(devices, key=load.__getitem__)
            running[worker] = job, device
            worker.send(
                {"job": dataclasses.asdict(job), "device": device, "path": sys.path, "methods": methods}
            )
        if ticket:
            ticket.update([job for job, _ in running.values()])
        progress.refresh()
        try:
            worker, event = workers.events.get(timeout=1)
        except queue.Empty:
            continue
        if "died" in event:
            workers.retire(worker)
        if worker in running and _handle(event, running[worker][0], progress):
            job, _ = running.pop(worker)
            (workers.give_back if "done" in event and job.memory <= _KEEP_UP_TO else workers.retire)(worker)
    for job in jobs:
        if job.module == "__main__":
            _run_here(job, devices[0], progress)


def _handle(event: dict, job: Job, progress: Progress) -> bool:
    """Act on a worker's event, and say whether its job is over."""
    if "fatal" in event:
        raise CannotStore(event["fatal"])
    if "progress" in event:
        progress.advance(job, event["progress"])
    if "notice" in event:
        progress.notice(job, event["notice"])
    if "died" in event:
        record_loss(job, event["died"])
    if over := "done" in event or "died" in event:
        progress.finish(job)
    return over


def record_loss(job: Job, cause: str) -> None:
    """Store a failure for each run that the job's process did not live to finish."""
    folder = ResultsFolder(Path(job.results))
    for record in job.records:
        if not folder.finished(record):
            folder.save_failure(record, cause)


def _run_here(job: Job, device: str, progress: Progress) -> None:
    """For a method that the calling script or notebook defines, which no worker can import."""
    threads = torch.get_num_threads()
    torch.set_num_threads(job.threads)
    try:
        with streams.borrowed_generators(torch.device(device)):
            execute(job, device, lambda fraction: progress.advance(job, fraction))
    finally:
        torch.set_num_threads(threads)
    progress.finish(job)
