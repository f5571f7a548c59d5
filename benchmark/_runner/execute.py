"""Carries out one job: train or load each run's model, score it, and store what comes of that."""

import functools
import importlib
import json
import logging
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from benchmark._data import DataOptions, Dataset, load
from benchmark._engine import devices
from benchmark._engine.failures import cause_of
from benchmark._engine.plan import Plan
from benchmark._errors import BenchError
from benchmark._files import digest, write_json
from benchmark._pipeline import saving, spoiling
from benchmark._pipeline.model import TrainedModel
from benchmark._pipeline.parts import Parts, split
from benchmark._pipeline.scoring import Scorer
from benchmark._pipeline.training import Recipe, train
from benchmark._plugins import damage, loading, registry
from benchmark._plugins.entries import PluginEntry
from benchmark._plugins.identity import FIRST_VERSION
from benchmark._plugins.ownership import place_of
from benchmark._runner.job import Job, seed_label
from benchmark._runner.provenance import versions
from benchmark._runner.reuse import evaluation_code
from benchmark._store import model_file
from benchmark._store.record import Evaluation, Request, Result

log = logging.getLogger("benchmark")

E = TypeVar("E", bound=PluginEntry)

_SAME_MODEL = 1e-4  # The most by which two copies of a model may differ in a probability.


class CannotStore(Exception):
    """The results folder takes no more, so there is no point in training on."""


def execute(job: Job, device: str, on_progress: Callable[[float], None]) -> None:
    """Store a result or a failure for all that the job's runs have left to do."""
    pending = {run.key: run for run in job.records if not job.is_done(run)}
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
        self.job, self.folder, first = job, job.folder, job.records[0]
        _load_plugins(job)
        self.entry = _unchanged(registry.methods[first.method.name], first.method.code).at(first.config)
        self.scenario = damage.named("scenario", first.scenario) if first.scenario else None
        if self.scenario:
            _unchanged(self.scenario.entry, first.scenario_code)
        dataset, protocol = _dataset(job.source, job.data, first.dataset.content_hash), first.protocol
        self.parts = {
            run.key: split(dataset, protocol, run.seed, run.fold, run.trial, self.scenario)
            for run in job.records
        }
        self.standard = [] if first.trial else spoiling.standard(len(dataset.views))
        rules = ["validation"] * bool(protocol.validation) + ["oracle"] * (not first.trial)
        config = self.entry.config(None, first.config)
        self.recipe = Recipe(self.entry, config, device, protocol.precision, protocol.calibrated, rules)
        self.rules = ["last", *rules]

    def do(self, pending: dict[str, Request], on_progress: Callable[[float], None]) -> None:
        """Each run leaves `pending` once it is concluded."""
        for run in list(pending.values()):
            if (result := self.job.result(run)) and (scorer := self._kept(run, result)):
                self._score_apart(pending.pop(run.key), result, scorer)
        if not pending:
            return
        runs = {id(self.parts[run.key]): run for run in self.job.records}
        with self._checkpoints() as (folder, note_inputs):

            def on_epoch(fraction: float) -> None:
                note_inputs()
                on_progress(fraction)

            stack = list(self.parts.values())
            for parts, model in train(self.recipe, stack, Plan(**self.job.plan), folder, on_epoch):
                if (key := runs[id(parts)].key) in pending:
                    self._conclude(pending.pop(key), parts, model)

    def _conclude(self, run: Request, parts: Parts, model: TrainedModel | BaseException) -> None:
        if isinstance(model, BaseException):
            _fail(self.job, run, model)
            return
        try:
            scorer = Scorer(model, parts, self.rules)
            result = self.job.result(run) or self._store(run, parts, model, scorer)
            same = self._agrees(scorer, result)
        except CannotStore:
            raise
        except Exception as error:
            _fail(self.job, run, error)
            return
        if not same:
            log.warning(
                "trained again, it does not predict quite as it did, so its added conditions are of a "
                "slightly different model; --force replaces the whole run"
            )
        elif not run.trial:
            saving.keep(self.folder.model_path(result), model, parts, self.rules)
        self._score_apart(run, result, scorer, retrained=not same)

    def _store(self, run: Request, parts: Parts, model: TrainedModel, scorer: Scorer) -> Result:
        scores, fitted = scorer.of_run(self.standard), model.fitted["last"]
        with self.entry.running():
            parameters = fitted.model.parameter_count()
        codes = {each.name: each.entry.identity.code for each in self.standard}
        used = parts.rows.present[np.concatenate([parts.train, parts.held_out, parts.test])]
        result = run.ended_as(
            Result,
            epochs={rule: fitted.epoch(rule) for rule in self.rules},
            conditions=scores.conditions,
            condition_codes={name: code for name, code in codes.items() if code != FIRST_VERSION},
            factors=scores.factors,
            inputs=self.entry.inputs(),
            scenario_inputs=self.scenario.entry.inputs() if self.scenario else {},
            mean_fill=not (self.entry.cls.uses_mask or used.all()),
            unknown_classes=np.setdiff1d(range(len(run.dataset.class_names)), parts.known).tolist(),
            seconds=round(fitted.seconds, 3),
            parameters=None if parameters is None else int(parameters),
            plan={
                "path": fitted.plan.path,
                "stack": fitted.plan.stack,
                "seeds": [each.seed for each in self.job.records],
                "threads": torch.get_num_threads(),
                "notice": fitted.plan.notice,
            },
            device=devices.describe(model.device),
            versions=versions(),
        )
        with _storing(self.job):
            replaced, result = self.folder.finished(run), self.folder.save(result, scores.arrays)
            if replaced and replaced.key != result.key:
                self.folder.retire(replaced)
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
        stored = self.folder.arrays(result, [f"{rule}/probabilities" for rule in self.rules])
        return all(
            np.allclose(each.probabilities, stored[f"{rule}/probabilities"], rtol=0, atol=_SAME_MODEL)
            for rule, each in scorer.clean.items()
        )

    def _score_apart(self, run: Request, result: Result, scorer: Scorer, retrained: bool = False) -> None:
        for name in self.job.unscored(run, result):
            try:
                condition = damage.named("condition", name)
                entry = condition.entry
                _unchanged(entry, self.job.conditions.get(name, entry.identity.code))
                scores, inputs = scorer.under(condition), entry.inputs()
                code, factors = evaluation_code(entry, inputs), scores.factors.get(name, [])
                evaluation, arrays = (
                    Evaluation(name, code, entry.draws, "", inputs, factors, retrained),
                    scores.arrays,
                )
            except Exception as error:
                ours = isinstance(error, spoiling.Faulty | spoiling.Unmeetable)
                cause = str(error) if ours else f"under {name}: {cause_of(error)}{place_of(error)}"
                evaluation, arrays = Evaluation(name, "", error=cause), {}
            with _storing(self.job):
                self.folder.save_evaluation(result, evaluation, arrays)

    @contextmanager
    def _checkpoints(self) -> Iterator[tuple[Path, Callable[[], None]]]:
        """Their folder, and a call that notes what the plugins have read, without which none is resumed."""
        job, kind = self.job, self.recipe.device.partition(":")[0]
        folder = (
            self.folder.work / "checkpoints" / f"{digest([r.key for r in job.records])}-{job.threads}-{kind}"
        )
        entries = [self.entry, *([self.scenario.entry] if self.scenario else [])]
        noted: dict[str, Any] = {"forced": "", "inputs": [{} for _ in entries]}
        try:
            earlier = json.loads((folder / "read.json").read_bytes())
            pairs = zip(entries, earlier["inputs"], strict=True)
            stale = job.forced not in ("", earlier["forced"]) or any(e.changed_input(x) for e, x in pairs)
        except FileNotFoundError:
            stale = bool(job.forced)
        except (OSError, ValueError, KeyError):
            stale = True
        if stale:
            shutil.rmtree(folder, ignore_errors=True)

        def note_inputs() -> None:
            if (facts := {"forced": job.forced, "inputs": [entry.inputs() for entry in entries]}) != noted:
                noted.update(facts)
                with suppress(OSError):
                    write_json(folder / "read.json", facts)

        yield folder, note_inputs
        shutil.rmtree(folder, ignore_errors=True)


