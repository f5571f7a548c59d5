"""Version 1 of TMUR+: small routed networks and kernel experts, pooled by cross-validation.

Each network leaves out one fold of the training rows. Predictions for the rows left out fit the pool's
weights, which also calibrates it. Confidence is then discounted for rows far from the training rows.
"""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax, softmax
from torch import Tensor, nn

from benchmark import (
    Batch,
    DataShape,
    Method,
    Prediction,
    Progress,
    TrainConfig,
    Trainer,
    TrainingRows,
    Views,
    register,
    setting,
)
from benchmark.methods._classical import (
    PREDICTION_ROWS,
    SEARCH_ROWS,
    ridge,
    search_sample,
    squared_distances,
    stratified_folds,
)
from benchmark.methods._weights import load_weights, weights_of
from benchmark.methods.tmur import TMUR, balance_loss, fuse
from benchmark.methods.tmur_plus.encoding import Encoder
from benchmark.methods.tmur_plus.kernels import RIDGES, Whitener, centred_targets, view_weights

log = logging.getLogger("benchmark")

SPARSE_LENGTH = 8.0  # Of a sparse view's rows as a network sees them. Dense features have variance 1.
LEAST_LOG_PROBABILITY = -12.0  # One confident mistake of the networks must not decide their weight.
KERNEL_SLOPE = 10.0  # Brings the kernel experts' scores to the scale of log-probabilities.
POOL_EVENNESS, POOL_DECAY = 2.0, 0.05  # Penalties on the spread and the size of the pool's weights.


class Memory(NamedTuple):
    """One view of the rows that the experts were fitted on."""

    weight: np.ndarray
    whitened: np.ndarray  # [rows, features]
    slopes: np.ndarray  # [features, classes], of the linear expert


