"""The method under check, trained and evaluated as a run's would be."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmark._api.config import kinds
from benchmark._api.prediction import Prediction
from benchmark._check import problems
from benchmark._data import Dataset
from benchmark._pipeline.evaluation import unchecked
from benchmark._pipeline.model import TrainedModel
from benchmark._pipeline.planning import plain
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins.entries import MethodEntry
from benchmark._plugins.loading import select_one
from benchmark._runner.workers.pool import Workers

BRIEFLY = 2  # Epochs.


class Subject:
    def __init__(
        self,
        entry: MethodEntry,
        files: Sequence[Path],
        device: str,
        settings: dict[str, Any],
        workers: Workers,
    ) -> None:
        self.entry, self.files, self.device, self.settings = entry, files, device, settings
        self.config, self.workers = entry.config(None, settings), workers

    def dataset(self, classes: int = 4, rows: int = 68, views: int = 3, seed: int = 0) -> Dataset:
        return problems.dataset(classes, rows, max(views, self.entry.cls.min_views), seed)

    def shortened(self, epochs: int) -> dict[str, Any]:
        """Its settings, with at most this many epochs."""
        if "epochs" not in kinds(type(self.config)):
            return self.settings
        return self.settings | {"epochs": min(epochs, self.config.epochs)}

    def fit(self, data: Dataset, epochs: int = BRIEFLY) -> TrainedModel:
        entry = self.entry if self.entry.built_in else select_one(self.entry.name, self.files, afresh=True)
        recipe = Recipe(entry, entry.config(None, self.shortened(epochs)), self.device)
        return train_one(recipe, problems.parts_of(data), plain(entry))

    @cached_property
    def basic(self) -> tuple[Dataset, TrainedModel, Prediction]:
        """One brief training that several checks share."""
        data = self.dataset()
        model = self.fit(data)
        return data, model, predict(model, test_views(data))


def test_views(data: Dataset) -> list[np.ndarray]:
    return [view[-problems.TEST_ROWS :] for view in data.views]


def predict(model: TrainedModel, views: Sequence[np.ndarray]) -> Prediction:
    return unchecked(replace(model, gives_features=True), views, ["last"])["last"]
