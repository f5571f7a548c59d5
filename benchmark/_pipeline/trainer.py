"""The engine for methods that train networks of their own inside `fit`."""

import dataclasses
import logging
from collections.abc import Iterator

from benchmark._api.base import TrainingRows
from benchmark._api.neural import NeuralMethod
from benchmark._engine.fast.draws import Untraceable
from benchmark._engine.plan import TRACE_FROM_STEPS, Plan, count_steps
from benchmark._engine.training import Diverged, Training

log = logging.getLogger("benchmark")

_EXPECTED_SHARE = 0.25  # Of the planned steps, since callers tend to stop early.


class Trainer:
    """Trains one built `NeuralMethod` in place, on the device and in the precision of `rows`.

    Between epochs the caller may predict, stop, or change `lr_factor`, which multiplies every rate.
    """

    def __init__(self, model: NeuralMethod, rows: TrainingRows) -> None:
        self.lr_factor = 1.0
        model.shape = dataclasses.replace(model.shape, rows=len(rows.labels))
        stages = model.stages()
        # A hook could outdate a trace midway, and a model that trains in place cannot start again.
        hooked = any(stage.before_epoch for stage in stages)
        pays = _EXPECTED_SHARE * count_steps(model, stages) >= TRACE_FROM_STEPS
        try:
            self._training = Training([model], [rows], Plan("traced" if pays and not hooked else "eager"))
        except Untraceable as error:
            log.info("%s is trained untraced, because %s", type(model).__name__, error)
            self._training = Training([model], [rows], Plan("eager"))

    def epochs(self) -> Iterator[int]:
        """Train, and yield each epoch's number, counted from 1, once it is done."""
        self._training.lr_factor = self.lr_factor
        for epoch in self._training.epochs():
            if epoch.faults:
                raise Diverged(epoch.number, epoch.faults[0])
            yield epoch.number
            self._training.lr_factor = self.lr_factor

    def run(self) -> None:
        """Train all the epochs."""
        for _ in self.epochs():
            pass