def _fail(job: Job, run: Request, error: BaseException) -> None:
    place = "" if isinstance(error, spoiling.Faulty) else place_of(error)
    cause = "breakpoint() needs --debug" if type(error).__name__ == "BdbQuit" else cause_of(error)
    with _storing(job):
        job.fail(run, cause + place, "".join(traceback.format_exception(error)))


@contextmanager
def _storing(job: Job) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotStore(f"cannot write to {job.results}: {error.strerror or error}") from error


def _load_plugins(job: Job) -> None:
    first = job.records[0]
    kinds = ["method", "condition", *["scenario"] * bool(first.scenario)]
    broken = loading.load(job.plugins, kinds, [first.method.name])
    registered = {entry.module for entries in registry.BY_KIND.values() for entry in entries.values()}
    for module in [module for module in job.modules if module not in registered]:
        with suppress(ImportError):
            importlib.import_module(module)  # Registered by an import in the user's own program.
    if first.method.name not in registry.methods:
        raise BenchError(f"a worker cannot load it: {'; '.join(plugin.cause for plugin in broken)}")


def _unchanged(entry: E, code: str) -> E:
    if entry.identity.code != code:
        raise BenchError(f"the code of {entry.name} changed after the command started: repeat the command")
    return entry


@functools.lru_cache(maxsize=1)  # The jobs of a cell tend to follow each other.
def _dataset(source: str, options: DataOptions, content_hash: str) -> Dataset:
    dataset = load(source, options)
    if dataset.content_hash != content_hash:
        raise BenchError(f"{source} changed after the command started: repeat the command")
    return dataset
