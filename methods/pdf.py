"""PDF: a view weighs more where it predicts a high probability for the true class, and the others do not.

The official code fine-tunes pretrained networks on two views. The network and its training are ours,
Mean-MLP's, and so are the formulas for more views.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid

from benchmark import Batch, DataShape, NeuralMethod, Prediction, Progress, Views, register
from benchmark.layers import PerView, mlp
from benchmark.methods.mlp import MLP


def of_others(x: Tensor) -> Tensor:
    """For each view, the sum of `x` [views, rows] over the other views."""
    return (1 - torch.eye(len(x), dtype=x.dtype, device=x.device)) @ x


def co_belief(log_confidence: Tensor) -> Tensor:
    """b = c + o [views, rows], where o is the other views' share of Σ ln c."""
    total = log_confidence.sum(0) - 1e-8  # The official code adds it, which can cancel the negative sum.
    return log_confidence.exp() + of_others(log_confidence) / total


def calibration(probabilities: Tensor) -> Tensor:
    """r [views, rows]: below 1 for a view whose probabilities are flatter than the others' on average."""
    views, _, classes = probabilities.shape
    spread = (probabilities - 1 / classes).abs().mean(-1)  # d
    others = of_others(spread) / max(views - 1, 1)
    return torch.where(spread < others, spread / others, 1)


def fuse(logits: Tensor, weights: Tensor) -> Tensor:
    """[views, rows, classes] and [views, rows] -> [rows, classes]"""
    return (weights.detach().unsqueeze(-1) * logits).sum(0)


@register(
    "pdf",
    title="PDF",
    group="non-trusted",
    fidelity="paper",
    citation="Cao, Xia, Ding, Zhang, Hu. Predictive Dynamic Fusion. ICML 2024.",
)
class PDF(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(MLP.Config):
        def caveat(self) -> str:
            return "not the original network and training"

    search_space = {
        "dropout": (0.2, 0.5),
        "scaling": ("standard", "minmax"),
        "epochs": (200, 500),
        "lr": (1e-3, 3e-3),
    }

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        width = config.hidden
        networks = [mlp([dim, *[width] * config.depth, shape.classes], config.dropout) for dim in shape.dims]
        self.encoders = PerView(network[:-1] for network in networks)
        self.heads = PerView(network[-1] for network in networks)
        self.confidences = PerView(
            nn.Sequential(nn.Linear(width, 2 * width), nn.Linear(2 * width, width), nn.Linear(width, 1))
            for _ in shape.dims
        )

    def consult(self, views: Views) -> tuple[Tensor, Tensor]:
        """Logits [views, rows, classes], and ln c [views, rows], where c predicts the true class's share."""
        codes = self.encoders(views)
        return self.heads(codes), logsigmoid(self.confidences(codes.detach())).squeeze(-1)

    def forward(self, views: Views) -> Prediction:
        logits, log_confidence = self.consult(views)
        probabilities = logits.softmax(-1)
        weights = (calibration(probabilities) * co_belief(log_confidence)).softmax(0)
        return Prediction(
            fuse(logits, weights).softmax(-1), view_probabilities=probabilities, routing_weights=weights.T
        )

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        logits, log_confidence = self.consult(batch.views)
        log_true = (batch.one_hot * logits.log_softmax(-1)).sum(-1)  # [views, rows]
        return {
            "fused": cross_entropy(fuse(logits, co_belief(log_confidence).softmax(0)), batch.one_hot),
            "views": -log_true.sum(0).mean(),
            "confidence": (log_confidence.exp() - log_true.detach().exp()).abs().sum(0).mean(),
        }
