"""Whether a model's prediction for one test row depends on the other test rows."""

import dataclasses
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from benchmark._api.prediction import BadOutput, Prediction
from benchmark._engine import streams
from benchmark._engine.fitting import predict
from benchmark._pipeline.evaluation import evaluate_known, unchecked
from benchmark._pipeline.model import TrainedModel

_ROUNDING = 1e-3
_BEYOND_CHANCE = 5  # Times the change that other random draws make.


def check_independence(model: TrainedModel, views: Sequence[np.ndarray]) -> None:
    """Each half of the rows must be predicted the same when the other half are all copies of one row.

    The rows keep their number and their places, so that rounding and random draws stay as they were.
    """
    rows = np.arange(len(views[0]))
    if model.entry.cls.transductive or len(rows) < 2:
        return
    uncalibrated = dataclasses.replace(model, calibrations={})

    def outputs(shown: np.ndarray, draw: int = 0) -> np.ndarray:
        found = evaluate_known(uncalibrated, [view[shown] for view in views], ["last"], True, draw)
        return _as_numbers(found["last"])

    def next_draws(shown: np.ndarray) -> Any:
        order = streams.showing_order(model.description.seed, len(rows))
        return unchecked(model, [view[shown] for view in views], ["last"], True, 0, order, _next_draws)

    even = rows % 2 == 0
    whole, halves = outputs(rows), [np.where(even, rows, 0), np.where(even, 1, rows)]
    gaps = np.abs(np.where(even[:, None], *map(outputs, halves)) - whole)
    if gaps.max() <= _ROUNDING:
        return
    # Only if the other rows change how many numbers it draws, or it draws unseeded, may chance be the cause.
    moved = any(next_draws(half) != next_draws(rows) for half in halves)
    unseeded = np.abs(outputs(rows) - whole).max() > _ROUNDING
    chance = max(np.abs(outputs(rows, draw) - whole).mean() for draw in (1, 2)) if moved or unseeded else 0
    if gaps.mean() > _BEYOND_CHANCE * chance:
        raise BadOutput(
            "its test rows affect each other: predict each row from that row and from what training kept, "
            "and not from the batch, or else set transductive = True on the class"
        )


def _next_draws(method: Any, views: Sequence[np.ndarray], seed: int, device: str, present: np.ndarray) -> Any:
    """Where a prediction leaves the global generators."""
    predict(method, views, seed, device, present)
    return random.random(), np.random.random(), streams.torch_state(torch.device(device)).tolist()  # noqa: NPY002


def _as_numbers(prediction: Prediction) -> np.ndarray:
    """[rows, outputs], each of about unit size. One that is not finite becomes −1."""
    chosen = prediction.classes[:, None] == np.arange(prediction.probabilities.shape[1])
    doubts = [np.arcsinh(x) for x in (prediction.uncertainty, prediction.uncertainty_score) if x is not None]
    return np.nan_to_num(np.column_stack([prediction.probabilities, chosen, *doubts]), nan=-1.0)
