"""Scores a model after each epoch and keeps its best state. Nothing flows from here back into training."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark._api.base import Method
from benchmark._api.neural import PREDICTION_ROWS, NeuralMethod, call_forward, evaluating
from benchmark._api.outputs import checked
from benchmark._api.prediction import Prediction, joined
from benchmark._engine import streams
from benchmark._engine.kernels import prediction_kernels
from benchmark._engine.tensors import snapshot

Model = Method | NeuralMethod

_PROBABILITY_FLOOR = 1e-12


def predict_arrays(model: Model, views: Sequence[np.ndarray], present: np.ndarray | None) -> Prediction:
    """`model.predict`, with the mask only for a method that declares `uses_mask`."""
    arguments: list[Any] = [[view.copy() for view in views] if isinstance(model, Method) else views]
    if getattr(model, "uses_mask", False):
        arguments.append(np.ones((len(views[0]), len(views)), bool) if present is None else present.copy())
    return joined([model.predict(*arguments)])


def _forward(model: NeuralMethod, views: Sequence[Tensor], present: Tensor) -> Prediction:
    return call_forward(model, [view.clone() for view in views], present.clone())


class Judge:
    """The rows on which one selection rule scores epochs. They stay on the device."""

    def __init__(
        self,
        views: Sequence[np.ndarray],
        labels: np.ndarray,
        break_ties: bool,
        present: np.ndarray | None = None,
    ) -> None:
        self._present = np.ones((len(labels), len(views)), bool) if present is None else present
        self._views, self._labels, self._break_ties = views, labels, break_ties
        self._chunks: list[tuple[list[Tensor], Tensor, Tensor]] = []

    def __call__(self, model: Model, device: torch.device) -> tuple[float, float]:
        """(accuracy, −log-loss), so that more is better. The second is 0 unless it breaks ties."""
        if isinstance(model, Method):
            arrays = predict_arrays(model, self._views, self._present)
            prediction = Prediction(torch.tensor(arrays.probabilities), decision=torch.tensor(arrays.classes))
            totals = self._totals(prediction, torch.from_numpy(self._labels))
        else:
            if not self._chunks:
                *views, present, labels = (
                    torch.from_numpy(x).to(device).split(PREDICTION_ROWS)
                    for x in (*self._views, self._present, self._labels)
                )
                self._chunks = [
                    ([view[i] for view in views], present[i], part) for i, part in enumerate(labels)
                ]
                with evaluating(model):  # So that a malformed output is named now, and not after training.
                    checked(_forward(model, *self._chunks[0][:2]), model.shape, len(labels[0]))
            with evaluating(model), prediction_kernels(model):
                parts = [self._totals(_forward(model, views, mask), y) for views, mask, y in self._chunks]
            totals = torch.stack(parts).sum(0)
        correct, likelihood = totals.tolist()
        return correct / len(self._labels), -math.inf if math.isnan(likelihood) else likelihood / len(
            self._labels
        )

    def _totals(self, prediction: Prediction, labels: Tensor) -> Tensor:
        correct = (prediction.classes == labels).sum().float()
        if not self._break_ties:
            return torch.stack([correct, torch.zeros_like(correct)])
        chances = prediction.probabilities.gather(1, labels[:, None]).clamp(min=_PROBABILITY_FLOOR)
        return torch.stack([correct, chances.log().sum().float()])


@dataclass
class History:
    """What is kept of one seed's epochs."""

    epochs: int = 0
    curves: dict[str, list[float]] = field(default_factory=dict)
    best: dict[str, tuple[int, float, float]] = field(default_factory=dict)  # Rule -> epoch and its score.
    fault: tuple[int, str] | None = None  # The epoch and the term of a loss that was not finite.
    states: dict[str, Any] = field(default_factory=dict)  # Rule -> a snapshot, or a copy of a `Method`.

    def observe(
        self,
        model: Model,
        judges: Mapping[str, Judge],
        losses: Mapping[str, float],
        seed: int,
        device: torch.device,
    ) -> None:
        """Call after each epoch. Among equal scores the first epoch wins."""
        values = {f"loss/{term}": value for term, value in losses.items()}
        state = None
        for rule, judge in judges.items():
            with streams.predicting(seed, device, protect=isinstance(model, Method)):
                score = judge(model, device)
            values["test_accuracy" if rule == "oracle" else f"{rule}_accuracy"] = score[0]
            if rule not in self.best or score > tuple(self.best[rule][1:]):
                self.best[rule] = (self.epochs + 1, *score)
                self.states.pop(rule, None)  # Free it first: a wide model's copy is large.
                if state is None:
                    state = copy.deepcopy(model) if isinstance(model, Method) else snapshot(model)
                self.states[rule] = state
        for name in self.curves | values:
            self.curves.setdefault(name, [math.nan] * self.epochs).append(values.get(name, math.nan))
        self.epochs += 1
