"""Fits either kind of method for several seeds, and steps down to a slower plan where one fails."""

import dataclasses
import gc
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmark._api.base import DataShape, Method, TrainingRows
from benchmark._api.neural import NeuralMethod
from benchmark._api.prediction import BadOutput, Prediction
from benchmark._engine import streams
from benchmark._engine.checkpoint import Checkpoint
from benchmark._engine.fast.draws import Untraceable
from benchmark._engine.kernels import prediction_kernels
from benchmark._engine.plan import Plan
from benchmark._engine.selection import History, Judge, Model, predict_arrays
from benchmark._engine.tensors import swapped
from benchmark._engine.training import Diverged, Training
from benchmark._errors import BenchError

log = logging.getLogger("benchmark")


@dataclass(frozen=True, eq=False)
class Task:
    """One seed's training rows, and by selection rule the rows that score its epochs."""

    rows: TrainingRows
    judges: Mapping[str, Judge] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    history: History
    plan: Plan
    seconds: float

    def epoch(self, rule: str) -> int:
        return self.history.best[rule][0] if rule in self.history.best else self.history.epochs

    @contextmanager
    def at(self, rule: str) -> Iterator[Model]:
        """The model as it was at the epoch that `rule` picks."""
        state = self.history.states.get(rule)
        if state is None or isinstance(self.model, Method):
            yield self.model if state is None else state
            return
        device = next(self.model.parameters()).device  # A state from a checkpoint is on the CPU.
        with swapped(self.model, {name: tensor.to(device) for name, tensor in state.items()}):
            yield self.model


@dataclass(frozen=True)
class Fitter:
    cls: Any
    config: Any
    classes: int
    bfloat16: bool = False
    checkpoints: Path | None = None
    on_epoch: Callable[[Sequence[Task], int, int], None] | None = (
        None  # The tasks, epochs done, epochs in all.
    )

    def fit(self, tasks: Sequence[Task], plan: Plan) -> Iterator[tuple[Task, Fitted | BaseException]]:
        """Each task with its model, or with the reason that it has none."""
        neural = issubclass(self.cls, NeuralMethod)
        size = plan.stack if neural and plan.path != "eager" else 1
        for count in dict.fromkeys(len(task.rows.labels) for task in tasks):  # Groups make splits uneven.
            alike = [task for task in tasks if len(task.rows.labels) == count]
            for start in range(0, len(alike), size):
                yield from self._fit_stack(alike[start : start + size], plan, neural)

    def fit_one(self, task: Task, plan: Plan) -> Fitted:
        ((_, result),) = self.fit([task], plan)
        if isinstance(result, BaseException):
            raise result
        return result

    def _fit_stack(
        self, tasks: Sequence[Task], plan: Plan, neural: bool
    ) -> Iterator[tuple[Task, Fitted | BaseException]]:
        if plan.notice:
            log.info("%s", plan.notice)
        results: Sequence[Fitted | BaseException] = []
        retry = None
        try:
            results = self._train(tasks, plan) if neural else [self._fit_itself(tasks[0])]
        except (Exception, SystemExit) as error:
            retry = _fallback(plan, len(tasks), error) if neural else None
            if retry is None:
                results = [error] * len(tasks)
        if retry:
            gc.collect()
            yield from self.fit(tasks, retry)
        else:
            yield from zip(tasks, results, strict=True)

    def _build(self, rows: TrainingRows) -> Any:
        streams.seed_for_building(rows.seed, torch.device(rows.device))
        shape = DataShape(tuple(view.shape[1] for view in rows.views), self.classes, len(rows.labels))
        model = self.cls(shape, self.config)
        if isinstance(model, NeuralMethod):
            model.to(torch.from_numpy(rows.views[0]).dtype)
            with torch.no_grad():
                model.prepare(rows)
        return model

    def _fit_itself(self, task: Task) -> Fitted:
        clock, history = _clock(task.rows), History()
        began = clock()
        model = self._build(task.rows)
        epochs = model.fit(task.rows)
        for _ in epochs if isinstance(epochs, Iterator) else ():
            history.observe(model, task.judges, {}, task.rows.seed, torch.device(task.rows.device))
            if self.on_epoch:
                self.on_epoch([task], history.epochs, max(history.epochs, getattr(self.config, "epochs", 0)))
        return Fitted(model, history, Plan("own"), clock() - began)

    def _train(self, tasks: Sequence[Task], plan: Plan) -> list[Fitted | BaseException]:
        rows = [task.rows for task in tasks]
        models, histories = [self._build(each) for each in rows], [History() for _ in tasks]
        training = Training(models, rows, plan, self.bfloat16)
        if training.plan.notice != plan.notice:
            log.info("%s", training.plan.notice)
        clock, device = _clock(rows[0]), torch.device(rows[0].device)
        began = clock()
        checkpoint = self.checkpoints and Checkpoint(
            self.checkpoints, training, histories, [r.seed for r in rows]
        )
        if checkpoint:
            began -= checkpoint.load()
        for epoch in training.epochs():
            for index, (task, model, history) in enumerate(zip(tasks, models, histories, strict=True)):
                if index in epoch.faults and not history.fault:
                    history.fault = (epoch.number, epoch.faults[index])
                if not history.fault:
                    losses = {term: float(values[index]) for term, values in epoch.losses.items()}
                    history.observe(model, task.judges, losses, task.rows.seed, device)
            if all(history.fault for history in histories):
                break
            if checkpoint:
                checkpoint.save_if_due(clock() - began)
            if self.on_epoch:
                self.on_epoch(tasks, epoch.number, training.total)
        seconds = (clock() - began) / len(tasks)
        used = dataclasses.replace(training.plan, stack=len(tasks))
        return [
            Diverged(*history.fault) if history.fault else Fitted(model, history, used, seconds)
            for model, history in zip(models, histories, strict=True)
        ]


