"""The rules that every prediction must obey. Each message says how to mend the method."""

import dataclasses
from typing import Any

import numpy as np

from benchmark._api.base import DataShape
from benchmark._api.prediction import BadOutput, Prediction, arrays_of, joined

_ROUNDING = 1e-3


def check_shapes(prediction: Prediction, shape: DataShape, rows: int) -> None:
    views, classes = len(shape.dims), shape.classes
    experts, width = (
        () if x is None else np.shape(x)[-1:] for x in (prediction.routing_weights, prediction.features)
    )
    wanted = {
        "probabilities": ((rows, classes), "rows, classes"),
        "view_probabilities": ((views, rows, classes), "views, rows, classes"),
        "view_uncertainty": ((views, rows), "views, rows"),
        "routing_weights": ((rows, *experts), "rows, experts"),
        "features": ((rows, *width), "rows, width"),
    }
    for name, array in arrays_of(prediction).items():
        expected, axes = wanted.get(name, ((rows,), "rows"))
        if array.shape != expected:
            raise BadOutput(f"{name} has shape {list(array.shape)}: return [{axes}], here {list(expected)}")


def check_finite(prediction: Prediction) -> None:
    for name, array in arrays_of(prediction).items():
        if not np.isfinite(array).all():
            raise BadOutput(f"{name} has NaN or infinite values: guard each division, logarithm and root")


def check_probabilities(prediction: Prediction) -> None:
    for name in ("probabilities", "view_probabilities"):
        array = getattr(prediction, name)
        if array is not None and not (array.min() >= 0 and np.abs(array.sum(-1) - 1).max() <= _ROUNDING):
            raise BadOutput(
                f"{name} must be at least 0 and sum to 1: normalise them, as the harness will not"
            )
    classes, chances = prediction.classes, prediction.probabilities
    valid = classes.dtype.kind in "iu" and classes.min() >= 0 and classes.max() < chances.shape[1]
    if not valid:
        raise BadOutput("decision must hold class numbers counted from 0: use an argmax, or leave it out")


def check_uncertainty(prediction: Prediction) -> None:
    for name in ("uncertainty", "view_uncertainty"):
        array = getattr(prediction, name)
        if array is not None and not (array.min() >= -_ROUNDING and array.max() <= 1 + _ROUNDING):
            span = f"{array.min():.3g} to {array.max():.3g}"
            raise BadOutput(f"{name} runs from {span}: scale it to [0, 1], or leave it out")


def checked(prediction: Any, shape: DataShape, rows: int) -> Prediction:
    arrays = joined([prediction])
    check_shapes(arrays, shape, rows)
    for check in (check_finite, check_probabilities, check_uncertainty):
        check(arrays)
    return arrays


def voided(prediction: Any, shape: DataShape, rows: int) -> Prediction:
    """For spoilt rows: each row whose fused outputs break a rule becomes NaN, so that no metric hides it."""
    arrays = joined([prediction])
    check_shapes(arrays, shape, rows)
    chances, classes = arrays.probabilities, arrays.classes
    with np.errstate(invalid="ignore", over="ignore"):
        sound = (chances.min(-1) >= 0) & (np.abs(chances.sum(-1) - 1) <= _ROUNDING)
    sound &= (classes >= 0) & (classes < shape.classes)
    if arrays.uncertainty is not None:
        sound &= (arrays.uncertainty >= -_ROUNDING) & (arrays.uncertainty <= 1 + _ROUNDING)
    if arrays.uncertainty_score is not None:
        sound &= np.isfinite(arrays.uncertainty_score)
    if sound.all():
        return arrays
    doubts = {"uncertainty": arrays.uncertainty, "uncertainty_score": arrays.uncertainty_score}
    blanked: dict[str, Any] = {
        name: np.where(sound, x, np.nan) for name, x in doubts.items() if x is not None
    }
    return dataclasses.replace(
        arrays,
        probabilities=np.where(sound[:, None], chances, np.nan),
        decision=np.where(sound, classes, 0),
        **blanked,
    )
