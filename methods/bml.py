"""BML: views are swapped between training rows, and a gate learns to discount a view that does not belong.

The official code mismatches all the training rows once in each epoch. Here each batch is mismatched within
itself, which is the same whenever one batch holds them all.
"""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid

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
from benchmark.layers import PerView, mlp

FLOOR = 1e-8  # Under each logarithm.
FINAL_LR = 1e-8


def encoder(inputs: int, hidden: int, outputs: int, dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise((inputs, hidden, hidden, hidden)):
        layers += [nn.Linear(before, after), nn.BatchNorm1d(after), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(hidden, outputs))


def ambiguity(logits: Tensor) -> Tensor:
    """Q = −ln(1 − entropy / ln K): [views, rows, classes] -> [views, rows]."""
    log_p = logits.log_softmax(-1)
    entropy = -(log_p.exp() * log_p).sum(-1)
    return -(1 - entropy / math.log(logits.shape[-1])).clamp(min=FLOOR).log()


def disagreement(logits: Tensor) -> Tensor:
    """J, a view's mean symmetric KL divergence from the others: [views, rows, classes] -> [views, rows]."""
    q = logits.softmax(-1).clamp(min=FLOOR)
    log_q = q.log()
    return ((q[:, None] - q) * (log_q[:, None] - log_q)).sum((1, 3)) / (len(logits) - 1)


def draw_donors(views: int, rows: int, fraction: float, device: torch.device) -> Tensor:
    """The row that each row takes each view from: int64 [views, rows].

    Half of the views are marked in a `fraction` of the rows, and each view is shuffled among its marked rows.
    """
    chosen = torch.randperm(rows, device=device) < math.floor(Fraction(str(fraction)) * rows)
    marked = chosen & (torch.rand(views, rows, device=device).argsort(dim=0, stable=True) < views // 2)
    # Both lists start with the marked rows and end with the rest in row order, so no shape depends on a draw.
    takers = torch.where(marked, 0, 1).argsort(stable=True)
    givers = torch.where(marked, torch.rand(views, rows, device=device), 1).argsort(stable=True)
    return torch.zeros_like(takers).scatter(1, takers, givers)


@register(
    "bml",
    title="BML",
    group="non-trusted",
    fidelity="official",
    citation="He, Xue, Li, Hao, Peng, Hu. Bootstrapping Multi-view Learning for Test-time Noisy "
    "Correspondence. CVPR 2026.",
)
class BML(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        batch_size: int = setting(2048, at_least=2)
        lr: float = 2e-3
        hidden: int = setting(1024, at_least=1)
        code_width: int = setting(128, at_least=1)
        gate_width: int = setting(256, at_least=1)
        dropout: float = setting(0.5, at_least=0, below=1)
        mismatch_fraction: float = setting(0.5, at_least=0, at_most=1)  # ρ
        gate_weight: float = setting(1.0, at_least=0)  # λ

    search_space = {"lr": (5e-4, 1e-3, 2e-3, 5e-3), "dropout": (0.2, 0.5)}
    min_views = 2

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        width = config.code_width
        self.encoders = PerView(encoder(dim, config.hidden, width, config.dropout) for dim in shape.dims)
        self.classifiers = PerView(nn.Linear(width, shape.classes) for _ in shape.dims)
        self.gates = PerView(mlp([width + 2, config.gate_width, 1]) for _ in shape.dims)

    def consult(self, views: Views) -> tuple[Tensor, Tensor, Tensor]:
        """Logits: fused [rows, classes], the views' [views, rows, classes], and the gates' [views, rows]."""
        codes = self.encoders(views)
        logits = self.classifiers(codes)
        signs = torch.stack([ambiguity(logits), disagreement(logits)], -1)
        gates = self.gates(torch.cat([codes, signs], -1))  # [views, rows, 1]
        return (gates.sigmoid() * logits).sum(0), logits, gates.squeeze(-1)

    def forward(self, views: Views) -> Prediction:
        fused, logits, gates = self.consult(views)
        return Prediction(
            fused.softmax(-1),
            view_probabilities=logits.softmax(-1),
            routing_weights=logsigmoid(gates).T.softmax(-1),  # w / Σ w, even where every w rounds to 0
            decision=fused.argmax(-1),
            diagnostics={"view_weights": gates.sigmoid().T},
        )

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config, labels = self.config, batch.labels
        donors = draw_donors(len(batch.views), len(labels), config.mismatch_fraction, labels.device)
        fused, _, gates = self.consult([x[rows] for x, rows in zip(batch.views, donors, strict=True)])
        belongs = labels[donors] == labels  # t
        return {
            "classification": cross_entropy(fused, batch.one_hot),
            "gates": -config.gate_weight * logsigmoid(torch.where(belongs, gates, -gates)).mean(),
        }

    def stages(self) -> list[Stage]:
        config = self.config

        def cosine(epoch: int) -> float:
            share = (1 + math.cos(math.pi * (epoch - 1) / config.epochs)) / 2
            return share + (1 - share) * FINAL_LR / config.lr

        return [Stage(config.epochs, Adam(config.lr, config.weight_decay), lr_factor=cosine, min_batch=2)]
