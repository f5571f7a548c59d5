"""Scores a model after each epoch and keeps its best state. Nothing flows from here back into training."""

import copy
import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark._api.base import Method
from benchmark._api.neural import PREDICTION_ROWS, NeuralMethod, call_forward, evaluating, predict_in_chunks
from benchmark._api.outputs import checked
from benchmark._api.prediction import Prediction, joined, without_features
from benchmark._engine import apart, streams
from benchmark._engine.batches import Inputs
from benchmark._engine.copies import Copied, Spool
from benchmark._engine.kernels import prediction_kernels
from benchmark._engine.short_cuts import Replica
from benchmark._engine.tensors import snapshot

Model = Method | NeuralMethod
Score = tuple[float, float]  # (accuracy, −log-loss), so that more is better.

_PROBABILITY_FLOOR = 1e-12


def predict_arrays(
    model: Model, views: Sequence[np.ndarray], present: np.ndarray | None, features: bool = False
) -> Prediction:
    """`model.predict`, with the mask only for a method that declares `uses_mask`."""
    mask = None
    if model.uses_mask:
        mask = np.ones((len(views[0]), len(views)), bool) if present is None else present.copy()
    if isinstance(model, NeuralMethod) and getattr(model.predict, "__func__", None) is NeuralMethod.predict:
        return predict_in_chunks(model, views, mask, features)
    own = [view.copy() for view in views] if isinstance(model, Method) else views
    prediction = model.predict(own) if mask is None else model.predict(own, mask)  # type: ignore[call-arg]
    return joined([prediction if features else without_features(prediction)])


def totals(prediction: Prediction, labels: Tensor, break_ties: bool) -> Tensor:
    """The number of correct rows, and their summed log-likelihood, which is 0 unless it breaks ties."""
    correct = (prediction.classes == labels).sum().float()
    if not break_ties:
        return torch.stack([correct, torch.zeros_like(correct)])
    chances = prediction.probabilities.gather(1, labels[:, None]).clamp(min=_PROBABILITY_FLOOR)
    return torch.stack([correct, chances.log().sum().float()])


class Judge:
    """The rows on which one selection rule scores epochs. They stay on the device."""

    def __init__(
        self,
        views: Sequence[np.ndarray],
        labels: np.ndarray,
        break_ties: bool,
        present: np.ndarray | None = None,
    ) -> None:
        self._views, self.labels, self.break_ties = views, labels, break_ties
        self._present = np.ones((len(labels), len(views)), bool) if present is None else present
        self._chunks: list[Inputs] = []

    def __call__(self, model: Model, device: torch.device, check: bool = False, digest: Any = None) -> Score:
        """With `check`, a malformed output is named now, and not after training.

        A `digest` from hashlib is given all the probabilities.
        """
        parts = []

        def add(prediction: Prediction, labels: Tensor) -> None:
            parts.append(totals(prediction, labels, self.break_ties))
            if digest:
                digest.update(prediction.probabilities.detach().cpu().double().numpy().tobytes())

        if isinstance(model, Method):
            arrays = predict_arrays(model, self._views, self._present)
            prediction = Prediction(torch.tensor(arrays.probabilities), decision=torch.tensor(arrays.classes))
            add(prediction, torch.from_numpy(self.labels))
        else:
            with evaluating(model), prediction_kernels(model):
                for chunk in self.chunks(device):
                    prediction = _forward(model, chunk)
                    if check:
                        checked(prediction, model.shape, len(chunk.labels))
                    add(prediction, chunk.labels)
        return self.score(*torch.stack(parts).sum(0).tolist())

    def score(self, correct: float, likelihood: float) -> Score:
        rows = len(self.labels)
        return correct / rows, -math.inf if math.isnan(likelihood) else likelihood / rows

    def chunks(self, device: torch.device) -> list[Inputs]:
        if not self._chunks:
            columns = (*self._views, self.labels, np.arange(len(self.labels)), self._present)
            parts = [torch.from_numpy(x).to(device).contiguous().split(PREDICTION_ROWS) for x in columns]
            self._chunks = [Inputs.of([*chunk, chunk[0].new_zeros(())]) for chunk in zip(*parts, strict=True)]
        return self._chunks


