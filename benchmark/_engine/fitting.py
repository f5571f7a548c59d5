"""Fits either kind of method for several seeds, and steps down to a slower plan where one fails."""

import copy
import dataclasses
import gc
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark._api.base import DataShape, Method, TrainingRows
from benchmark._api.neural import NeuralMethod
from benchmark._api.prediction import Prediction
from benchmark._engine import streams
from benchmark._engine.checkpoint import Checkpoint
from benchmark._engine.failures import Diverged, Untraceable, is_device_error, is_fatal
from benchmark._engine.fast.scoring import stack_scorer
from benchmark._engine.kernels import prediction_kernels
from benchmark._engine.plan import Plan, worth_scoring_together
from benchmark._engine.selection import History, Judge, Model, predict_arrays
from benchmark._engine.state.authorship import is_built_in
from benchmark._engine.state.isolation import Apart, attend_to, untouched
from benchmark._engine.state.snapshot import Snapshot
from benchmark._engine.tensors import swapped
from benchmark._engine.training import Epoch, Training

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
        attend_to(self.model)
        state, python = self.history.states.get(rule), self.history.python.get(rule)
        with python.revisited() if python else nullcontext():
            if state is None or isinstance(self.model, Method):
                yield self.model if state is None else state
            else:
                with swapped(self.model, dict(state)):
                    yield self.model


@dataclass(frozen=True)
class Fitter:
    """`on_epoch` is given a stack's tasks, the epochs done and the epochs in all."""

    cls: Any
    config: Any
    classes: int
    bfloat16: bool = False
    checkpoints: Path | None = None
    on_epoch: Callable[[Sequence[Task], int, int], None] | None = None

    def fit(self, tasks: Sequence[Task], plan: Plan) -> Iterator[tuple[Task, Fitted | BaseException]]:
        """Each task with its model, or with the reason that it has none."""
        pending = list(tasks)
        for task, result in self._fit_stacks(tasks, plan):
            pending.remove(task)
            yield task, result
            if isinstance(result, BaseException) and is_device_error(result):
                yield from ((other, result) for other in pending)
                return

    def fit_one(self, task: Task, plan: Plan) -> Fitted:
        ((_, result),) = self.fit([task], plan)
        if isinstance(result, BaseException):
            raise result
        return result

    def _fit_stacks(self, tasks: Sequence[Task], plan: Plan) -> Iterator[tuple[Task, Fitted | BaseException]]:
        neural = issubclass(self.cls, NeuralMethod)
        size = plan.stack if neural and plan.path != "eager" else 1
        if plan.notice:
            log.info("%s", plan.notice)
        for count in dict.fromkeys(len(task.rows.labels) for task in tasks):  # Groups make splits uneven.
            alike = [task for task in tasks if len(task.rows.labels) == count]
            for start in range(0, len(alike), size):
                yield from self._fit_stack(alike[start : start + size], plan, neural)

    def _fit_stack(
        self, tasks: Sequence[Task], plan: Plan, neural: bool
    ) -> Iterator[tuple[Task, Fitted | BaseException]]:
        results: Sequence[Fitted | BaseException] = []
        retry = None
        try:
            with Apart(self.cls) as apart:
                results = self._train(tasks, plan, apart.shared) if neural else [self._fit_itself(tasks[0])]
                apart.models += [result.model for result in results if isinstance(result, Fitted)]
        except (Exception, SystemExit) as error:
            retry = _fallback(plan, len(tasks), error) if neural else None
            results = [] if retry else [error] * len(tasks)
        if retry:
            gc.collect()
            yield from self._fit_stacks(tasks, retry)
        else:
            yield from zip(tasks, results, strict=True)

    def _own_rows(self, task: Task) -> TrainingRows:
        """A plugin may write to its rows, and they are needed again if its training starts over."""
        return task.rows if is_built_in(self.cls) else copy.deepcopy(task.rows)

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
        clock, history, rows = _clock(task.rows), History(), self._own_rows(task)
        began = clock()
        model = self._build(rows)
        epochs = model.fit(rows)
        for _ in epochs if isinstance(epochs, Iterator) else ():
            history.observe(model, task.judges, {}, rows.seed, torch.device(rows.device))
            if self.on_epoch:
                self.on_epoch([task], history.epochs, max(history.epochs, getattr(self.config, "epochs", 0)))
        return Fitted(model, history, Plan("own"), clock() - began)

    def _train(self, tasks: Sequence[Task], plan: Plan, shared: Snapshot) -> list[Fitted | BaseException]:
        rows, histories = list(map(self._own_rows, tasks)), [History() for _ in tasks]
        training = Training(map(self._build, rows), rows, plan, self.bfloat16)
        _check_nothing_shared(shared, tasks)
        clock = _clock(rows[0])
        began = clock()
        checkpoint = self.checkpoints and Checkpoint(self.checkpoints, training, histories)
        if checkpoint:
            began -= checkpoint.load()
        scorers: dict[int, Callable[[], Tensor | None] | None] = {}  # By stage.
        for epoch in training.epochs():
            _check_nothing_shared(shared, tasks)
            if epoch.stage not in scorers:
                scorers = {epoch.stage: _scorer(training, tasks, epoch.stage)}
            _observe(epoch, training, tasks, histories, scorers[epoch.stage])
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
            for model, history in zip(training.models, histories, strict=True)
        ]


