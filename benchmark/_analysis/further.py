"""The outputs of a run that an `Outcome` fetches only when they are asked for."""

import copy
import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmark._analysis.catalog import CLEAN
from benchmark._errors import BenchError
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Evaluation, Result

if TYPE_CHECKING:
    from benchmark._api.prediction import Prediction

log = logging.getLogger("benchmark")

_ROUNDING = 1e-3
_TIPPED = 0.01  # The share of the rows that rounding may tip over a threshold.


@dataclass(eq=False)
class FurtherOutputs:
    """Those of one run, under one selection rule and one condition."""

    folder: ResultsFolder
    run: Result
    rule: str
    condition: str
    evaluation: Evaluation | None  # If the condition was scored apart from the run.
    _replayed: "list[Prediction] | None" = field(default=None, init=False)

    def __deepcopy__(self, memo: object) -> "FurtherOutputs":
        return self  # It gives out copies.

    def output(self, draw: int, name: str) -> Any:
        """The field `name` of that draw's `Prediction`, or None."""
        if name == "routing_weights":
            weights = self._stored_draws(name)
            return None if weights is None else weights[draw].astype(np.float32)
        if name != "features":
            clean = self._diagnostics() if name == "diagnostics" else self._stored(name)
            if clean is None or self.condition == CLEAN:
                return clean
        if self._replayed is None:
            self._replayed = self._replay()
        return copy.deepcopy(getattr(self._replayed[draw], name)) if self._replayed else None

    def _stored(self, name: str, evaluation: Evaluation | None = None) -> np.ndarray | None:
        key = f"{self.rule}/{name}"
        return self.folder.arrays(self.run, [key], evaluation).get(key)

    def _stored_draws(self, name: str) -> np.ndarray | None:
        lines = self._stored(name, self.evaluation)
        if lines is None or self.evaluation:
            return lines
        return lines[np.array(self.run.conditions) == self.condition]

    def _diagnostics(self) -> dict[str, np.ndarray] | None:
        prefix, arrays = f"{self.rule}/diagnostics/", self.folder.arrays(self.run)
        return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)} or None

    def _replay(self) -> "list[Prediction]":
        """Empty without a kept model. One that does not repeat the stored predictions is refused."""
        path, whose = self.folder.model_path(self.run), f"{self.run.method.name} on {self.run.dataset_label}"
        if not path.is_file():
            log.warning(
                "warning: seed %s of %s has no kept model to give further outputs", self.run.seed, whose
            )
            return []
        from benchmark._pipeline.replaying import replayed  # It imports torch.

        found, stored = replayed(path, self.run, self.rule, self.condition), self._stored_draws("confidence")
        confidence = np.stack([each.probabilities.max(1) for each in found])
        if (
            stored is None
            or stored.shape != confidence.shape
            or np.mean(~np.isclose(confidence, stored, rtol=0, atol=_ROUNDING)) > _TIPPED
        ):
            raise BenchError(
                f"the kept model of {whose} does not repeat its predictions under {self.condition}: "
                "restore the code that made them, or repeat its bench run"
            )
        return found
