"""What a metric is computed from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

_PER_ROW = (
    *("labels", "predicted", "confidence", "uncertainty", "probabilities", "uncertainty_score"),
    *("true_probability", "brier", "corrupted", "present", "rows", "ids"),
    *("groups", "sets", "accepted", "accepted_by_confidence"),
)

Fetch = Callable[[str], Any]  # The name of a field of `Prediction` -> its value, or None.


def _nothing(name: str) -> None:
    return None


def _of_rows(fetch: Fetch, indices: np.ndarray, rows: int, name: str) -> Any:
    found = fetch(name)
    if found is None:
        return None
    if name == "diagnostics":
        return {key: x[indices] if x.shape[:1] == (rows,) else x for key, x in found.items()}
    return found[:, indices] if name.startswith("view_") else found[indices]


@dataclass(frozen=True, eq=False)
class Outcome:
    """One run's predictions for its test rows, under one selection rule and one draw of one condition.

    Whatever the run lacks is None. Under an open-set scenario the arrays hold the rows of the classes that
    the method was trained on, and `unknown` holds the others. The features, and under a condition the views'
    opinions and the diagnostics, come from the run's kept model when they are first read.

    >>> outcome = Outcome(np.array([0, 1, 1]), np.array([0, 1, 0]), np.array([0.9, 0.8, 0.6]))
    >>> outcome.take(~outcome.correct).confidence
    array([0.6])
    """

    labels: np.ndarray  # int64 [rows]
    predicted: np.ndarray  # int64 [rows]
    confidence: np.ndarray  # [rows]: the largest probability
    uncertainty: np.ndarray | None = None  # [rows], in [0, 1]
    probabilities: np.ndarray | None = None  # [rows, classes]
    uncertainty_score: np.ndarray | None = None  # [rows]: orders the rows where the uncertainty rounds to 1
    true_probability: np.ndarray | None = None  # [rows]: the probability given to the label
    brier: np.ndarray | None = None  # [rows]: the squared distance to the one-hot label
    corrupted: np.ndarray | None = None  # bool [rows]: those that the condition changed
    present: np.ndarray | None = None  # bool [rows, views]
    rows: np.ndarray | None = None  # [rows]: positions in the dataset
    ids: np.ndarray | None = None  # [rows]: the user's sample IDs
    class_names: Sequence[str] = ()
    class_sizes: np.ndarray | None = None  # [classes]: training rows, after the scenario
    condition: str = "clean"
    scenario: str = ""  # Such as "label-noise-0.4".
    bins: int = 15  # For calibration errors, as --bins asks.
    clean: "Outcome | None" = None  # The same rows without the condition. None if this is that outcome.
    unknown: "Outcome | None" = None
    groups: np.ndarray | None = None  # [rows]: equal for the rows of one patient or the like
    sets: np.ndarray | None = None  # bool [rows, classes], with --coverage
    accepted: np.ndarray | None = None  # bool [rows]: those that are answered, with --risk
    accepted_by_confidence: np.ndarray | None = None  # Likewise, had they been ranked by confidence.
    positive: int | None = None  # The class that the dataset's card calls positive.
    _fetch: Fetch = field(default=_nothing, repr=False)

    @cached_property
    def view_probabilities(self) -> np.ndarray | None:
        """[views, rows, classes]"""
        return self._fetch("view_probabilities")

    @cached_property
    def view_uncertainty(self) -> np.ndarray | None:
        """[views, rows]"""
        return self._fetch("view_uncertainty")

    @cached_property
    def routing_weights(self) -> np.ndarray | None:
        """[rows, experts], to about three digits. The views' experts come first."""
        return self._fetch("routing_weights")

    @cached_property
    def features(self) -> np.ndarray | None:
        """[rows, width]"""
        return self._fetch("features")

    @cached_property
    def diagnostics(self) -> Mapping[str, np.ndarray]:
        """The method's own further outputs by name, each [rows, ...]."""
        return self._fetch("diagnostics") or {}

    @cached_property
    def correct(self) -> np.ndarray:
        """bool [rows]"""
        return self.predicted == self.labels

    @cached_property
    def doubt(self) -> np.ndarray:
        """[rows]: orders the rows by uncertainty, or by 1 − confidence if the method has none."""
        if self.uncertainty_score is not None:
            return self.uncertainty_score
        return 1 - self.confidence.astype(np.float64) if self.uncertainty is None else self.uncertainty

    def take(self, indices: np.ndarray) -> "Outcome":
        """The outcome of some of the rows, chosen by position or by a boolean mask."""
        arrays: dict[str, Any] = {name: getattr(self, name) for name in _PER_ROW}
        chosen: dict[str, Any] = {name: array[indices] for name, array in arrays.items() if array is not None}
        fetch = partial(_of_rows, self._fetch, np.arange(len(self.labels))[indices], len(self.labels))
        return replace(self, **chosen, _fetch=fetch, clean=self.clean and self.clean.take(indices))
