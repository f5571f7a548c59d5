"""A reference: ridge regression of the one-hot label on the mean of one Laplace kernel for each view.

Probabilities are a softmax of its scores. The ridge and the softmax's slope are those with the least
leave-one-out log-loss, which has a closed form.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from benchmark import Config, Method, Prediction, TrainingRows, register, setting
from benchmark.methods._classical import (
    PREDICTION_ROWS,
    blocks,
    fit_slope,
    log_loss,
    ridge,
    squared_distances,
)

RIDGES = (1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
SLOPE_RANGE = (0.01, 100.0)


def distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Euclidean: [rows of x, rows of y]."""
    centre = y.mean(0, np.float64)  # Far from the origin, the squares would cancel.
    return np.sqrt(squared_distances(x - centre, y - centre).clip(min=0))


def mean_kernel(views: Sequence[np.ndarray], known: Sequence[np.ndarray], widths: np.ndarray) -> np.ndarray:
    """The mean over the views of exp(−distance / width): [rows, known rows]."""
    total = np.zeros((len(views[0]), len(known[0])))
    for x, y, width in zip(views, known, widths, strict=True):
        total += np.exp(-distances(x, y) / width)
    return total / len(views)


def left_out_scores(
    kernel: np.ndarray, targets: np.ndarray, penalties: Sequence[float], groups: np.ndarray | None
) -> list[np.ndarray]:
    """For each penalty, each row's scores [rows, classes] by a fit without that row, or without its group.

    With A the inverse of the penalised kernel, the residuals of the rows g left out are (A_gg)⁻¹ (A Y)_g.
    """
    values, vectors = np.linalg.eigh(kernel)
    units = np.arange(len(targets)) if groups is None else groups
    members = [np.flatnonzero(units == unit) for unit in np.unique(units)]
    found = []
    for penalty in penalties:
        root = vectors / np.sqrt(values.clip(min=0) + penalty)  # A = root rootᵀ
        duals, scores = root @ (root.T @ targets), targets.copy()
        for rows in members:
            scores[rows] -= np.linalg.solve(root[rows] @ root[rows].T, duals[rows])
        found.append(scores)
    return found


@register(
    "kernel-ridge",
    title="Kernel ridge",
    group="reference",
    fidelity="paper",
    citation="Ridge regression on the mean of one Laplace kernel for each view.",
)
class KernelRidge(Method):
    version = 1

    @dataclass(frozen=True)
    class Config(Config):
        ridge: float = setting(0.0, at_least=0)  # 0 chooses it by leave-one-out.
        bandwidth: float = setting(1.0, above=0)  # In units of the mean distance between a view's rows.

    search_space = {"scaling": ("minmax", "standard"), "bandwidth": (1.0, 0.5, 2.0, 4.0)}
    uses_gpu = False
    holds_training_rows = True

    known: Sequence[np.ndarray]  # The training rows' views.
    widths: np.ndarray  # [views]
    duals: np.ndarray  # [training rows, classes], times the slope

    def fit(self, rows: TrainingRows) -> None:
        parts, targets = blocks(rows), np.eye(self.shape.classes)[rows.labels]
        first = rows.take(parts[0])
        spreads = [distances(x, x).mean() if np.ptp(x, axis=0).any() else 1.0 for x in first.views]
        self.known, self.widths = rows.views, self.config.bandwidth * np.array(spreads)
        self.duals = np.zeros_like(targets)
        for part in parts:  # The mean of the blocks' regressions is one with the mean of their duals.
            views = [x[part] for x in rows.views]
            kernel = mean_kernel(views, views, self.widths)
            if part is parts[0]:
                penalty, slope = self.choose(kernel, first)
            self.duals[part] += slope * ridge(kernel, targets[part], penalty) / len(parts)

    def choose(self, kernel: np.ndarray, rows: TrainingRows) -> tuple[float, float]:
        """The ridge, and the slope of the softmax."""
        penalties = (self.config.ridge,) if self.config.ridge else RIDGES
        found = left_out_scores(kernel, np.eye(self.shape.classes)[rows.labels], penalties, rows.groups)
        slopes = [fit_slope(scores, rows.labels, SLOPE_RANGE) for scores in found]
        best = np.argmin([log_loss(slope * x, rows.labels) for slope, x in zip(slopes, found, strict=True)])
        return penalties[best], slopes[best]

    def predict(self, views: Sequence[np.ndarray]) -> Prediction:
        chunks = (slice(start, start + PREDICTION_ROWS) for start in range(0, len(views[0]), PREDICTION_ROWS))
        logits = [
            mean_kernel([x[rows] for x in views], self.known, self.widths) @ self.duals for rows in chunks
        ]
        return Prediction(softmax(np.vstack(logits), axis=1))

    def state(self) -> dict[str, np.ndarray]:
        known = {f"known.{v}": np.ascontiguousarray(x) for v, x in enumerate(self.known)}
        return known | {"widths": self.widths, "duals": self.duals}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.widths, self.duals = state["widths"], state["duals"]
        self.known = [state[f"known.{v}"] for v in range(len(self.widths))]

    def parameter_count(self) -> int:
        return self.duals.size