@contextmanager
def rebuilt(cls: Any, shape: DataShape, config: Any, seed: int, device: str) -> Iterator[Any]:
    """An untrained model with that seed's random choices, into which the block may load a saved one."""
    with Apart(cls) as apart, streams.borrowed_generators(torch.device(device)):
        streams.seed_for_building(seed, torch.device(device))
        apart.models.append(cls(shape, config))
        yield apart.models[0]


def predict(
    model: Model, views: Sequence[np.ndarray], seed: int, device: str, present: np.ndarray | None = None
) -> Prediction:
    """A fitted model's prediction as arrays. It leaves the model as it was, so none affects the next."""
    with streams.predicting(seed, torch.device(device)), untouched(model):
        with nullcontext() if isinstance(model, Method) else prediction_kernels(model):
            prediction = predict_arrays(model, views, present)
        return copy.deepcopy(prediction)  # It may lie in memory that the model keeps.


def _check_nothing_shared(shared: Snapshot, tasks: Sequence[Task]) -> None:
    if len(tasks) > 1 and (name := shared.changed()):
        raise Untraceable(f"its seeds would share {name}", only_stacking=True)


def _scorer(training: Training, tasks: Sequence[Task], stage: int) -> Callable[[], Tensor | None] | None:
    if not (
        training.fast and worth_scoring_together(training.plan, len(tasks), training.stages[0][stage].epochs)
    ):
        return None
    return stack_scorer(training.fast, [task.judges for task in tasks], training.batches.device)


def _observe(
    epoch: Epoch,
    training: Training,
    tasks: Sequence[Task],
    histories: Sequence[History],
    scorer: Callable[[], Tensor | None] | None,
) -> None:
    """Add the epoch to each seed's history. With a `scorer`, that takes one read from the device in all."""
    totals = scorer() if scorer else None
    values = (epoch.terms if totals is None else torch.cat([epoch.terms, totals], 1)).cpu().numpy()
    for task, model, history, own in zip(tasks, training.models, histories, values, strict=True):
        losses, fault = epoch.summary(own[: len(epoch.names)])
        if fault is not None and not history.fault:
            history.fault = (epoch.number, fault)
        if history.fault:
            continue
        if totals is None:
            history.observe(model, task.judges, losses, task.rows.seed, training.batches.device)
        else:
            pairs = zip(task.judges.items(), own[len(epoch.names) :].reshape(-1, 2).tolist(), strict=True)
            history.note(model, {rule: judge.score(*pair) for (rule, judge), pair in pairs}, losses)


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
