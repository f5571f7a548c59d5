"""Fits either kind of method for several seeds, and steps down to a slower plan where one fails."""

import copy
import dataclasses
import gc
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark._api.base import DataShape, Method, TrainingRows
from benchmark._api.neural import NeuralMethod
from benchmark._api.prediction import Prediction
from benchmark._engine import apart, streams
from benchmark._engine.checkpoint import Checkpoint
from benchmark._engine.copies import Copied
from benchmark._engine.failures import Diverged, Untraceable, is_device_error, is_fatal
from benchmark._engine.fast.scoring import stack_scorer
from benchmark._engine.kernels import prediction_kernels
from benchmark._engine.loop import Epoch, Training
from benchmark._engine.plan import Plan, worth_tracing_scores
from benchmark._engine.selection import History, Judge, Model, Observer, predict_arrays, state_of
from benchmark._engine.short_cuts import Sitting
from benchmark._engine.tensors import swapped

log = logging.getLogger("benchmark")


@dataclass(eq=False)
class Task:
    """One seed's training rows, and by selection rule the rows that score its epochs."""

    rows: TrainingRows
    judges: Mapping[str, Judge] = field(default_factory=dict)
    untouched: bool = False  # The method is known not to write to its rows.

    def release(self) -> None:
        """Once it is fitted, free the rows that its model does not hold."""
        del self.rows, self.judges


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    history: History
    plan: Plan
    seconds: float
    sitting: Sitting | None = None  # It takes the calls, for as long as it is open.

    def epoch(self, rule: str) -> int:
        return self.history.best[rule][0] if rule in self.history.best else self.history.epochs

    def call(self, rule: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(model, *arguments)`, for the model as it was at the epoch that `rule` picks."""
        state = self.history.states.get(rule)
        if self.sitting and self.sitting.is_open:
            return self.sitting.call(function, *arguments)
        if isinstance(state, apart.Frozen | Copied):
            return state.call(function, *arguments)
        if self.plan.apart:
            return apart.call(function, self.model, *arguments)
        if state is None or isinstance(self.model, Method):
            return function(self.model if state is None else state, *arguments)
        with swapped(self.model, dict(state)):
            return function(self.model, *arguments)

    def seated(self, rule: str) -> "Fitted":
        """With a sitting for the calls under `rule`, if each of them would otherwise be a fork."""
        state = self.history.states.get(rule)
        if isinstance(state, apart.Frozen) or (state is None and self.plan.apart and apart.can_fork()):
            return dataclasses.replace(self, sitting=Sitting(state or self.model))
        return self


@dataclass(frozen=True)
class Fitter:
    """`on_epoch` is given a stack's tasks, the epochs done and the epochs in all."""

    cls: Any
    config: Any
    classes: int
    bfloat16: bool = False
    checkpoints: Path | None = None
    on_epoch: Callable[[Sequence[Task], int, int], None] | None = None
    steps_aside: bool = True  # If False, a method that cannot be traced ends in `Untraceable`.

    def fit(self, tasks: Sequence[Task], plan: Plan) -> Iterator[tuple[Task, Fitted | BaseException]]:
        """Each task with its model, or with the reason that it has none."""
        pending = list(tasks)
        for task, result in self._fit_stacks(tasks, plan):
            pending.remove(task)
            yield task, result
            if isinstance(result, BaseException) and is_device_error(result):
                yield from ((other, result) for other in pending)
                return

    def _fit_stacks(self, tasks: Sequence[Task], plan: Plan) -> Iterator[tuple[Task, Fitted | BaseException]]:
        neural = issubclass(self.cls, NeuralMethod)
        size = plan.stack if neural and plan.path != "eager" else 1
        if plan.notice:
            log.info("%s", plan.notice)
        counts = {task: len(task.rows.labels) for task in tasks}  # Groups make splits uneven.
        for count in dict.fromkeys(counts.values()):
            alike = [task for task in tasks if counts[task] == count]
            for start in range(0, len(alike), size):
                yield from self._fit_stack(alike[start : start + size], plan, neural)

    def _fit_stack(
        self, tasks: Sequence[Task], plan: Plan, neural: bool
    ) -> Iterator[tuple[Task, Fitted | BaseException]]:
        results: Sequence[Fitted | BaseException] = []
        retry = None
        try:
            results = self._train(tasks, plan) if neural else [self._fit_itself(tasks[0], plan)]
        except (Exception, SystemExit) as error:
            retry = _fallback(plan, len(tasks), error) if neural else None
            if isinstance(error, Untraceable) and not self.steps_aside:
                retry = None
            results = [] if retry else [error] * len(tasks)
        if retry:
            gc.collect()
            yield from self._fit_stacks(tasks, retry)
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

    def _fit_itself(self, task: Task, plan: Plan) -> Fitted:
        rows, clock = _own_rows(task), _clock(task.rows)
        observer, began = Observer(task.judges, rows.seed, rows.device, plan.apart), clock()
        model = self._build(rows)
        epochs = model.fit(rows)
        for done, _ in enumerate(epochs if isinstance(epochs, Iterator) else (), 1):
            total = max(done, getattr(self.config, "epochs", 0))
            observer.observe(model, {}, total - done)
            if self.on_epoch:
                self.on_epoch([task], done, total)
        return Fitted(model, observer.finish(model), dataclasses.replace(plan, path="own"), clock() - began)

    def _train(self, tasks: Sequence[Task], plan: Plan) -> list[Fitted | BaseException]:
        rows = list(map(_own_rows, tasks))
        observers = [Observer(task.judges, task.rows.seed, task.rows.device, plan.apart) for task in tasks]
        histories = [observer.history for observer in observers]
        training = Training(map(self._build, rows), rows, plan, self.bfloat16)
        clock = _clock(rows[0])
        began = clock()
        # A checkpoint holds only tensors, and a method that has promised nothing may keep more.
        checkpoint = (
            Checkpoint(self.checkpoints, training, histories) if self.checkpoints and not plan.apart else None
        )
        scorers: dict[int, Callable[[], Tensor | None] | None] = {}  # By stage.
        for epoch in training.epochs():
            if epoch.stage not in scorers:
                scorers = {epoch.stage: _scorer(training, tasks, epoch.stage)}
            _observe(epoch, training, observers, scorers[epoch.stage])
            if all(history.fault for history in histories):
                break
            if checkpoint and epoch.number == 1:
                began -= checkpoint.load()
            if checkpoint:
                checkpoint.save_if_due(clock() - began)
            if self.on_epoch:
                self.on_epoch(tasks, training.finished, training.total)
        for model, observer in zip(training.models, observers, strict=True):
            observer.finish(model)
        seconds = (clock() - began) / len(tasks)
        used = dataclasses.replace(training.plan, stack=len(tasks))
        return [
            Diverged(*history.fault) if history.fault else Fitted(model, history, used, seconds)
            for model, history in zip(training.models, histories, strict=True)
        ]


def rebuilt(cls: Any, shape: DataShape, config: Any, seed: int, device: str) -> Any:
    """An untrained model with that seed's random choices, into which a saved one may be loaded."""
    with streams.borrowed_generators(torch.device(device)):
        streams.seed_for_building(seed, torch.device(device))
        return cls(shape, config)


def predict(
    model: Model,
    views: Sequence[np.ndarray],
    seed: int,
    device: str,
    present: np.ndarray | None = None,
    features: bool = False,
) -> Prediction:
    """A fitted model's prediction as arrays."""
    with streams.predicting(seed, torch.device(device)):
        with nullcontext() if isinstance(model, Method) else prediction_kernels(model):
            prediction = predict_arrays(model, views, present, features)
        return copy.deepcopy(prediction)  # It may lie in memory that the model keeps.


def _own_rows(task: Task) -> TrainingRows:
    """A plugin may write to its rows, and they are needed again if its training starts over."""
    return task.rows if task.untouched else copy.deepcopy(task.rows)


def _scorer(training: Training, tasks: Sequence[Task], stage: int) -> Callable[[], Tensor | None] | None:
    if not (training.fast and worth_tracing_scores(training.plan, training.stages[0][stage].epochs)):
        return None
    return stack_scorer(training.fast, [task.judges for task in tasks], training.batches.device)


def _observe(
    epoch: Epoch,
    training: Training,
    observers: Sequence[Observer],
    scorer: Callable[[], Tensor | None] | None,
) -> None:
    """Add the epoch to each seed's history. With a `scorer`, that takes one read from the device in all."""
    totals = scorer() if scorer else None
    values = (epoch.terms if totals is None else torch.cat([epoch.terms, totals], 1)).cpu().numpy()
    for model, observer, own in zip(training.models, observers, values, strict=True):
        history, (losses, fault) = observer.history, epoch.summary(own[: len(epoch.names)])
        if fault is not None and not history.fault:
            history.fault = (epoch.number, fault)
        if history.fault:
            continue
        if totals is None:
            observer.observe(model, losses, training.total - training.finished)
        else:
            pairs = zip(observer.judges.items(), own[len(epoch.names) :].reshape(-1, 2).tolist(), strict=True)
            scores = {rule: judge.score(*pair) for (rule, judge), pair in pairs}
            history.note(scores, losses, partial(state_of, model))


def _clock(rows: TrainingRows) -> Callable[[], float]:
    """On one CPU thread, processor time: the wall time of an idle machine, even on a busy one."""
    return time.process_time if rows.device == "cpu" and torch.get_num_threads() == 1 else time.perf_counter


def _fallback(plan: Plan, seeds: int, error: BaseException) -> Plan | None:
    """The plan to try after `error`, if another might succeed."""
    if isinstance(error, torch.OutOfMemoryError) and seeds > 1:
        half = -(-seeds // 2)
        return dataclasses.replace(
            plan, stack=half, notice=f"the GPU ran out of memory, so stacks shrink to {half}"
        )
    if is_fatal(error) or plan.path == "eager":
        return None
    alone = "graph" if plan.path == "graph" else "traced"
    if isinstance(error, Untraceable):
        if seeds > 1 and error.only_stacking:
            return Plan(alone, notice=f"trained one seed at a time, because {error}")
        return Plan("eager", notice=f"trained one seed at a time and untraced, because {error}")
    # One seed's crash must not take its companions with it.
    return (
        Plan(alone, notice="trained one seed at a time, after an error in its stack") if seeds > 1 else None
    )
