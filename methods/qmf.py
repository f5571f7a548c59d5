"""QMF: a view's weight is its negated energy, and is trained to fall on rows where that view has done badly.

The fusion and the loss are those of the official code for text and images. That code fine-tunes pretrained
networks, so the network and its training are ours: Mean-MLP's.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from benchmark import Batch, DataShape, NeuralMethod, Prediction, Progress, Views, register, setting
from benchmark.layers import ViewHeads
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


@register(
    "qmf",
    title="QMF",
    group="non-trusted",
    fidelity="official",
    citation="Zhang, Wu, Zhang, Hu, Fu, Zhou, Peng. Provable Dynamic Fusion for Low-Quality Multimodal Data. "
    "ICML 2023.",
)
class QMF(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(MLP.Config):
        ranking_weight: float = setting(1.0, at_least=0)  # λ

        def caveat(self) -> str:
            return "our network and training"

    training_only = ("history",)

    history: Tensor  # [views, training rows]: the sum of each row's losses so far

    def __init__(self, shape: DataShape, config: Config) -> None:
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
