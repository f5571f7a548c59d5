"""MAMC: auto-encoders are aligned row by row, and class prototypes are kept apart by widened boundaries.

A reconstruction from the paper's abstract and public reviews: every formula and size here is ours.
"""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from benchmark import (
    Batch,
    DataShape,
    NeuralMethod,
    Prediction,
    Progress,
    TrainConfig,
    Views,
    register,
    setting,
)
from benchmark.evidential import view_pairs
from benchmark.layers import ViewHeads, mlp


def joined(codes: Tensor) -> Tensor:
    """[views, rows, width] -> [rows, views · width]"""
    return codes.transpose(0, 1).flatten(1)


def instance_loss(codes: Tensor, temperature: float) -> Tensor:
    """For each ordered pair of views, the cross-entropy of picking a row's own code in the other view."""
    first, second = view_pairs(normalize(codes, dim=-1))
    scores = (first / temperature) @ second.mT  # [pairs, rows, rows]; its transpose serves the reverse pair.
    own = (first * second).sum(-1) / temperature
    return ((scores.logsumexp(1) + scores.logsumexp(2)) / 2 - own).mean()


def radii(distance: Tensor, one_hot: Tensor) -> tuple[Tensor, Tensor]:
    """Crisp and expanded radii [classes], from each row's `distance` [rows, 1] to its own prototype."""
    crisp = (one_hot * distance).sum(0) / one_hot.sum(0).clamp(min=1)
    beyond = (distance - crisp).relu()
    membership = (-beyond.square() / (2 * crisp.square() + 1e-8)).exp()
    return crisp, crisp + (one_hot * membership * beyond).amax(0)


def prototype_loss(joint: Tensor, one_hot: Tensor, temperature: float) -> Tensor:
    """A row must be nearer to its own prototype than to the expanded boundary of any other class present."""
    unit, counts = normalize(joint), one_hot.sum(0)
    prototypes = one_hot.T @ unit / counts.clamp(min=1).unsqueeze(-1)  # [classes, views · width]
    # `squared` cancels for a row that is its own prototype, so the own distance is taken directly.
    own = ((unit - one_hot @ prototypes).square().sum(-1, keepdim=True) + 1e-8).sqrt()
    squared = unit.square().sum(-1, keepdim=True) + prototypes.square().sum(-1) - 2 * unit @ prototypes.T
    _, expanded = radii(own.detach(), one_hot)
    to_boundary = (squared.clamp(min=0) + 1e-8).sqrt() - expanded
    scores = -torch.where(one_hot > 0, own, to_boundary) / temperature
    return (scores.masked_fill(counts == 0, -math.inf).logsumexp(-1, keepdim=True) + own / temperature).mean()


@register(
    "mamc",
    title="MAMC",
    group="non-trusted",
    fidelity="reconstruction",
    citation="Lin, Wang, Lyu, Deng, Cai, Lin, Wang, Yang. Enhance Multi-View Classification Through "
    "Multi-Scale Alignment and Expanded Boundary. ICLR 2025.",
)
class MAMC(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        scaling: Literal["minmax", "standard", "none"] = "standard"
        weight_decay: float = 1e-5
        hidden: int = setting(512, at_least=1)
        code_width: int = setting(128, at_least=1)
        dropout: float = setting(0.2, at_least=0, below=1)
        alpha: float = setting(0.1, at_least=0)
        beta: float = setting(1.0, at_least=0)
        instance_temperature: float = setting(0.5, above=0)
        prototype_temperature: float = setting(0.2, above=0)

    search_space = {"lr": (3e-4, 1e-3), "alpha": (0.1, 1.0), "beta": (0.1, 1.0)}
    min_views = 2

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.encoders = ViewHeads(shape.dims, config.code_width, config.hidden, dropout=config.dropout)
        self.decoders = nn.ModuleList(mlp([config.code_width, config.hidden, dim]) for dim in shape.dims)
        self.classifier = nn.Linear(config.code_width * len(shape.dims), shape.classes)

    def forward(self, views: Views) -> Prediction:
        codes = joined(self.encoders(views))
        return Prediction(self.classifier(codes).softmax(-1), features=codes)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config = self.config
        codes = self.encoders(batch.views)  # [views, rows, width]
        joint = joined(codes)
        parts = zip(self.decoders, codes.unbind(0), batch.views, strict=True)
        errors = [(decode(code) - x).square().mean() for decode, code, x in parts]
        return {
            "classification": cross_entropy(self.classifier(joint), batch.one_hot),
            "reconstruction": torch.stack(errors).mean(),
            "instances": config.alpha * instance_loss(codes, config.instance_temperature),
            "prototypes": config.beta * prototype_loss(joint, batch.one_hot, config.prototype_temperature),
        }
