"""The method under check, trained and evaluated as a run's would be."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from benchmark._api.config import kinds
from benchmark._api.prediction import Prediction
from benchmark._check import problems
from benchmark._data import Dataset
from benchmark._engine.plan import Plan
from benchmark._pipeline.evaluation import unchecked
from benchmark._pipeline.model import TrainedModel
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins.entries import MethodEntry

BRIEFLY = 2  # Epochs.


class Subject:
    def __init__(
        self, entry: MethodEntry, device: str = "cpu", settings: dict[str, Any] | None = None
    ) -> None:
        self.entry, self.device = entry.at(settings or {}), device
        self.config = entry.config(None, settings)

    def dataset(self, classes: int = 4, rows: int = 68, views: int = 3, seed: int = 0) -> Dataset:
        return problems.dataset(classes, rows, max(views, self.entry.cls.min_views), seed)

    def recipe(self, epochs: int = BRIEFLY, **more: Any) -> Recipe:
        config = self.config
        if "epochs" in kinds(type(config)):
            config = dataclasses.replace(config, epochs=min(epochs, config.epochs))
        return Recipe(self.entry, config, self.device, **more)

    def fit(self, data: Dataset, epochs: int = BRIEFLY, **more: Any) -> TrainedModel:
        return train_one(self.recipe(epochs, **more), problems.parts_of(data), Plan("eager"))

    @cached_property
    def basic(self) -> tuple[Dataset, TrainedModel, Prediction]:
        """One brief training that several checks share."""
        data = self.dataset()
        model = self.fit(data)
        return data, model, predict(model, test_views(data))


def test_views(data: Dataset) -> list[np.ndarray]:
    return [view[-problems.TEST_ROWS :] for view in data.views]


def predict(model: TrainedModel, views: Sequence[np.ndarray]) -> Prediction:
    return unchecked(model, views, ["last"])["last"]