class KernelExperts(NamedTuple):
    whiteners: list[Whitener]
    memories: list[Memory]
    duals: np.ndarray  # [2, rows, classes], of the Gaussian and Laplace experts
    prior: np.ndarray  # [classes]

    @classmethod
    def fit(cls, rows: TrainingRows, classes: int, weights: np.ndarray) -> "KernelExperts":
        rows = search_sample(rows)  # Time grows with the cube of the rows.
        targets, prior = centred_targets(rows.labels, classes)
        weighted = np.hstack([np.sqrt(w) * x for w, x in zip(weights, rows.views, strict=True)])
        linear = ridge(weighted @ weighted.T, targets, RIDGES[0])
        whiteners = [Whitener.fit(x, rows.labels) for x in rows.views]
        memories = [
            Memory(np.array(weight), whiten(x), weight * (x.T @ linear))
            for weight, whiten, x in zip(weights, whiteners, rows.views, strict=True)
        ]
        kernels = local_kernels([memory.whitened for memory in memories], memories)
        duals = [ridge(kernel, targets, penalty) for kernel, penalty in zip(kernels, RIDGES[1:], strict=True)]
        return cls(whiteners, memories, np.stack(duals), prior)

    def scores(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """Each expert's estimate of the one-hot label: [3, rows, classes]."""
        linear = np.sum([x @ memory.slopes for x, memory in zip(views, self.memories, strict=True)], 0)
        whitened = [whiten(x) for whiten, x in zip(self.whiteners, views, strict=True)]
        local = [
            local_kernels([x[start : start + PREDICTION_ROWS] for x in whitened], self.memories) @ self.duals
            for start in range(0, len(linear), PREDICTION_ROWS)
        ]
        return np.concatenate([linear[None], np.concatenate(local, 1)]) + self.prior


def local_kernels(whitened: Sequence[np.ndarray], memories: Sequence[Memory]) -> np.ndarray:
    """The Gaussian and the Laplace kernel: [2, rows, remembered rows]."""
    kernels = np.zeros((2, len(whitened[0]), len(memories[0].whitened)))
    for x, memory in zip(whitened, memories, strict=True):
        squared = squared_distances(x, memory.whitened).clip(min=0)
        kernels[0] += memory.weight * np.exp(-squared / 2)
        kernels[1] += memory.weight * np.exp(-np.sqrt(squared))
    return kernels


class Member(TMUR):
    """TMUR's experts and router. The router mixes logits, and the loss is the cross-entropy."""

    traceable = True

    gains: Tensor  # [views]

    def __init__(self, shape: DataShape, config: "TMURPlus1.Config", gains: Sequence[float]) -> None:
        width = config.width
        settings = TMUR.Config(
            epochs=config.epochs,
            batch_size=config.batch_size,
            lr=config.lr,
            weight_decay=config.weight_decay,
            dropout=config.dropout,
            width=width,
            expert_width=width,
            attention_width=32,
        )
        super().__init__(shape, settings)
        self.noise = config.noise
        self.register_buffer("gains", torch.tensor(gains))
        self.projections = nn.ModuleList(
            nn.Sequential(nn.Linear(dim, width), nn.ReLU(), nn.LayerNorm(width), nn.Dropout(config.dropout))
            for dim in shape.dims
        )
        for expert in self.experts:
            expert.activation = nn.Identity()

    def opinions(self, views: Views, noise: float = 0.0) -> tuple[Tensor, Tensor]:
        """Log-probabilities [experts + 1, rows, classes], fused ones last, and weights [rows, experts]."""
        inputs = [gain * x for gain, x in zip(self.gains, views, strict=True)]
        if noise:
            inputs = [x + noise * torch.randn_like(x) for x in inputs]
        logits, router_logits, _ = self.consult(inputs)
        weights = self.routing_weights(router_logits)
        return torch.cat([logits, fuse(logits, weights)[None]]).log_softmax(-1), weights

    def forward(self, views: Views) -> Prediction:
        log_probabilities, weights = self.opinions(views)
        return Prediction(log_probabilities[-1].exp(), routing_weights=weights)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        log_probabilities, weights = self.opinions(batch.views, self.noise)
        losses = -(batch.one_hot * log_probabilities).sum(-1).mean(-1)
        balance = self.config.beta * balance_loss(weights, self.config.rho)
        return {"fused": losses[-1], "experts": losses[:-1].mean(), "balance": balance}


def ballots(
    members: Sequence[Member], kernels: KernelExperts, views: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """What the pool weighs, [4, rows, classes], and the members' mean routing weights."""
    predictions = [member.predict(views) for member in members]
    floor = math.exp(LEAST_LOG_PROBABILITY)
    networks = np.mean([np.log(p.probabilities.clip(min=floor), dtype=np.float64) for p in predictions], 0)
    routing = np.mean([np.asarray(p.routing_weights) for p in predictions], 0)
    return np.concatenate([networks[None], KERNEL_SLOPE * kernels.scores(views)]), routing


def pool_weights(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The non-negative weights of `scores` [experts, rows, classes] with the least penalised log-loss."""
    from scipy.optimize import minimize

    one_hot = labels[:, None] == np.arange(scores.shape[-1])

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities, spread = log_softmax(np.tensordot(weights, scores, 1), 1), weights - weights.mean()
        pull = POOL_EVENNESS * spread + POOL_DECAY * weights
        slope = np.tensordot(scores, np.exp(log_probabilities) - one_hot, 2)
        return weights @ pull - log_probabilities[one_hot].sum(), slope + 2 * pull

    even = np.full(len(scores), 1 / len(scores))
    return minimize(objective, even, jac=True, bounds=[(0, None)] * len(scores)).x


@register(
    "tmur-plus-1",
    title="TMUR+ v1",
    group="ours",
    fidelity="paper",
    citation="This project's first variant of TMUR. It is not in the paper.",
)
class TMURPlus1(Method):
    version = 1

    @dataclass(frozen=True)
    class Config(TrainConfig):
        scaling: Literal["minmax", "standard", "none"] = "none"  # It scales each view itself.
        epochs: int = 60  # Of each network.
        lr: float = 3e-3
        folds: int = setting(5, at_least=2)
        width: int = setting(128, at_least=1)
        dropout: float = setting(0.2, at_least=0, below=1)
        noise: float = setting(0.1, at_least=0)

    search_space = {"lr": (3e-4, 1e-3, 3e-3, 1e-2), "dropout": (0.2, 0.5)}
    holds_training_rows = True

    encoders: list[Encoder]
    members: list[Member]
    kernels: KernelExperts
    weights: np.ndarray

    def fit(self, rows: TrainingRows) -> None:
        classes, dtype = self.shape.classes, rows.views[0].dtype
        if len(rows.labels) > SEARCH_ROWS:
            log.warning(
                "warning: the kernel experts of tmur-plus-1 see %d of %d training rows: tmur-plus uses all",
                SEARCH_ROWS,
                len(rows.labels),
            )
        self.encoders = [Encoder.fit(view) for view in rows.views]
        rows = dataclasses.replace(rows, views=self.encoded(rows.views)[0])
        worth = view_weights(rows, classes, self.config.folds)
        self.kernels = KernelExperts.fit(rows, classes, worth)
        self.members, scores, labels = [], [], []
        folds = stratified_folds(rows, self.config.folds)
        for number, (fitted, scored) in enumerate(folds):
            part = dataclasses.replace(rows.take(fitted), seed=(rows.seed + number) % 2**32, groups=None)
            self.members.append(self.trained_member(part, dtype))
            unseen = [view[scored] for view in rows.views]
            scores.append(ballots(self.members[-1:], KernelExperts.fit(part, classes, worth), unseen)[0])
            labels.append(rows.labels[scored])
        if folds:
            self.weights = pool_weights(np.concatenate(scores, 1), np.concatenate(labels))
        else:  # No row can be left out.
            self.members, self.weights = [self.trained_member(rows, dtype)], np.full(4, 1 / 4)

    def new_member(self) -> Member:
        gains = [SPARSE_LENGTH if each.sparse else math.sqrt(len(each.mean)) for each in self.encoders]
        return Member(self.shape, self.config, gains)

    def trained_member(self, rows: TrainingRows, dtype: np.dtype) -> Member:
        member = self.new_member()
        Trainer(member, dataclasses.replace(rows, views=tuple(x.astype(dtype) for x in rows.views))).run()
        return member

    def encoded(self, views: Sequence[np.ndarray]) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The encoded views, and the mean trust in each row."""
        codes, trust = zip(
            *(each.encode(x) for each, x in zip(self.encoders, views, strict=True)), strict=True
        )
        return codes, np.mean(trust, 0)

    def predict(self, views: Sequence[np.ndarray]) -> Prediction:
        codes, trust = self.encoded(views)
        scores, routing = ballots(self.members, self.kernels, codes)
        pooled = softmax(np.tensordot(self.weights, scores, 1), 1)
        return Prediction(
            trust[:, None] * pooled + (1 - trust[:, None]) / self.shape.classes,
            1 - trust * pooled.max(1),
            routing_weights=routing,
            decision=pooled.argmax(1),
        )

    def state(self) -> dict[str, np.ndarray]:
        kernels = self.kernels
        arrays = {"weights": self.weights, "duals": kernels.duals, "prior": kernels.prior}
        for view, parts in enumerate(zip(self.encoders, kernels.whiteners, kernels.memories, strict=True)):
            for part in parts:
                arrays |= {f"view{view}.{name}": array for name, array in part._asdict().items()}
        arrays |= weights_of(nn.ModuleList(self.members))
        return {name: np.array(array, order="C") for name, array in arrays.items()}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        def stored(fields: Sequence[str]) -> list[list[np.ndarray]]:
            return [[state[f"view{v}.{name}"] for name in fields] for v in range(len(self.shape.dims))]

        self.weights = state["weights"]
        self.encoders = [Encoder(*arrays) for arrays in stored(Encoder._fields)]
        whiteners = [Whitener(*arrays) for arrays in stored(Whitener._fields)]
        memories = [Memory(*arrays) for arrays in stored(Memory._fields)]
        self.kernels = KernelExperts(whiteners, memories, state["duals"], state["prior"])
        self.members = [self.new_member() for name in state if name.endswith(".gains")]
        load_weights(nn.ModuleList(self.members), state)

    def parameter_count(self) -> int:
        linear = sum(memory.slopes.size for memory in self.kernels.memories)
        return sum(member.parameter_count() for member in self.members) + linear + self.kernels.duals.size
