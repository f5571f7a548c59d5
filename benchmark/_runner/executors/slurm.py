"""Runs jobs as a Slurm job array, through submitit."""

import dataclasses
import logging
import math
import re
import shlex
import shutil
import signal
import sys
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._plugins.code import source_files
from benchmark._plugins.registry import entries
from benchmark._runner.executors import local
from benchmark._runner.executors.process import Workers
from benchmark._runner.executors.queues import Ticket, promises, slurm_tasks
from benchmark._runner.job import Job
from benchmark._runner.options import Execution
from benchmark._runner.progress import Progress
from benchmark._store.folder import ResultsFolder

log = logging.getLogger("benchmark")

_ARRAY_SIZE = 1000  # Slurm's default MaxArraySize is 1001.
_MINUTES = 240  # The default time limit. A job that reaches it is queued again, and resumes.
_REQUEUES = 20
_WARNING_SECONDS = 20  # Before the time limit, to queue again.
_LONGEST_POLL = 30.0  # Seconds.


def device(execution: Execution) -> str:
    """The device on the nodes. The submitting machine may differ, so `auto` reads the options."""
    name = devices.check_name(execution.device)
    if name == "auto":
        gpus = any(
            "gpu" in f"{key}={value}"
            for key, value in execution.slurm.items()
            if key.startswith(("gpus", "gres"))
        )
        name = "cuda" if gpus else "cpu"
        log.info("device: %s", name)
    return name


def run_jobs(jobs: Sequence[Job], execution: Execution, device: str) -> None:
    """Submit the jobs that are not queued already, then follow them all unless the command detaches."""
    folder = ResultsFolder(execution.results.resolve())
    if any(job.module == "__main__" for job in jobs):
        raise BenchError("a method that runs on a cluster must be in a file of its own, given as a plugin")
    folder.work.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.work / "submit.lock"):
        queued = {p.job: p.slurm for p, state in promises(folder) if p.slurm and state != "interrupted"}
        new = [job for job in jobs if job.id not in queued]
        for start in range(0, len(new), _ARRAY_SIZE):
            batch = new[start : start + _ARRAY_SIZE]
            tasks = _submit(batch, execution, device, folder.work / "slurm" / uuid.uuid4().hex[:12])
            Ticket(folder, batch, tasks)
            queued |= {job.id: task for job, task in zip(batch, tasks, strict=True)}
            log.info("submitted %d jobs as Slurm job %s", len(batch), tasks[0].partition("_")[0])
    if len(new) < len(jobs):
        log.info("%d jobs were already queued", len(jobs) - len(new))
    if not execution.detach:
        _follow({queued[job.id]: job for job in jobs}, folder)


def _submit(jobs: Sequence[Job], execution: Execution, device: str, home: Path) -> list[str]:
    try:
        import submitit
    except ImportError:
        raise BenchError("--executor slurm needs submitit: pip install submitit") from None
    if not (shutil.which("sbatch") and shutil.which("srun")):
        raise BenchError("--executor slurm needs sbatch and srun, which are not on this machine's PATH")
    options: dict[str, str | bool] = {"cpus-per-task": str(execution.threads)}
    if not any(key.startswith("mem") for key in execution.slurm):
        options["mem"] = f"{max(2048, 2 * max(job.memory for job in jobs) // 2**20)}M"
    if device.startswith("cuda") and not any(key.startswith(("gpus", "gres")) for key in execution.slurm):
        options["gres"] = "gpu:1"
    options |= execution.slurm
    executor = submitit.SlurmExecutor(
        str(home), max_num_timeout=_REQUEUES, python=shlex.quote(sys.executable)
    )
    executor.update_parameters(
        time=_minutes(str(options.pop("time", _MINUTES))),  # submitit computes with it before it requeues.
        job_name=options.pop("job-name", "tmur-bench"),
        signal_delay_s=_WARNING_SECONDS,
        additional_parameters=options,
        setup=list(execution.slurm_setup),
        wckey=None,
    )
    tasks = [_Task(_snapshot(job, home / "code"), device, str(home / "code" / "methods")) for job in jobs]
    try:
        return [job.job_id for job in executor.submit_array(tasks)]
    except submitit.core.utils.FailedJobError as error:
        raise BenchError(f"Slurm refused the jobs: {' '.join(str(error).split())}") from None


def _minutes(limit: str) -> int:
    """A time limit in any of Slurm's spellings."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", limit):
        raise BenchError(f"--slurm time={limit} is not a time limit: give minutes, H:MM:SS or DAYS-HOURS")
    days, _, clock = limit.rpartition("-")
    parts = clock.split(":")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = sum(int(part) * unit for part, unit in zip(parts, units, strict=False))
    return int(days or 0) * 24 * 60 + math.ceil(seconds / 60)


def _snapshot(job: Job, code: Path) -> Job:
    """Copy the method's files, so that the user may go on editing while the job waits."""
    cls = entries[job.records[0].method.name].cls
    plugins = []
    for module, file in source_files(cls).items():
        if module.startswith("benchmark.methods."):
            target = code / "methods" / file.name
        else:
            parts = [*module.split("."), "__init__"] if file.stem == "__init__" else module.split(".")
            target = (code / job.records[0].method.code).joinpath(*parts).with_suffix(".py")
            plugins += [str(target)] * (module == cls.__module__ and str(file) in job.plugins)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    # A method that a plugin file imports from elsewhere is found through that file.
    return dataclasses.replace(job, plugins=plugins or job.plugins)


@dataclasses.dataclass(frozen=True)
class _Task:
    """What one array task does. It starts a worker, so that a crash is recorded just as it is locally."""

    job: Job
    device: str
    methods: str

    def __call__(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, which makes scancel slow.
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        with Workers(self.job.threads) as workers, Progress([self.job]) as progress:
            try:
                found = devices.resolve(self.device, workers.examine)
            except BenchError as error:
                local.record_loss(self.job, str(error))
                return
            local.run_jobs([self.job], workers, 1, found, progress, methods=self.methods)

    def checkpoint(self) -> Any:
        """Called by submitit shortly before the time limit: queue again. The engine resumes by itself."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _follow(jobs: dict[str, Job], folder: ResultsFolder) -> None:
    log.info("following the jobs; Ctrl-C leaves them running")
    pause = 1.0
    with Progress(list(jobs.values())) as progress:
        while jobs:
            time.sleep(pause)
            pause = min(1.2 * pause, _LONGEST_POLL)
            try:
                live = slurm_tasks()
            except BenchError as error:  # A busy controller answers the next time.
                log.warning("warning: %s", error)
                continue
            for task in [task for task in jobs if task not in live]:
                job = jobs.pop(task)
                for record in job.records:
                    if not (folder.finished(record) or folder.failure(record)):
                        logs = folder.work / "slurm" / "*" / f"{task}_*"
                        folder.save_failure(record, f"Slurm job {task} ended without a result: see {logs}")
                progress.finish(job)
            progress.refresh()