def predict(
    model: Model, views: Sequence[np.ndarray], seed: int, device: str, present: np.ndarray | None = None
) -> Prediction:
    """A fitted model's prediction as arrays, by the same kernels that scored its epochs."""
    with streams.predicting(seed, torch.device(device)):
        if isinstance(model, Method):
            return predict_arrays(model, views, present)
        with prediction_kernels(model):
            return predict_arrays(model, views, present)


def _clock(rows: TrainingRows) -> Callable[[], float]:
    """On one CPU thread, processor time: the wall time of an idle machine, even on a busy one."""
    return time.process_time if rows.device == "cpu" and torch.get_num_threads() == 1 else time.perf_counter


def cause_of(error: BaseException) -> str:
    """Why a run failed, in one line."""
    text = " ".join(str(error).split())[:300]
    if _out_of_memory(error):
        return f"out of memory: {text}".rstrip(": ")
    return text if isinstance(error, Diverged | BadOutput | BenchError) else f"{type(error).__name__}: {text}"


def _out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)


def _fallback(plan: Plan, seeds: int, error: BaseException) -> Plan | None:
    """The plan to try after `error`, if another might succeed."""
    if isinstance(error, torch.OutOfMemoryError) and seeds > 1:
        half = -(-seeds // 2)
        return dataclasses.replace(
            plan, stack=half, notice=f"the GPU ran out of memory, so stacks shrink to {half}"
        )
    if _out_of_memory(error) or plan.path == "eager":
        return None
    if isinstance(error, Untraceable):
        if seeds > 1 and error.only_stacking:
            return Plan("traced", notice=f"trained one seed at a time, because {error}")
        return Plan("eager", notice=f"trained one seed at a time and untraced, because {error}")
    # One seed's crash must not take its companions with it.
    return (
        Plan("traced", notice="trained one seed at a time, after an error in its stack")
        if seeds > 1
        else None
    )
