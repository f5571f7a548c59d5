"""TMUR: experts give evidence, and one router that sees every view decides how much each counts.

Equation numbers are the paper's. It gives no layer sizes: those, rho and the scaling are our choices.
"""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from benchmark import (
    Adam,
    Batch,
    DataShape,
    NeuralMethod,
    Prediction,
    Progress,
    Stage,
    TrainConfig,
    Views,
    register,
    setting,
)
from benchmark.evidential import dirichlet_fit
from benchmark.layers import mlp

TABLE_6 = {  # beta, gamma
    "handwritten": (0.1, 0.0),
    "scene": (0.0, 0.2),
    "landuse": (0.05, 0.0001),
    "nus": (0.05, 0.05),
    "caltech-6v": (0.05, 0.05),
    "pie": (0.02, 0.02),
    "webkb": (0.05, 0.01),
    "caltech": (0.05, 0.1),
    "uci": (0.05, 0.1),
    "cub": (0.05, 0.05),
    "animal": (0.01, 0.02),
    "msrcv1": (0.05, 0.01),
    "bbc": (0.0, 0.05),
    "leaves": (0.01, 0.002),
}


class Expert(nn.Module):
    def __init__(self, inputs: int, width: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout))
        self.head = nn.Linear(width, classes)
        self.activation: nn.Module = nn.Softplus()

    def forward(self, aligned: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden feature z (7, 8) and the evidence (11)."""
        hidden = self.body(aligned)
        return hidden, self.activation(self.head(hidden))


class CrossViewAttention(nn.Module):
    """Equation 9, with one head: [rows, views, inputs] -> [rows, views, width]."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, 3 * width)

    def forward(self, aligned: Tensor) -> Tensor:
        query, key, value = self.project(aligned).chunk(3, -1)
        scores = query @ key.mT / math.sqrt(key.shape[-1])
        return scores.softmax(-1) @ value


def fuse(evidence: Tensor, weights: Tensor) -> Tensor:
    """Equation 14, for `evidence` [experts, rows, classes] and `weights` [rows, experts]."""
    return (weights.T.unsqueeze(-1) * evidence).sum(0)


def balance_loss(weights: Tensor, rho: float) -> Tensor:
    """Equations 20 to 22."""
    return (weights.mean(0).square().sum() - rho / weights.shape[-1]).clamp(min=0)


def diversity_loss(hidden: Tensor) -> Tensor:
    """Equation 23, for `hidden` [rows, views, width]. It is 0 with one view."""
    views = hidden.shape[1]
    products = hidden @ hidden.mT  # [rows, views, views]
    squared_norms = products.diagonal(dim1=1, dim2=2).clamp(min=1e-12)
    squared_cosines = products.square() / squared_norms[:, :, None] / squared_norms[:, None]
    return squared_cosines.mean(0).triu(1).sum() / max(1, math.comb(views, 2))


@register(
    "tmur",
    title="TMUR",
    group="ours",
    fidelity="paper",
    citation="Are Independently Estimated View Uncertainties Comparable? Unified Routing for Trusted "
    "Multi-View Classification. arXiv:2604.09288, 2026.",
)
class TMUR(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 300
        expert_weight: float = setting(0.3, at_least=0)  # λ
        beta: float = setting(0.05, at_least=0)
        gamma: float = setting(0.05, at_least=0)
        rho: float = setting(1.5, above=1)
        tau: float = setting(1.0, above=0)
        width: int = setting(256, at_least=1)
        expert_width: int = setting(256, at_least=1)
        attention_width: int = setting(64, at_least=1)
        router_width: int = setting(64, at_least=1)
        dropout: float = setting(0.2, at_least=0, below=1)
        attention: bool = True
        collaborative: bool = True
        routing: Literal["learned", "uniform"] = "learned"

    per_dataset = {name: {"beta": beta, "gamma": gamma} for name, (beta, gamma) in TABLE_6.items()}
    search_space = {
        "lr": (3e-4, 1e-3, 3e-3),
        "tau": (0.3, 1.0, 3.0, 10.0),
        "width": (64, 128, 256),
        "dropout": (0.2, 0.5),
    }

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        views, width = len(shape.dims), config.width
        self.projections = nn.ModuleList(
            nn.Sequential(nn.Linear(dim, width), nn.LayerNorm(width)) for dim in shape.dims
        )
        inputs = [width] * views
        if config.collaborative:
            inputs.append(width * views)
        self.experts = nn.ModuleList(
            Expert(size, config.expert_width, shape.classes, config.dropout) for size in inputs
        )
        if config.routing == "learned":
            context = config.attention_width if config.attention else width
            self.router = nn.Sequential(
                CrossViewAttention(width, context) if config.attention else nn.Identity(),
                nn.Flatten(),  # (10)
                mlp([views * context, config.router_width, len(inputs)]),
            )

    def consult(self, views: Views) -> tuple[Tensor, Tensor, Tensor]:
        """Evidence [experts, rows, classes], router logits [rows, experts], and the private experts'
        hidden features [rows, views, width]."""
        inputs = [projection(x) for projection, x in zip(self.projections, views, strict=True)]  # (5)
        aligned = torch.stack(inputs, 1)  # [rows, views, width]
        if self.config.collaborative:
            inputs.append(aligned.flatten(1))  # (6)
        hidden, evidence = zip(*(f(x) for f, x in zip(self.experts, inputs, strict=True)), strict=True)
        learned = self.config.routing == "learned"
        logits = self.router(aligned) if learned else hidden[0].new_zeros(len(hidden[0]), len(inputs))
        return torch.stack(evidence), logits, torch.stack(hidden[: len(views)], 1)

    def routing_weights(self, logits: Tensor) -> Tensor:
        return (logits / self.config.tau).softmax(-1)  # (13)

    def forward(self, views: Views) -> Prediction:
        evidence, logits, hidden = self.consult(views)
        weights = self.routing_weights(logits)
        return Prediction.from_evidence(
            fuse(evidence, weights),
            per_view=evidence[: len(views)],
            routing_weights=weights,
            features=hidden.flatten(1),  # It fuses evidence, so these are the views' features side by side.
        )

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config = self.config
        evidence, logits, hidden = self.consult(batch.views)
        weights = self.routing_weights(logits)
        terms = {  # (24)
            "fused": dirichlet_fit(fuse(evidence, weights) + 1, batch.one_hot).mean(),  # (18)
            "experts": config.expert_weight * dirichlet_fit(evidence + 1, batch.one_hot).mean(),  # (19)
            "balance": config.beta * balance_loss(weights, config.rho),
        }
        if config.gamma:
            terms["diversity"] = config.gamma * diversity_loss(hidden)
        return terms

    def stages(self) -> list[Stage]:
        epochs = self.config.epochs

        def cosine(epoch: int) -> float:
            return (1 + math.cos(math.pi * (epoch - 1) / epochs)) / 2

        return [Stage(epochs, Adam(self.config.lr, self.config.weight_decay), lr_factor=cosine)]
