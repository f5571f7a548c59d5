"""Runs jobs on this machine, each in a worker process."""

import queue
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from benchmark._runner.job import Job
from benchmark._runner.progress import ProgressDisplay
from benchmark._runner.work import CannotStore
from benchmark._runner.workers import script
from benchmark._runner.workers.code_copy import Mirror
from benchmark._runner.workers.pool import Worker, Workers
from benchmark._runner.workers.queues import Ticket
from benchmark._runner.workers.schedule import Machine, Schedule, Turn

_KEEP_UP_TO = 2 * 2**30  # Bytes. After a larger job the worker is replaced, to give its memory back.
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# What a GPU's other jobs can cause. A library that has no room to set itself up is "not initialized".
_CROWDED = re.compile("out of memory|busy or unavailable|ALLOC_FAILED|STATUS_NOT_INITIALIZED")
_SCORED_SLOWLY = "a copy of its model predicts otherwise, so it starts again with a fork to score each epoch"


def machine(workers: Workers, limit: int | None, devices: Sequence[str]) -> Machine:
    """What there is to run on. `limit` is `--jobs`, which is never exceeded."""
    gpus = {device: workers.examine(device).free for device in devices if device != "cpu"}
    if limit:
        return Machine(limit, free_memory(), gpus)
    count = max(_cores() // workers.threads, len(gpus) + 1)
    # The threads of one job wait for each other, so they must not wait for a core as well.
    return Machine(count, free_memory(), gpus, share_cores=not gpus and workers.threads == 1)


def seconds_on_cpu(jobs: Sequence[Job], limit: int | None) -> float:
    """A rough guess, for those of the jobs that a GPU would serve."""
    costs = [job.cost for job in jobs if job.uses_gpu]
    return max([sum(costs) / (limit or _cores()), *costs])


def _cores() -> int:
    from joblib import cpu_count  # It respects affinity and container quotas.

    return cpu_count(only_physical_cores=True)


def free_memory() -> int:
    limits = [Path(file).read_text().strip() for file in _CGROUP_LIMITS if Path(file).exists()]
    return min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdigit())])


def run_jobs(
    jobs: Sequence[Job],
    workers: Workers,
    limit: int | None,
    devices: Sequence[str],
    progress: ProgressDisplay,
    ticket: Ticket | None = None,
    mirror: Mirror | None = None,
) -> None:
    """Return once every run has a result or a failure."""
    alone = len(jobs) <= 1 and not any(job.if_same or job.if_different for job in jobs)
    schedule = Schedule(jobs, machine(workers, 1 if alone else limit, devices))
    turns: dict[Worker, Turn] = {}
    while schedule.waiting or schedule.running:
        while turn := schedule.start_next():
            if turn.alone:
                workers.vacate(turn.device)
            turns[_start(turn, workers, mirror)] = turn
            progress.start(turn.job)
        if ticket:
            ticket.update([turn.job for turn in schedule.running])
        progress.refresh()
        try:
            worker, event = workers.events.get(timeout=1)
        except queue.Empty:
            continue
        if "died" in event:
            workers.retire(worker)
        if "again" in event:
            workers.retire(worker)
            schedule.end(turn := turns.pop(worker))
            schedule.start_again(turn)
            progress.notice(turn.job, _SCORED_SLOWLY)
        if worker in turns and _handle(event, turns[worker], progress):
            turn = turns.pop(worker)
            causes = _causes(turn.job)
            # A failure may leave anything behind, and after a CUDA error the process is of no more use.
            sound = "done" in event and not (event["spent"] or causes or turn.job.memory > _KEEP_UP_TO)
            sound = sound and not turn.job.modules  # So may a user's code.
            (workers.give_back if sound else workers.retire)(worker)
            schedule.end(turn)
            if turn.shared and any(map(_CROWDED.search, causes)):
                progress.notice(
                    turn.job, f"{turn.device} had no room beside other jobs, so it will run alone"
                )
                schedule.repeat_alone(turn)
            else:
                if following := turn.job.next_jobs():
                    schedule.add(following)
                    progress.add(following)
                    if ticket:
                        ticket.add(following)
                progress.finish(turn.job)


def _start(turn: Turn, workers: Workers, mirror: Mirror | None) -> Worker:
    """A job with any of a user's code gets a process that has run nothing else."""
    job = turn.job
    order: dict[str, Any] = {"job": job.order(), "argv": sys.argv, "mirror": mirror and vars(mirror)}
    order["again"] = turn.again
    if job.in_script and script.can_copy():
        worker = workers.copy(turn.device)
    else:
        order |= {"script": script.packed()} if job.in_script else {}
        worker = workers.take(turn.device, fresh=bool(job.modules))
    worker.send(order)
    return worker


def _handle(event: dict, turn: Turn, progress: ProgressDisplay) -> bool:
    """Act on a worker's event, and say whether its turn is over."""
    if "fatal" in event:
        raise CannotStore(event["fatal"])
    if "progress" in event:
        turn.done = event["progress"]
        progress.advance(turn.job, turn.done)
    if "notice" in event:
        progress.notice(turn.job, event["notice"])
    if "died" in event:
        record_loss(turn.job, event["died"])
    return "done" in event or "died" in event


def _causes(job: Job) -> list[str]:
    return list(filter(None, map(job.cause, job.wanted)))


def record_loss(job: Job, cause: str) -> None:
    """Store a failure for each run that the job's process did not live to finish."""
    for run in job.wanted:
        job.fail(run, cause)
