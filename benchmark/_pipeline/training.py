"""`train`: from raw rows to trained models."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmark._api.base import TrainingRows
from benchmark._engine import streams
from benchmark._engine.fitting import Fitted, Fitter, Task
from benchmark._engine.plan import Plan
from benchmark._engine.selection import Judge
from benchmark._pipeline import planning
from benchmark._pipeline.evaluation import check_range, evaluate_known
from benchmark._pipeline.independence import check_independence
from benchmark._pipeline.model import TrainedModel, method_inputs, shape_of
from benchmark._pipeline.parts import Parts
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol.calibration import Calibration
from benchmark._protocol.scaling import ViewScaler
from benchmark._store.model_file import Description

_CHECKED_ROWS = 256


@dataclass(frozen=True)
class Recipe:
    """What to train, and what to record of it."""

    entry: MethodEntry
    config: Any
    device: str = "cpu"
    precision: str = "float32"
    calibrate: bool = False  # On the held-out rows.
    rules: Sequence[str] = ()  # Besides `last`. `validation` scores held-out rows, and `oracle` test rows.
    steps_aside: bool = True  # If False, a method that cannot be traced ends in `Untraceable`.


def train(
    recipe: Recipe,
    stack: Sequence[Parts],
    plan: Plan | None = None,
    checkpoints: Path | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Iterator[tuple[Parts, TrainedModel | BaseException]]:
    """Each of the parts with its model, or with the reason that it has none."""
    prepared = {each.task: each for each in (_Prepared(recipe, parts) for parts in stack)}
    done = 0

    def on_epoch(tasks: Sequence[Task], epoch: int, total: int) -> None:
        if on_progress:
            on_progress((done + len(tasks) * epoch / total) / len(stack))

    for classes in dict.fromkeys(len(parts.known) for parts in stack):
        tasks = [task for task, each in prepared.items() if len(each.parts.known) == classes]
        about = prepared[tasks[0]].description
        for task, fitted in _fit(recipe, about, tasks, plan, checkpoints, on_epoch):
            done += 1
            task.release()
            try:
                model = fitted if isinstance(fitted, BaseException) else prepared[task].finish(fitted)
            except Exception as error:
                model = error
            yield prepared[task].parts, model


def train_one(recipe: Recipe, parts: Parts, plan: Plan | None = None) -> TrainedModel:
    ((_, model),) = train(recipe, [parts], plan)
    if isinstance(model, BaseException):
        raise model
    return model


def refit(recipe: Recipe, about: Description, rows: TrainingRows) -> Fitted:
    """For a saved model that holds its scaled training rows in place of a state."""
    ((_, fitted),) = _fit(recipe, about, [Task(rows)])
    if isinstance(fitted, BaseException):
        raise fitted
    return fitted


def training_rows(model: TrainedModel, parts: Parts) -> TrainingRows:
    """What the model's method was given."""
    recipe = Recipe(model.entry, model.fitted["last"].model.config, model.device, model.description.precision)
    return _Prepared(recipe, parts).task.rows


def _fit(
    recipe: Recipe,
    about: Description,
    tasks: Sequence[Task],
    plan: Plan | None = None,
    checkpoints: Path | None = None,
    on_epoch: Callable[[Sequence[Task], int, int], None] | None = None,
) -> Iterator[tuple[Task, Fitted | BaseException]]:
    entry, shape = recipe.entry, shape_of(about)
    if plan is None:
        plan = planning.plan_for(entry, recipe.config, shape, len(tasks), recipe.device).plan
        if plan.compile != "none":  # A training that stands alone never repays compiling.
            plan = dataclasses.replace(plan, path="traced", compile="none")
    bfloat16 = recipe.precision == "bfloat16"
    fitter = Fitter(
        entry.cls, recipe.config, shape.classes, bfloat16, checkpoints, on_epoch, recipe.steps_aside
    )
    results = fitter.fit(tasks, plan)
    while True:  # The caller's own work between two models is none of the plugin's.
        with (
            entry.running(),
            planning.training(entry, plan),
            streams.borrowed_generators(torch.device(recipe.device)),
        ):
            result = next(results, None)
        if result is None:
            return
        yield result


class _Prepared:
    """One seed's rows, scaled as its method asks."""

    def __init__(self, recipe: Recipe, parts: Parts) -> None:
        self.recipe, self.parts = recipe, parts
        dataset, rows, train = parts.dataset, parts.rows, parts.train
        self.description = Description(
            recipe.entry.name,
            dataclasses.asdict(recipe.config),
            parts.seed,
            len(train),
            list(dataset.view_dims),
            list(dataset.view_names),
            [list(names) if names else None for names in dataset.feature_names or [None] * len(rows.views)],
            list(dataset.class_names),
            recipe.precision,
            parts.known.tolist() if len(parts.known) < len(dataset.class_names) else None,
            parts.promise,
            dataset.groups is not None,
            dataset.encoders,
            parts.scenario,
        )
        observed = [shown & recipe.entry.cls.uses_mask for shown in rows.present[train].T]
        self.scalers = [
            ViewScaler.fit(view[train[shown] if shown.any() else train], recipe.config.scaling)
            for view, shown in zip(rows.views, observed, strict=True)
        ]
        known_test = parts.test[np.isin(rows.labels[parts.test], parts.known)]
        judges = {}
        for rule in recipe.rules:
            scored = parts.held_out if rule == "validation" else known_test
            views, labels, present = self._scaled(scored[streams.showing_order(parts.seed, len(scored))])
            judges[rule] = Judge(views, labels, rule == "validation", present)
        views, labels, present = self._scaled(train)
        given = TrainingRows(views, labels, parts.seed, recipe.device, parts.groups(train), present)
        self.task = Task(given, judges, untouched=recipe.entry.built_in)

    def _scaled(self, positions: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
        recipe, raw = self.recipe, [view[positions] for view in self.parts.rows.views]
        views, present = method_inputs(raw, self.scalers, recipe.precision, recipe.entry.cls.uses_mask)
        check_range(views, raw, self.description, self.parts.numbers[positions])
        return views, self.parts.local_labels(positions), present

    def finish(self, fitted: Fitted) -> TrainedModel:
        recipe, parts, history = self.recipe, self.parts, fitted.history
        # Without epochs the rules agree. A method that trains itself may change after its last epoch.
        distinct = [r for r in history.states if fitted.epoch(r) < history.epochs or not recipe.entry.neural]
        by_rule = dict.fromkeys(["last", *distinct], fitted)
        reserved = parts.witnesses() if parts.promise else None
        model = TrainedModel(
            recipe.entry, self.description, self.scalers, by_rule, recipe.device, {}, reserved
        )
        if parts.promise and not len(parts.test) and not recipe.entry.built_in:  # A run checks its test rows.
            check_independence(model, parts.rows.take(parts.train[:_CHECKED_ROWS]).views)
        if not recipe.calibrate:
            return model
        predictions = evaluate_known(model, parts.rows.take(parts.held_out).views, list(by_rule))
        labels, groups = parts.local_labels(parts.held_out), parts.groups(parts.held_out)
        calibrations = {rule: Calibration.fit(each, labels, groups) for rule, each in predictions.items()}
        return dataclasses.replace(model, calibrations=calibrations)