def _forward(model: NeuralMethod, chunk: Inputs) -> Prediction:
    return call_forward(model, [view.clone() for view in chunk.views], chunk.present.clone())


@dataclass
class History:
    """What is kept of one seed's epochs."""

    epochs: int = 0
    curves: dict[str, list[float]] = field(default_factory=dict)
    best: dict[str, tuple[int, float, float]] = field(default_factory=dict)  # Rule -> epoch and its score.
    fault: tuple[int, str] | None = None  # The epoch and the term of a loss that was not finite.
    states: dict[str, Any] = field(default_factory=dict)  # Rule -> the model at its best epoch, in some form.

    def note(self, scores: Mapping[str, Score], losses: Mapping[str, float], keep: Callable[[], Any]) -> None:
        """Add an epoch. `keep` gives its state, if it is the best. Among equal scores the first wins."""
        values = {f"loss/{term}": value for term, value in losses.items()}
        values |= {"test_accuracy" if r == "oracle" else f"{r}_accuracy": s[0] for r, s in scores.items()}
        for name in self.curves | values:
            self.curves.setdefault(name, [math.nan] * self.epochs).append(values.get(name, math.nan))
        self.epochs += 1
        improved = [r for r, score in scores.items() if r not in self.best or score > tuple(self.best[r][1:])]
        for rule in improved:
            self.best[rule] = (self.epochs, *scores[rule])
            self.states.pop(rule, None)  # Free it first: a wide model's copy is large.
        if improved:
            self.states |= dict.fromkeys(improved, keep())


class Observer:
    """Scores one seed's model after each epoch. If `is_apart`, by a way that cannot reach its training."""

    def __init__(self, judges: Mapping[str, Judge], seed: int, device: str, is_apart: bool) -> None:
        self.history, self.judges = History(), judges
        self._seed, self._device, self._apart = seed, torch.device(device), is_apart and bool(judges)
        self._waiting: list[tuple[Copied, Mapping[str, float]]] = []
        self._spool: Spool | None = None
        self._replica = Replica({rule: partial(_signed, each, seed) for rule, each in judges.items()})

    def observe(self, model: Model, losses: Mapping[str, float], epochs_left: int = 0) -> None:
        if not self._apart:
            scores = {rule: self._score(model, rule) for rule in self.judges}
            self.history.note(scores, losses, partial(state_of, model))
        elif not self._waiting and apart.can_fork():
            scores = {rule: score for rule, (score, _) in self._replica.answers(model, epochs_left).items()}
            self.history.note(scores, losses, partial(apart.Frozen, model))
        else:
            self._spool = self._spool or Spool()
            self._waiting.append((self._spool.add(model, epochs_left), losses))

    def finish(self, model: Model) -> History:
        """Call once training has ended."""
        if not (self._waiting or self.history.fault):
            self._replica.finish(model)
        for copied, losses in self._waiting:
            scores = {rule: copied.call(self._score, rule) for rule in self.judges}
            self.history.note(scores, losses, partial(copy.copy, copied))
        return self.history

    def _score(self, model: Model, rule: str) -> Score:
        with streams.predicting(self._seed, self._device, protect=isinstance(model, Method)):
            return self.judges[rule](model, self._device, check=not self.history.epochs)


def _signed(judge: Judge, seed: int, model: Model, check: bool = False) -> tuple[Score, bytes]:
    """In a fork: the score, and a hash of the outputs, which tells apart two models of equal score."""
    cpu, digest = torch.device("cpu"), hashlib.sha256()
    with streams.predicting(seed, cpu):
        return judge(model, cpu, check, digest), digest.digest()


def state_of(model: Model) -> Any:
    """For a method that keeps nothing that changes outside itself."""
    return copy.deepcopy(model) if isinstance(model, Method) else snapshot(model)
