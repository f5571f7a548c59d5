"""QMF: a view's weight is its negated energy, and is trained to fall on rows where that view has done badly.

The fusion and the loss are those of the official code for text and images. That code fine-tunes pretrained
networks, so the network and its rate are ours: Mean-MLP's.

Nothing keeps a weight positive, and in a long training some turn negative and reverse their view's vote. So,
as in the official code, held-out rows say when to stop.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from benchmark import (
    Batch,
    BenchError,
    DataShape,
    Method,
    NeuralMethod,
    Prediction,
    Progress,
    Trainer,
    TrainingRows,
    Views,
    register,
    setting,
)
from benchmark.layers import ViewHeads
from benchmark.methods._weights import load_weights, weights_of
from benchmark.methods.mlp import MLP


def fuse(logits: Tensor) -> tuple[Tensor, Tensor]:
    """[views, rows, classes] -> fused logits [rows, classes], and weights [views, rows] of either sign."""
    weights = 0.1 * logits.logsumexp(-1)
    return (weights.detach().unsqueeze(-1) * logits).sum(0), weights


def ranking_loss(weights: Tensor, history: Tensor, rows: Tensor) -> Tensor:
    """R [views]. Of two consecutive rows, the one with the larger past loss must not weigh much more."""
    span = history.amax(1, keepdim=True) - history.amin(1, keepdim=True)
    past = history.index_select(1, rows)
    gap = (past - past.roll(-1, 1)) / torch.where(span > 0, span, 1)  # δ
    return (gap.sign() * (weights - weights.roll(-1, 1)) - gap.abs()).relu().mean(1)


class Network(NeuralMethod):
    traceable = True
    training_only = ("history",)

    history: Tensor  # [views, training rows]: the sum of each row's losses so far

    def __init__(self, shape: DataShape, config: "QMF.Config") -> None:
        super().__init__(shape, config)
        self.heads = ViewHeads(shape.dims, shape.classes, config.hidden, config.depth, config.dropout)
        self.register_buffer("history", torch.zeros(len(shape.dims), shape.rows))

    def forward(self, views: Views) -> Prediction:
        logits = self.heads(views)
        fused, weights = fuse(logits)
        return Prediction(
            fused.softmax(-1), view_probabilities=logits.softmax(-1), diagnostics={"view_weights": weights.T}
        )

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        logits = self.heads(batch.views)
        fused, weights = fuse(logits)
        view_losses = -(batch.one_hot * logits.log_softmax(-1)).sum(-1)  # [views, rows]
        self.history.index_add_(1, batch.rows, view_losses.detach())
        return {
            "views": view_losses.sum(0).mean(),
            "fused": cross_entropy(fused, batch.one_hot),
            "ranking": self.config.ranking_weight * ranking_loss(weights, self.history, batch.rows).sum(),
        }


@register(
    "qmf",
    title="QMF",
    group="non-trusted",
    fidelity="official",
    citation="Zhang, Wu, Zhang, Hu, Fu, Zhou, Peng. Provable Dynamic Fusion for Low-Quality Multimodal Data. "
    "ICML 2023.",
)
class QMF(Method):
    version = 2

    @dataclass(frozen=True)
    class Config(MLP.Config):
        ranking_weight: float = setting(1.0, at_least=0)  # λ
        held_out_fraction: float = setting(1 / 8, at_least=0, below=1)  # 0 trains for all the epochs.
        patience: int = setting(10, at_least=1)

        def caveat(self) -> str:
            return "not the original network and training"

    search_space = {
        "dropout": (0.2, 0.5),
        "scaling": ("standard", "minmax"),
        "epochs": (200, 500),
        "lr": (1e-3, 3e-3),
    }

    network: Network

    def fit(self, rows: TrainingRows) -> Iterator[None]:
        self.network = Network(self.shape, dataclasses.replace(self.config, epochs=self.best_epoch(rows)))
        for _ in Trainer(self.network, rows).epochs():
            yield

    def best_epoch(self, rows: TrainingRows) -> int:
        """The epoch at which a first training has the least log-loss on rows that it leaves out."""
        config = self.config
        try:
            kept, held_out = rows.hold_out(config.held_out_fraction)
        except BenchError:  # The fraction is 0, or no class can spare a row.
            return config.epochs
        network = Network(dataclasses.replace(self.shape, rows=len(kept.labels)), config)
        best, least = 1, math.inf
        for epoch in Trainer(network, kept).epochs():
            probabilities = network.predict(held_out.views).probabilities
            loss = -np.log(probabilities[np.arange(len(probabilities)), held_out.labels] + 1e-12).mean()
            if loss < least:
                best, least = epoch, loss
            elif epoch - best >= config.patience:
                break
        return best

    def predict(self, views: Sequence[np.ndarray]) -> Prediction:
        return self.network.predict(views)

    def state(self) -> dict[str, np.ndarray]:
        return weights_of(self.network)

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.network = Network(self.shape, self.config)
        load_weights(self.network, state)

    def parameter_count(self) -> int:
        return self.network.parameter_count()
