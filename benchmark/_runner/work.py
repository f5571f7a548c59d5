"""Carries out one job: train or load each run's model, score it, and store what comes of that."""

import dataclasses
import functools
import importlib
import logging
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from benchmark._data import DataOptions, Dataset, load
from benchmark._engine import devices
from benchmark._engine.failures import Untraceable, cause_of
from benchmark._engine.plan import Plan
from benchmark._errors import BenchError
from benchmark._files import digest
from benchmark._pipeline import saving, spoiling
from benchmark._pipeline.flops import flops_of
from benchmark._pipeline.model import TrainedModel
from benchmark._pipeline.parts import split
from benchmark._pipeline.promising import shortfalls
from benchmark._pipeline.recording import Scorer
from benchmark._pipeline.training import Recipe, train
from benchmark._plugins import damage, loading, registry
from benchmark._plugins.entries import PluginEntry
from benchmark._plugins.identity import FIRST_VERSION
from benchmark._plugins.ownership import place_of
from benchmark._runner.comparing import difference
from benchmark._runner.job import Job, seed_label, successor
from benchmark._runner.provenance import versions
from benchmark._runner.rehearsal import rows_made
from benchmark._store import model_file
from benchmark._store.record import Evaluation, Request, Result

log = logging.getLogger("benchmark")

E = TypeVar("E", bound=PluginEntry)


class CannotStore(Exception):
    """The results folder takes no more, so there is no point in training on."""


def execute(job: Job, device: str, on_progress: Callable[[float], None]) -> None:
    """Store a result, a failure or a verdict for all that the job's runs have left to do."""
    pending = {run.key: run for run in job.wanted if not job.is_done(run)}
    try:
        if pending:
            _Work(job, device).do(pending, on_progress)
    except CannotStore:
        raise
    except Exception as error:
        for run in pending.values():
            _fail(job, run, error)


