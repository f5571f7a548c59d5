"""The engine for methods that train networks of their own inside `fit`."""

import dataclasses
from collections.abc import Iterator

from benchmark._engine.draws import Untraceable
from benchmark._engine.plan import Plan, choose_plan
from benchmark._engine.training import Diverged, Training
from benchmark._method.base import TrainingRows
from benchmark._method.neural import NeuralMethod


class Trainer:
    """Trains one built `NeuralMethod` in place, on the device and in the precision of `rows`.

    Between epochs the caller may predict, stop, or change `lr_factor`, which multiplies every rate.
    """

    def __init__(self, model: NeuralMethod, rows: TrainingRows) -> None:
        self.lr_factor = 1.0
        model.shape = dataclasses.replace(model.shape, rows=len(rows.labels))
        plan = Plan("eager")
        # A caller may stop early, so compiling is never sure to pay; and a hook could outdate a trace midway.
        if choose_plan(model, 1, rows.device).path != "eager" and not any(
            s.before_epoch for s in model.stages()
        ):
            plan = Plan("traced")
        try:
            self._training = Training([model], [rows], plan)
        except Untraceable:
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
