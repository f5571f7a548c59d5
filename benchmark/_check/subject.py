"""The method under check, trained on small generated problems. They test code and never yield a result."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchmark._api.base import DataShape, TrainingRows
from benchmark._api.config import kinds
from benchmark._api.prediction import Prediction
from benchmark._engine.fitting import Fitted, Fitter, Task, predict
from benchmark._engine.plan import Plan
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol.scaling import ViewScaler, scale

BRIEFLY = 2  # Epochs.
_TEST_ROWS = 30
_SEPARATION = 3  # Of the class centres, in standard deviations of the noise.


@dataclass(frozen=True, eq=False)
class Problem:
    rows: TrainingRows
    classes: int
    test_views: tuple[np.ndarray, ...]
    test_labels: np.ndarray

    @property
    def shape(self) -> DataShape:
        return DataShape(
            tuple(view.shape[1] for view in self.test_views), self.classes, len(self.rows.labels)
        )


class Subject:
    def __init__(
        self, entry: MethodEntry, device: str = "cpu", settings: dict[str, Any] | None = None
    ) -> None:
        self.entry, self.device = entry, device
        self.config = entry.config(None, settings)

    def problem(
        self,
        classes: int = 4,
        rows: int = 68,
        views: int = 3,
        seed: int = 0,
        constant_columns: bool = False,
        dtype: type = np.float32,
    ) -> Problem:
        """Gaussian classes that every view separates."""
        rng = np.random.default_rng(seed)
        labels = np.concatenate([rng.permutation(rows), rng.permutation(_TEST_ROWS)]) % classes
        widths = [9 + 2 * view for view in range(max(views, self.entry.cls.min_views))]
        raw = [
            _SEPARATION * rng.normal(size=(classes, w))[labels] + rng.normal(size=(len(labels), w))
            for w in widths
        ]
        if constant_columns:
            raw[0][:, :2], raw[-1][:rows, -1] = (0.0, 7.0), 1.0  # The last is constant in training only.
        scaled = scale([ViewScaler.fit(view[:rows], self.config.scaling) for view in raw], raw, dtype)
        training = TrainingRows(tuple(view[:rows] for view in scaled), labels[:rows], seed, self.device)
        return Problem(training, classes, tuple(view[rows:] for view in scaled), labels[rows:])

    def fitter(self, classes: int, epochs: int) -> Fitter:
        config = self.config
        if "epochs" in kinds(type(config)):
            config = dataclasses.replace(config, epochs=min(epochs, config.epochs))
        return Fitter(self.entry.cls, config, classes)

    def fit(self, problem: Problem, epochs: int = BRIEFLY) -> Fitted:
        return self.fitter(problem.classes, epochs).fit_one(Task(problem.rows), Plan("eager"))

    def predict(self, fitted: Fitted, views: Sequence[np.ndarray]) -> Prediction:
        return predict(fitted.model, views, 0, self.device)

    @cached_property
    def basic(self) -> tuple[Problem, Fitted, Prediction]:
        """One brief training that several checks share."""
        problem = self.problem()
        fitted = self.fit(problem)
        return problem, fitted, self.predict(fitted, problem.test_views)
