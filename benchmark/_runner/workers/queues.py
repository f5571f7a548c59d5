"""What commands have promised to run, kept in the results folder so that `bench status` can see it."""

import contextlib
import dataclasses
import functools
import json
import socket
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import psutil

from benchmark._files import write_json
from benchmark._runner.job import Job, seed_label
from benchmark._runner.workers import squeue
from benchmark._store.folder import ResultsFolder
from benchmark._store.parsing import from_json

_HEARTBEAT = 30  # Seconds. A command on another machine is alive while it keeps rewriting its file.
_SILENT_FOR = 10 * _HEARTBEAT


@dataclass(frozen=True)
class Promise:
    job: str
    label: str
    seeds: dict[str, str]  # By run key.
    running: bool = False
    slurm: str | None = None  # The array task.


@dataclass(frozen=True)
class Queue:
    host: str
    pid: int
    started: float  # Tells the process from a later one with its number.
    promises: list[Promise]
    user: str = ""  # With `clusters`, who submitted the Slurm tasks. A lab may share one folder.
    clusters: str = ""


class Ticket:
    """One command's file. A command that is killed leaves it behind, and its runs show as interrupted."""

    def __init__(
        self, folder: ResultsFolder, jobs: Sequence[Job], slurm: Sequence[str | None] = (), clusters: str = ""
    ) -> None:
        self._submitter = (squeue.this_user(), clusters) if slurm else ("", "")
        self._path = folder.work / "queues" / f"{uuid.uuid4().hex}.json"
        self._promises: list[Promise] = []
        self._running: set[str] = set()
        self.add(jobs, slurm)

    def add(self, jobs: Sequence[Job], slurm: Sequence[str | None] = ()) -> None:
        for job, task in zip(jobs, slurm or [None] * len(jobs), strict=True):
            wanted = [run for each in (job, *(job.if_same if task else ())) for run in each.wanted]
            self._promises.append(
                Promise(job.id, job.label, {r.key: seed_label(r) for r in wanted}, slurm=task)
            )
        self._write()

    def update(self, running: Sequence[Job]) -> None:
        ids = {job.id for job in running}
        if ids != self._running or time.monotonic() - self._written > _HEARTBEAT:
            self._running = ids
            with contextlib.suppress(OSError):  # A full disk is reported where a result is at stake.
                self._write()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def _write(self) -> None:
        self._written, process = time.monotonic(), psutil.Process()
        promises = [dataclasses.replace(p, running=p.job in self._running) for p in self._promises]
        queue = Queue(socket.gethostname(), process.pid, process.create_time(), promises, *self._submitter)
        write_json(self._path, dataclasses.asdict(queue))


def promises(folder: ResultsFolder) -> Iterator[tuple[Promise, str]]:
    """Each promised job with its state: running, queued or interrupted. Some may have finished since."""
    live_tasks = functools.cache(squeue.live_tasks)
    for path in sorted(folder.work.glob("queues/*.json")):
        try:
            queue, age = from_json(Queue, json.loads(path.read_bytes())), time.time() - path.stat().st_mtime
        except (OSError, ValueError):
            continue
        alive = _is_alive(queue) if queue.host == socket.gethostname() else age < _SILENT_FOR
        for promise in queue.promises:
            if promise.slurm:
                tasks = live_tasks(squeue.Submitter(queue.user or squeue.this_user(), queue.clusters))
                yield promise, tasks.get(promise.slurm, "interrupted")
            else:
                yield promise, "interrupted" if not alive else "running" if promise.running else "queued"


def _is_alive(queue: Queue) -> bool:
    try:
        process = psutil.Process(queue.pid)
        return abs(process.create_time() - queue.started) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
