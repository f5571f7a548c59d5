"""A method fitted on one dataset, with all that it needs to predict from raw features."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from benchmark._api.base import DataShape, TrainingRows
from benchmark._api.outputs import checked
from benchmark._api.prediction import Prediction
from benchmark._data import Dataset
from benchmark._engine import streams
from benchmark._engine.fitting import Fitter, Task, predict
from benchmark._engine.plan import Plan, choose_plan
from benchmark._engine.selection import Model
from benchmark._plugins.registry import Entry
from benchmark._protocol.calibration import Calibration
from benchmark._protocol.protocol import HELD_OUT_FRACTION
from benchmark._protocol.scaling import ViewScaler, scale
from benchmark._protocol.splits import hold_out


@dataclass(frozen=True)
class Description:
    """What a saved model says about itself."""

    method: str
    config: dict[str, Any]
    seed: int
    rows: int
    view_dims: list[int]
    view_names: list[str]
    feature_names: list[list[str] | None]
    class_names: list[str]

    @property
    def shape(self) -> DataShape:
        return DataShape(tuple(self.view_dims), len(self.class_names), self.rows)


@dataclass(frozen=True, eq=False)
class FittedModel:
    description: Description
    model: Model
    scalers: Sequence[ViewScaler]
    calibration: Calibration | None
    device: str

    def predict(self, views: Sequence[np.ndarray]) -> Prediction:
        """For raw `views`. An empty cell becomes the training rows' mean."""
        with streams.borrowed_generators(torch.device(self.device)):
            prediction = predict(
                self.model, scale(self.scalers, views, np.float32), self.description.seed, self.device
            )
        prediction = checked(prediction, self.description.shape, len(views[0]))
        return self.calibration(prediction) if self.calibration else prediction


def fit_model(
    entry: Entry, config: Any, dataset: Dataset, seed: int, device: str, calibrate: bool = False
) -> tuple[FittedModel, TrainingRows]:
    """Train on all of `dataset`, less the rows held out to calibrate, and keep the last epoch."""
    entry.check_views(len(dataset.views), dataset.title)
    train, held = np.arange(len(dataset.labels)), None
    if calibrate:
        train, held = hold_out(dataset.labels, HELD_OUT_FRACTION, seed, dataset.groups)
    views = [view[train] for view in dataset.views]
    scalers = [ViewScaler.fit(view, config.scaling) for view in views]
    groups = None if dataset.groups is None else dataset.groups[train]
    rows = TrainingRows(scale(scalers, views, np.float32), dataset.labels[train], seed, device, groups)
    description = Description(
        entry.name,
        dataclasses.asdict(config),
        seed,
        len(train),
        list(dataset.view_dims),
        list(dataset.view_names),
        [list(names) if names else None for names in dataset.feature_names or [None] * len(views)],
        list(dataset.class_names),
    )
    model = FittedModel(
        description, train_alone(entry, config, description.shape, rows), scalers, None, device
    )
    if held is not None:
        prediction = model.predict([view[held] for view in dataset.views])
        model = dataclasses.replace(model, calibration=Calibration.fit(prediction, dataset.labels[held]))
    return model, rows


def train_alone(entry: Entry, config: Any, shape: DataShape, rows: TrainingRows) -> Model:
    with streams.borrowed_generators(torch.device(rows.device)):
        plan = Plan("eager")
        # One training never repays compiling.
        if entry.neural and choose_plan(entry.cls(shape, config), 1, rows.device).path != "eager":
            plan = Plan("traced")
        return Fitter(entry.cls, config, shape.classes).fit_one(Task(rows), plan).model
