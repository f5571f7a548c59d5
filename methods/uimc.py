"""UIMC: a missing view is drawn many times from a Gaussian of similar rows, and the completed copies vote.

The network is TMC's with a hidden layer, and never sees the mask. The official number of epochs is unknown.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from torch import Tensor, nn

from benchmark import (
    DataShape,
    Method,
    Prediction,
    TrainConfig,
    Trainer,
    TrainingRows,
    Views,
    register,
    setting,
)
from benchmark.methods._weights import load_weights, weights_of
from benchmark.methods.tmc import TMC

QUERY_ROWS = 256  # Rows completed at once, to bound memory.
PER_VIEW = ("observed", "normals", "means", "scales")  # The attributes that hold an array for each view.


class Gaussian(NamedTuple):
    """Its covariance is FᵀF + ridge · I, which is never formed: a view may be thousands wide."""

    mean: np.ndarray  # [features]
    factor: np.ndarray  # F: [rows fitted, features]
    ridge: float

    @classmethod
    def fit(cls, view: np.ndarray, choices: Sequence[np.ndarray], ridge: float) -> "Gaussian":
        """To the first of the masks `choices` with at least two rows of `view`. Failing that, N(0, I)."""
        for chosen in choices:
            if len(x := view[chosen]) > 1:
                mean = x.mean(0)
                return cls(mean, (x - mean) / math.sqrt(len(x) - 1), ridge)
        return cls(np.zeros(view.shape[1]), view[:0], 1.0)

    def draw(self, normals: np.ndarray) -> np.ndarray:
        """Standard `normals` [copies, at least features + rows fitted] -> [copies, features]."""
        rows, features = self.factor.shape
        own, per_row = normals[:, :features], normals[:, features : features + rows]
        return self.mean + per_row @ self.factor + math.sqrt(self.ridge) * own


def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` smallest distances in each row. The first of equal ones wins."""
    count = min(count, distances.shape[1])
    limit = np.partition(distances, count - 1)[:, count - 1, None]
    inside, on_limit = distances < limit, distances == limit
    return inside | (on_limit & (on_limit.cumsum(1) <= count - inside.sum(1, keepdims=True)))


def copy_counts(present: np.ndarray, copies: int) -> np.ndarray:
    return np.where(present.all(1), 1, copies)


def vote(classes: np.ndarray) -> tuple[int, float]:
    """The commonest class and its share. Among tied classes, the one that was voted for first wins."""
    support = np.bincount(classes)[classes]
    return int(classes[support.argmax()]), support.max() / len(classes)


class Network(TMC):
    traceable = True

    def __init__(self, shape: DataShape, config: "UIMC.Config") -> None:
        shared = ("epochs", "batch_size", "lr", "weight_decay", "anneal_epochs", "kl_weight", "hidden")
        super().__init__(shape, TMC.Config(**{name: getattr(config, name) for name in shared}))
        self.heads.networks = nn.ModuleList(
            nn.Sequential(first, nn.Sigmoid(), last) for first, *_, last in self.heads.networks
        )

    def evidence(self, views: Views) -> Tensor:
        return super().evidence(views).square()


