"""Carries out one job: split, scale, train, predict, store."""

import dataclasses
import functools
import importlib
import importlib.metadata
import logging
import shutil
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from benchmark._data import DataOptions, Dataset, load
from benchmark._engine import devices
from benchmark._engine.fitting import Fitted, Fitter, Task, cause_of
from benchmark._engine.plan import Plan
from benchmark._errors import BenchError
from benchmark._plugins import loading
from benchmark._plugins.code import code_hash
from benchmark._plugins.registry import Entry, entries
from benchmark._runner.job import Job
from benchmark._runner.scoring import Run
from benchmark._runner.versions import versions
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Record

log = logging.getLogger("benchmark")


class CannotStore(Exception):
    """The results folder takes no more, so there is no point in training on."""


def execute(job: Job, device: str, on_progress: Callable[[float], None]) -> None:
    """Store a result or a failure for each of the job's unfinished runs."""
    folder = ResultsFolder(Path(job.results))
    pending = {record.key: record for record in job.records if not folder.finished(record)}
    if not pending:
        return
    checkpoints = folder.work / "checkpoints" / f"{job.id}-{job.threads}-{device.partition(':')[0]}"

    def conclude(record: Record, outcome: tuple[Record, dict[str, np.ndarray]] | BaseException) -> None:
        try:
            if isinstance(outcome, BaseException):
                folder.save_failure(record, cause_of(outcome), "".join(traceback.format_exception(outcome)))
            else:
                folder.save(*outcome)
        except OSError as error:
            raise CannotStore(f"cannot write to {folder.root}: {error.strerror or error}") from error
        del pending[record.key]

    try:
        first = job.records[0]
        entry, dataset = _method(job), _dataset(job.source, job.data, first.dataset.content_hash)
        runs = {run.task: run for run in (Run(record, dataset, device) for record in job.records)}
        done = 0

        def on_epoch(tasks: Sequence[Task], epoch: int, total: int) -> None:
            on_progress((done + len(tasks) * epoch / total) / len(runs))

        config = entry.config(None, first.config)
        bfloat16 = first.protocol.precision == "bfloat16"
        fitter = Fitter(entry.cls, config, len(dataset.class_names), bfloat16, checkpoints, on_epoch)
        for task, result in fitter.fit(list(runs), Plan(**job.plan)):
            done += 1
            if (run := runs[task]).record.key in pending:
                conclude(
                    run.record, result if isinstance(result, BaseException) else _score(run, result, job)
                )
    except CannotStore:
        raise
    except Exception as error:
        for record in list(pending.values()):
            conclude(record, error)
    shutil.rmtree(checkpoints, ignore_errors=True)


def _score(run: Run, fitted: Fitted, job: Job) -> tuple[Record, dict[str, np.ndarray]] | Exception:
    try:
        record, arrays = run.score(fitted)
        parameters = fitted.model.parameter_count()
    except Exception as error:
        return error
    plan = fitted.plan
    return dataclasses.replace(
        record,
        seconds=round(fitted.seconds, 3),
        parameters=None if parameters is None else int(parameters),
        plan={
            "path": plan.path,
            "stack": plan.stack,
            "seeds": [each.seed for each in job.records],
            "threads": torch.get_num_threads(),
            "notice": plan.notice,
        },
        device=devices.describe(run.task.rows.device),
        versions=versions(),
    ), arrays


def _method(job: Job) -> Entry:
    wanted = job.records[0].method
    broken = loading.load(job.plugins, [wanted.name]) if wanted.name not in entries else []
    if wanted.name not in entries and not broken:
        importlib.import_module(job.module)  # Registered by an import in the user's own program.
    if wanted.name not in entries:
        raise BenchError(f"a worker cannot load it: {'; '.join(plugin.cause for plugin in broken)}")
    if code_hash(entries[wanted.name].cls) != wanted.code:
        raise BenchError("its code changed after the command started: repeat the command")
    return entries[wanted.name]


@functools.lru_cache(maxsize=1)  # The jobs of a cell tend to follow each other.
def _dataset(source: str, options: DataOptions, content_hash: str) -> Dataset:
    dataset = load(source, options)
    if dataset.content_hash != content_hash:
        raise BenchError(f"{source} changed after the command started: repeat the command")
    return dataset
