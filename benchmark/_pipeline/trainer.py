"""The engine for methods that train networks of their own inside `fit`."""

import dataclasses
from collections.abc import Iterator

from benchmark._api.base import TrainingRows
from benchmark._api.neural import NeuralMethod
from benchmark._engine.failures import Diverged
from benchmark._engine.loop import Training
from benchmark._pipeline.planning import plan_in_place


class Trainer:
    """Trains one built `NeuralMethod` in place, on the device and in the precision of `rows`.

    Between epochs the caller may predict, stop, or change `lr_factor`, which multiplies every rate.
    It does not call `model.prepare`: call that first, if the model has buffers to fill.
    """

    def __init__(self, model: NeuralMethod, rows: TrainingRows) -> None:
        self.lr_factor = 1.0
        model.shape = dataclasses.replace(model.shape, rows=len(rows.labels))
        self._training = Training([model], [rows], plan_in_place(model), can_restart=False)

    def epochs(self) -> Iterator[int]:
        """Train, and yield each epoch's number, counted from 1, once it is done."""
        self._training.lr_factor = self.lr_factor
        for epoch in self._training.epochs():
            _, fault = epoch.summary(epoch.terms[0].cpu().numpy())
            if fault is not None:
                raise Diverged(epoch.number, fault)
            yield epoch.number
            self._training.lr_factor = self.lr_factor

    def run(self) -> None:
        """Train all the epochs."""
        for _ in self.epochs():
            pass