@register(
    "uimc",
    title="UIMC",
    group="trusted",
    fidelity="official",
    citation="Xie, Han, Zhang, Bai, Hu. Exploring and Exploiting Uncertainty for Incomplete Multi-View "
    "Classification. CVPR 2023, 19873–19882.",
)
class UIMC(Method):
    version = 1

    @dataclass(frozen=True)
    class Config(TrainConfig):
        scaling: Literal["minmax", "standard", "none"] = "standard"
        epochs: int = 500  # On complete rows. Copies shorten it, so that the number of steps stays.
        batch_size: int = 100
        weight_decay: float = 1e-5
        anneal_epochs: int = setting(50, at_least=1)
        kl_weight: float = setting(1.0, at_least=0)
        hidden: int = setting(64, at_least=1)
        copies: int = setting(30, at_least=1)  # M
        neighbours: int = setting(10, at_least=1)  # k
        ridge: float = setting(1e-3, at_least=0)
        training_draws: Literal["class", "all"] = "class"  # The rows that a training row's Gaussian fits.

        def caveat(self) -> str:
            return "not the original number of epochs"

    search_space = {"hidden": (64, 256), "lr": (3e-4, 1e-3, 3e-3, 1e-2)}
    uses_mask = True
    holds_training_rows = True

    network: Network
    observed: list[np.ndarray]  # For each view, [training rows, features]; 0 where it is absent.
    present: np.ndarray  # bool [training rows, views]
    normals: list[np.ndarray]  # For each view, draws that all predicted rows share, so none affects another.
    means: list[np.ndarray]  # For each view, of the completed training rows.
    scales: list[np.ndarray]

    def fit(self, rows: TrainingRows) -> Iterator[None]:
        config, rng = self.config, np.random.default_rng(rows.seed)
        self.present = rows.present
        self.observed = [
            np.where(has[:, None], x, 0) for x, has in zip(rows.views, rows.present.T, strict=True)
        ]
        self.normals = [rng.standard_normal((config.copies, sum(x.shape)), np.float32) for x in rows.views]
        views, labels = self.expanded(rows.labels, rng)
        self.means = [x.mean(0, np.float64) for x in views]
        self.scales = [np.where(np.ptp(x, axis=0) > 0, x.std(0, np.float64), 1) for x in views]

        epochs = math.ceil(config.epochs * len(rows.labels) / len(labels))
        self.network = Network(self.shape, dataclasses.replace(config, epochs=epochs))
        trainer = Trainer(self.network, TrainingRows(self.scaled(views), labels, rows.seed, rows.device))
        del views
        for _ in trainer.epochs():
            yield

    def expanded(self, labels: np.ndarray, rng: np.random.Generator) -> tuple[list[np.ndarray], np.ndarray]:
        """The training rows, each incomplete one replaced by copies that are completed from its class."""
        config = self.config
        counts = copy_counts(self.present, config.copies)
        starts = counts.cumsum() - counts
        views = [x.repeat(counts, 0) for x in self.observed]
        for completed, x, has in zip(views, self.observed, self.present.T, strict=True):
            for label in np.unique(labels[~has]):
                choices = [has & (labels == label), has] if config.training_draws == "class" else [has]
                gaussian = Gaussian.fit(x, choices, config.ridge)
                for start in starts[~has & (labels == label)]:
                    normals = rng.standard_normal((config.copies, sum(gaussian.factor.shape)), np.float32)
                    completed[start : start + config.copies] = gaussian.draw(normals)
        return views, labels.repeat(counts)

    def completed(self, views: Sequence[np.ndarray], present: np.ndarray) -> list[np.ndarray]:
        """The rows to predict, each incomplete one replaced by copies completed from its neighbours."""
        config = self.config
        counts = copy_counts(present, config.copies)
        starts = counts.cumsum() - counts
        completed = [x.repeat(counts, 0) for x in views]
        for v, (rows, near) in enumerate(self.neighbourhoods(views, present)):
            for start, chosen in zip(starts[rows], near, strict=True):
                gaussian = Gaussian.fit(self.observed[v], [chosen, self.present[:, v]], config.ridge)
                completed[v][start : start + config.copies] = gaussian.draw(self.normals[v])
        return completed

    def neighbourhoods(
        self, views: Sequence[np.ndarray], present: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each view, the rows that lack it, and a mask of the training rows nearest in another view."""
        lacking = [np.flatnonzero(~has) for has in present.T]
        near = [np.zeros((len(rows), len(self.present)), bool) for rows in lacking]
        for w, (x, observed) in enumerate(zip(views, self.observed, strict=True)):
            asking, known = present[:, w] & ~present.all(1), np.flatnonzero(self.present[:, w])
            if not asking.any():
                continue
            from scipy.spatial.distance import cdist  # Unlike a matrix product, it keeps ties exact.

            distances = cdist(x[asking], observed[known], "sqeuclidean")
            for v, rows in enumerate(lacking):
                if (usable := self.present[known, v]).any():
                    found = nearest(distances[np.ix_(~present[asking, v], usable)], self.config.neighbours)
                    near[v][np.ix_(asking[rows], known[usable])] |= found
        return list(zip(lacking, near, strict=True))

    def scaled(self, views: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        parts = zip(views, self.means, self.scales, strict=True)
        return tuple((x - mean.astype(x.dtype)) / scale.astype(x.dtype) for x, mean, scale in parts)

    def predict(self, views: Sequence[np.ndarray], present: np.ndarray | None = None) -> Prediction:
        if present is None:
            present = np.ones((len(views[0]), len(views)), bool)
        chunks = (slice(start, start + QUERY_ROWS) for start in range(0, len(present), QUERY_ROWS))
        parts = [
            self.network.predict(self.scaled(self.completed([x[rows] for x in views], present[rows])))
            for rows in chunks
        ]
        counts = copy_counts(present, self.config.copies)
        starts = counts.cumsum() - counts

        def mean(name: str, axis: int) -> np.ndarray:
            """Over each row's copies."""
            values = np.concatenate([getattr(part, name) for part in parts], axis).swapaxes(axis, -1)
            return (np.add.reduceat(values, starts, -1, np.float64) / counts).swapaxes(axis, -1)

        classes = np.concatenate([part.classes for part in parts])
        decision, share = classes[starts], np.ones(len(starts))
        for row in np.flatnonzero(counts > 1):
            decision[row], share[row] = vote(classes[starts[row] : starts[row] + counts[row]])
        return Prediction(
            mean("probabilities", 0),
            mean("uncertainty", 0),
            mean("view_probabilities", 1),
            mean("view_uncertainty", 1),
            decision=decision,
            diagnostics={"vote_share": share},
        )

    def state(self) -> dict[str, np.ndarray]:
        arrays = {f"{name}.{v}": x for name in PER_VIEW for v, x in enumerate(getattr(self, name))}
        arrays |= {"present": self.present, **weights_of(self.network)}
        return {name: np.ascontiguousarray(x) for name, x in arrays.items()}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.present = state["present"]
        for name in PER_VIEW:
            setattr(self, name, [state[f"{name}.{v}"] for v in range(len(self.shape.dims))])
        self.network = Network(self.shape, self.config)
        load_weights(self.network, state)

    def parameter_count(self) -> int:
        return self.network.parameter_count()
