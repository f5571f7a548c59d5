"""`evaluate`: from a trained model and raw rows to predictions."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmark._api.outputs import checked, voided
from benchmark._api.prediction import Prediction, reordered
from benchmark._engine import streams
from benchmark._engine.fitting import predict
from benchmark._errors import BenchError
from benchmark._pipeline.model import TrainedModel, method_inputs, shape_of
from benchmark._store.model_file import Description


def evaluate(
    model: TrainedModel,
    views: Sequence[np.ndarray],
    rules: Sequence[str] = ("last",),
    *,
    spoilt: bool = False,
) -> dict[str, Prediction]:
    """By selection rule, the predictions for raw `views`, over all the dataset's classes.

    An output that breaks the interface raises `BadOutput`, or for `spoilt` rows becomes NaN.
    """
    about = model.description
    predictions = evaluate_known(model, views, rules, spoilt)
    if about.known is None:
        return predictions
    return {rule: _widened(each, about.known, len(about.class_names)) for rule, each in predictions.items()}


def evaluate_known(
    model: TrainedModel,
    views: Sequence[np.ndarray],
    rules: Sequence[str],
    spoilt: bool = False,
    draw: int = 0,
) -> dict[str, Prediction]:
    """Over the classes that the method was built for. Another `draw` gives it other random numbers."""
    check, found = voided if spoilt else checked, {}
    order = streams.showing_order(model.description.seed, len(views[0]))
    predictions = unchecked(model, views, {_source(model, rule) for rule in rules}, spoilt, draw, order)
    for rule, prediction in predictions.items():
        found[rule] = reordered(check(prediction, shape_of(model.description), len(order)), order.argsort())
        if model.calibrations:
            with np.errstate(invalid="ignore"):
                found[rule] = model.calibrations[rule](found[rule])
    return {rule: found[_source(model, rule)] for rule in rules}


def unchecked(
    model: TrainedModel,
    views: Sequence[np.ndarray],
    rules: Collection[str],
    spoilt: bool = False,
    draw: int = 0,
    order: np.ndarray | slice = slice(None),
    function: Callable[..., Any] | None = None,
) -> dict[str, Prediction]:
    """Just what the method returns for the rows in `order`, under rules that have a model of their own."""
    about = model.description
    scaled, present = method_inputs(views, model.scalers, about.precision, model.entry.cls.uses_mask)
    if not spoilt:
        check_range(scaled, views, about, np.arange(len(present)))
    shown = [view[order] for view in scaled], about.seed + draw, model.device, present[order]
    function = function or partial(predict, features=model.gives_features)
    return {rule: model.call(rule, function, *shown) for rule in sorted(rules)}


def _source(model: TrainedModel, rule: str) -> str:
    return rule if rule in model.fitted else "last"


def check_range(
    scaled: Sequence[np.ndarray], raw: Sequence[np.ndarray], about: Description, numbers: np.ndarray
) -> None:
    for name, view, values in zip(about.view_names, scaled, raw, strict=True):
        if not np.isfinite(view).all():
            row, column = np.argwhere(~np.isfinite(view))[0]
            raise BenchError(
                f"sample {numbers[row] + 1} has {values[row, column]:g} in feature {column + 1} of {name}, "
                f"which is too large for {view.dtype} once scaled: correct it, or leave the cell empty"
            )


def _widened(prediction: Prediction, known: Sequence[int], classes: int) -> Prediction:
    def widen(probabilities: np.ndarray | None) -> np.ndarray | None:
        if probabilities is None:
            return None
        full = np.zeros((*probabilities.shape[:-1], classes), probabilities.dtype)
        full[..., known] = probabilities
        return full

    return dataclasses.replace(
        prediction,
        probabilities=widen(prediction.probabilities),
        view_probabilities=widen(prediction.view_probabilities),
        decision=np.asarray(known)[prediction.classes],
    )