class _Work:
    def __init__(self, job: Job, device: str) -> None:
        self.job, self.folder, first = job, job.folder, job.runs[0]
        _load_plugins(job)
        self.entry = self._unchanged(registry.methods[first.method.name], first.method.code)
        scenario = damage.named("scenario", first.scenario) if first.scenario else None
        if scenario:
            self._unchanged(scenario.entry, first.scenario_code)
        options = dataclasses.replace(job.data, device=device)
        dataset, protocol = _dataset(job.source, options, first.dataset.content_hash), first.protocol
        self.parts = {
            run.key: split(dataset, protocol, run.seed, run.fold, run.trial, scenario) for run in job.runs
        }
        self.rows_made = functools.partial(rows_made, dataset, protocol, scenario)
        self.scenario_rows = self.rows_made() if first.scenario_rows and not job.repeats else ""
        self.standard = [] if first.trial else spoiling.standard(len(dataset.views))
        recorded = {"validation": protocol.validation, "oracle": not first.trial}
        rules = [rule for rule, wanted in recorded.items() if wanted]
        config = self.entry.config(None, first.config)
        self.recipe = Recipe(
            self.entry, config, device, protocol.precision, protocol.calibrated, rules, self.entry.built_in
        )
        self.rules = ["last", *rules]

    def do(self, pending: dict[str, Request], on_progress: Callable[[float], None]) -> None:
        """Each run leaves `pending` once it is concluded."""
        job = self.job
        for run in [] if job.repeats else list(pending.values()):
            if (result := job.result(run)) and (scorer := self._kept(run, result)):
                self._score_apart(pending.pop(run.key), result, scorer)
        if not pending:
            return
        runs = {id(self.parts[run.key]): run for run in job.runs}
        kind = self.recipe.device.partition(":")[0]
        checkpoints = Path(job.work, "checkpoints", f"{digest(list(self.parts))}-{job.threads}-{kind}")
        for parts, model in train(
            self.recipe, list(self.parts.values()), Plan(**job.plan), checkpoints, on_progress
        ):
            if isinstance(model, Untraceable):
                with _storing(job):
                    job.decide(dict.fromkeys(pending, f"cannot be traced, because {model}"))
                break
            if (key := runs[id(parts)].key) in pending:
                self._conclude(pending.pop(key), model)
        shutil.rmtree(checkpoints, ignore_errors=True)

    def _conclude(self, run: Request, model: TrainedModel | BaseException) -> None:
        if isinstance(model, BaseException):
            _fail(self.job, run, model)
            return
        parts = self.parts[run.key]
        try:
            scorer = Scorer(model, parts, self.rules)
            if self.job.repeats:
                self._compare(run, scorer)
                return
            result = self.job.result(run)
            if result and not self._agrees(scorer, result):
                log.warning(
                    "trained again to score a condition, it predicts otherwise, so it is stored as a new run"
                )
                result = self._store(successor(run), model, scorer)
            result = result or self._store(run, model, scorer)
        except CannotStore:
            raise
        except Exception as error:
            _fail(self.job, run, error)
            return
        self._score_apart(run, result, scorer)
        if not run.trial:  # Last, since it builds a twin, which may change what a plugin's models share.
            saving.keep(self.folder.model_path(result), model, parts, self.rules)

    def _compare(self, run: Request, scorer: Scorer) -> None:
        result, scores = self.folder.finished(run), scorer.of_run(self.standard)
        assert result
        found = difference(scores.arrays, self.folder.arrays(result), scores.conditions, result.conditions)
        with _storing(self.job):
            self.job.decide({run.key: found})

    def _store(self, run: Request, model: TrainedModel, scorer: Scorer) -> Result:
        parts, fitted, scores = scorer.parts, model.fitted["last"], scorer.of_run(self.standard)
        with self.entry.running():
            parameters = fitted.model.parameter_count()
        codes = {each.name: each.entry.identity.code for each in self.standard}
        used = parts.rows.present[np.concatenate([parts.untested, parts.test])]
        result = run.recast(
            Result,
            epochs={rule: fitted.epoch(rule) for rule in self.rules},
            scenario_rows=self.scenario_rows,
            conditions=scores.conditions,
            condition_codes={name: code for name, code in codes.items() if code != FIRST_VERSION},
            factors=scores.factors,
            mean_fill=not (self.entry.cls.uses_mask or used.all()),
            shortfalls=shortfalls(model, parts.rows.present[parts.test]),
            unknown_classes=np.setdiff1d(range(len(run.dataset.class_names)), parts.known).tolist(),
            seconds=round(fitted.seconds, 3),
            parameters=None if parameters is None else int(parameters),
            flops=None if run.trial else flops_of(model, parts.rows.take(parts.test[:1]).views),
            plan={
                "path": fitted.plan.path,
                "stack": fitted.plan.stack,
                "compile": fitted.plan.compile,
                "engine": self.job.plan["engine"],
                "cell": fitted.plan.seeds,
                "seeds": [each.seed for each in self.job.runs],
                "folds": [each.fold for each in self.job.runs],
                "threads": torch.get_num_threads(),
                "notice": fitted.plan.notice,
            },
            device=devices.describe(model.device),
            versions=versions(),
        )
        with _storing(self.job):
            result = self.folder.save(result, scores.arrays)
            for name, error in scores.errors.items():
                self.folder.save_evaluation(result, _failed(name, error), {})
        return result

    def _kept(self, run: Request, result: Result) -> Scorer | None:
        """With the run's kept model, if that still predicts what the run did."""
        if not (path := self.folder.model_path(result)).exists():
            return None
        with suppress(Exception):
            model = saving.load(model_file.read(path), self.entry, self.recipe.device)
            if self._agrees(scorer := Scorer(model, self.parts[run.key], self.rules), result):
                return scorer
        log.warning(
            "the kept model of seed %s is damaged or incomplete, so it is trained again", seed_label(run)
        )
        return None

    def _agrees(self, scorer: Scorer, result: Result) -> bool:
        """A user's model may have lost something that only spoilt rows need."""
        found = scorer.under([None] if self.entry.built_in else [None, *self.standard])
        return not difference(found.arrays, self.folder.arrays(result), found.conditions, result.conditions)

    def _score_apart(self, run: Request, result: Result, scorer: Scorer) -> None:
        for name, failed in self.job.unscored(run, result).items():
            if failed:
                continue
            try:
                condition = damage.named("condition", name)
                entry = condition.entry
                code = self._unchanged(
                    entry, self.job.conditions.get(name, entry.identity.code)
                ).identity.code
                scores, rows = scorer.under([condition]), "" if entry.built_in else self.rows_made(condition)
                evaluation = Evaluation(name, code, entry.draws, rows, scores.factors.get(name, []))
                arrays = scores.arrays
            except (Exception, SystemExit) as error:
                evaluation, arrays = _failed(name, error), {}
            with _storing(self.job):
                self.folder.save_evaluation(result, evaluation, arrays)

    def _unchanged(self, entry: E, code: str) -> E:
        """A stored run may be compared with whatever the code is now."""
        if entry.identity.code != code and not self.job.repeats:
            raise BenchError(
                f"the code of {entry.name} changed after the command started: repeat the command"
            )
        return entry


def _failed(condition: str, error: BaseException) -> Evaluation:
    ours = isinstance(error, spoiling.Faulty | spoiling.Unmeetable)
    cause = str(error) if ours else f"under {condition}: {cause_of(error)}{place_of(error)}"
    return Evaluation(condition, "", error=cause)


def _fail(job: Job, run: Request, error: BaseException) -> None:
    place = "" if isinstance(error, spoiling.Faulty) else place_of(error)
    cause = "breakpoint() needs --debug" if "BdbQuit" in cause_of(error) else cause_of(error)
    with _storing(job):
        job.fail(run, cause + place, "".join(traceback.format_exception(error)))


@contextmanager
def _storing(job: Job) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotStore(f"cannot write to {job.results}: {error.strerror or error}") from error


def _load_plugins(job: Job) -> None:
    first = job.runs[0]
    kinds = ["method", "condition", "scenario"] if first.scenario else ["method", "condition"]
    broken = loading.load(job.plugins, kinds, [first.method.name])
    registered = {entry.module for entries in registry.BY_KIND.values() for entry in entries.values()}
    for module in [module for module in job.modules if module not in registered]:
        with suppress(ImportError):
            importlib.import_module(module)  # Registered by an import in the user's own program.
    if first.method.name not in registry.methods:
        raise BenchError(f"a worker cannot load it: {'; '.join(plugin.cause for plugin in broken)}")


@functools.lru_cache(maxsize=1)  # The jobs of a cell tend to follow each other.
def _dataset(source: str, options: DataOptions, content_hash: str) -> Dataset:
    dataset = load(source, options)
    if dataset.content_hash != content_hash:
        raise BenchError(f"{source} changed after the command started: repeat the command")
    return dataset
