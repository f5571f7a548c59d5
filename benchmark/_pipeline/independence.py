"""Whether a model's prediction for one test row depends on the other test rows."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from benchmark._api.prediction import BadOutput, Prediction
from benchmark._pipeline.evaluation import evaluate_known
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

    whole, even = outputs(rows), rows % 2 == 0
    among_copies = np.where(even[:, None], outputs(np.where(even, rows, 0)), outputs(np.where(even, 1, rows)))
    gaps = np.abs(among_copies - whole)
    if gaps.max() <= _ROUNDING:
        return
    chance = max(np.abs(outputs(rows, draw) - whole).mean() for draw in (1, 2))
    if gaps.mean() > _BEYOND_CHANCE * chance:
        raise BadOutput(
            "its test rows affect each other: predict each row from that row and from what training kept, "
            "and not from the batch, or else set transductive = True on the class"
        )


def _as_numbers(prediction: Prediction) -> np.ndarray:
    """[rows, outputs], each of about unit size. One that is not finite becomes −1."""
    chosen = prediction.classes[:, None] == np.arange(prediction.probabilities.shape[1])
    doubts = [np.arcsinh(x) for x in (prediction.uncertainty, prediction.uncertainty_score) if x is not None]
    return np.nan_to_num(np.column_stack([prediction.probabilities, chosen, *doubts]), nan=-1.0)
