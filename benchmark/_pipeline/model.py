"""A trained method, with all that it needs to predict from raw features."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import torch

from benchmark._api.base import DataShape
from benchmark._api.rows import Rows
from benchmark._engine import streams
from benchmark._engine.fitting import Fitted
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol.calibration import Calibration
from benchmark._protocol.scaling import ViewScaler, scale
from benchmark._protocol.unit_space import presence
from benchmark._store.model_file import Description

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class TrainedModel:
    entry: MethodEntry
    description: Description
    scalers: Sequence[ViewScaler]
    fitted: Mapping[str, Fitted]  # By selection rule. A rule that is not here has the model of `last`.
    device: str
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)  # Likewise.
    reserved: Rows | None = None  # Raw rows that set the thresholds of a promise.
    gives_features: bool = False  # In its predictions. No run stores them.
    thresholds: dict[bytes, Any] = field(default_factory=dict, init=False)  # For each pattern met so far.

    def call(self, rule: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(method, *arguments)`, for the fitted method under one of the rules in `fitted`."""
        with self.entry.running(), streams.borrowed_generators(torch.device(self.device)):
            return self.fitted[rule].call(rule, function, *arguments)

    def together(self, work: Callable[["TrainedModel"], T]) -> T:
        """`work(self)`, in fewer forks if it makes many calls on a user's model. It may be done twice."""
        seated = {rule: each.seated(rule) for rule, each in self.fitted.items()}
        if sittings := [each.sitting for each in seated.values() if each.sitting]:
            with suppress(Exception):
                result = work(replace(self, fitted=seated))
                with self.entry.running():
                    if all(sitting.confirmed() for sitting in sittings):
                        return result
        return work(self)


def shape_of(description: Description) -> DataShape:
    classes = len(description.known or description.class_names)
    return DataShape(tuple(description.view_dims), classes, description.rows)


def method_inputs(
    views: Sequence[np.ndarray],
    scalers: Sequence[ViewScaler],
    precision: str,
    uses_mask: bool,
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Raw views as a method gets them, and their mask. An absent view is zeros, or else the mean, scaled."""
    present = presence(views)
    with np.errstate(over="ignore"):
        scaled = scale(scalers, views, np.float64 if precision == "float64" else np.float32)
    for view, shown in zip(scaled, present.T, strict=True) if uses_mask else ():
        view[~shown] = 0
    return scaled, present
