"""What the methods without a network share: cross-validation, ridge regression and concatenated views."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import log_softmax, softmax

from benchmark import Config, Method, Prediction, TrainingRows, setting

SEARCH_ROWS = 4000  # Cross-validation uses a stratified sample of larger training sets.
BLOCK_ROWS = 4000  # The time of a ridge regression grows with the cube of its rows.
PREDICTION_ROWS = 512

Fold = tuple[np.ndarray, np.ndarray]  # The positions of the rows to fit, and of the rows to score.


@dataclass(frozen=True)
class ClassicalConfig(Config):
    standardise: Literal["auto", "yes", "no"] = "auto"  # On top of `scaling`. "auto" cross-validates both.
    c: float = setting(0.0, at_least=0)  # The inverse strength of regularisation. 0 cross-validates it.
    folds: int = setting(3, at_least=2)


class Classical(Method):
    """A fitted model is a dictionary of arrays, with at least `mean`, `scale` and the `classes` it saw."""

    uses_gpu = False

    arrays: dict[str, np.ndarray]

    def logits(self, features: np.ndarray) -> np.ndarray:
        """[rows, classes seen in training]"""
        raise NotImplementedError

    def predict(self, views: Sequence[np.ndarray]) -> Prediction:
        logits = self.logits((concatenated(views) - self.arrays["mean"]) / self.arrays["scale"])
        return Prediction(softmax(widened(logits, self.arrays["classes"], self.shape.classes), axis=1))

    def state(self) -> dict[str, np.ndarray]:
        return {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.arrays = dict(state)

    def standardise_options(self) -> tuple[bool, ...]:
        return {"auto": (False, True), "yes": (True,), "no": (False,)}[self.config.standardise]


def concatenated(views: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate(views, axis=1, dtype=np.float64)


def fit_scaler(features: np.ndarray, standardise: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean and scale of each feature. A constant feature has scale 1."""
    return features.mean(0), np.where(standardise & (np.ptp(features, axis=0) > 0), features.std(0), 1.0)


def search_sample(rows: TrainingRows) -> TrainingRows:
    count = len(rows.labels)
    return rows if count <= SEARCH_ROWS else rows.hold_out(1 - SEARCH_ROWS / count)[0]


def blocks(rows: TrainingRows) -> list[np.ndarray]:
    """Positions of the fewest stratified blocks of about `BLOCK_ROWS` rows that hold every row between them.

    Blocks overlap, so that each is full and has every class. A model that is fitted on each block and then
    averaged takes time in proportion to the rows.
    """
    labels = rows.labels
    if len(labels) <= BLOCK_ROWS:
        return [np.arange(len(labels))]
    count, rng = math.ceil(len(labels) / BLOCK_ROWS), np.random.default_rng(rows.seed)
    found: list[list[np.ndarray]] = [[] for _ in range(count)]
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        share = math.ceil(len(members) * BLOCK_ROWS / len(labels))
        for number, block in enumerate(found):
            block.append(np.roll(members, -(number * len(members) // count))[:share])
    return [np.sort(np.concatenate(block)) for block in found]


def stratified_folds(rows: TrainingRows, count: int) -> list[Fold]:
    """Deal the rows, or their groups, to the folds class by class. A class may be smaller than `count`.

    A fold scores only rows whose class it can learn, and is left out if it has none or under two classes.
    """
    labels = rows.labels
    units = np.arange(len(labels)) if rows.groups is None else rows.groups
    _, first_rows, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(rows.seed).random(len(first_rows)), labels[first_rows]))
    fold_of_row = (np.argsort(order) % count)[unit_of_row]
    folds = []
    for fold in range(count):
        fitted = np.flatnonzero(fold_of_row != fold)
        scored = np.flatnonzero((fold_of_row == fold) & np.isin(labels, labels[fitted]))
        if len(scored) and len(np.unique(labels[fitted])) > 1:
            folds.append((fitted, scored))
    return folds


def squared_distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[rows of x, rows of y]"""
    return np.square(x).sum(1, keepdims=True) + np.square(y).sum(1) - 2 * (x @ y.T)


def ridge(kernel: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The dual coefficients, in the kernel's precision."""
    penalised = kernel + penalty * np.eye(len(kernel), dtype=kernel.dtype)
    factor = cho_factor(penalised.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets.astype(kernel.dtype), check_finite=False)


def widened(logits: np.ndarray, seen: np.ndarray, classes: int) -> np.ndarray:
    """`logits` for the classes `seen` in training -> [rows, classes], with −∞ for the rest."""
    full = np.full((len(logits), classes), -np.inf)
    full[:, seen] = logits
    return full


def log_loss(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(-log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean())


def fit_slope(scores: np.ndarray, labels: np.ndarray, bounds: tuple[float, float]) -> float:
    """The factor on `scores` whose softmax has the least log-loss."""
    from scipy.optimize import minimize_scalar

    return float(minimize_scalar(lambda slope: log_loss(slope * scores, labels), bounds=bounds).x)


def badness(logits: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
    """What cross-validation minimises: the number of errors, then the log-loss."""
    return int((logits.argmax(1) != labels).sum()), log_loss(logits, labels)
