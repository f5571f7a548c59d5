"""FUML: views give fuzzy memberships, and count for less when they are uncertain or in conflict."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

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
from benchmark.layers import PerView, mlp


def membership(logits: Tensor) -> Tensor:
    """max(0, z / ‖z‖₃), with the norm floored at 1e-12. The last axis is the classes throughout."""
    norm = logits.abs().pow(3).sum(-1, keepdim=True).clamp(min=1e-36).pow(1 / 3)
    return (logits / norm).relu().clamp(max=1)


def credibility(memberships: Tensor) -> Tensor:
    """The rule at test time: a class's rival is the strongest other class."""
    best, second = memberships.topk(2).values.chunk(2, -1)
    return (memberships + 1 - torch.where(memberships == best, second, best)) / 2


def training_credibility(memberships: Tensor, one_hot: Tensor) -> Tensor:
    """The rule in training: the true class is the rival of every other class."""
    true = (memberships * one_hot).sum(-1, keepdim=True)
    best_wrong = (memberships * (1 - one_hot)).amax(-1, keepdim=True)
    return (memberships + 1 - (one_hot * best_wrong + (1 - one_hot) * true)) / 2


def uncertainty(credibilities: Tensor) -> Tensor:
    """The mean binary entropy of the credibilities, in bits."""
    doubts = 1 - credibilities
    entropy = -(credibilities * (credibilities + 1e-11).log() + doubts * (doubts + 1e-11).log())
    return entropy.mean(-1) / math.log(2)


def conflict(memberships: Tensor) -> Tensor:
    """Each view's cosine distance to all views, itself included, over V − 1: [views, rows]."""
    views = len(memberships)
    unit = normalize(memberships, dim=-1, eps=1e-8)
    return (views - (unit * unit.sum(0)).sum(-1)) / (views - 1)


def fuse(memberships: Tensor, view_uncertainty: Tensor) -> Tensor:
    """[views, rows, classes] and [views, rows] -> [rows, classes]"""
    weights = ((1 - view_uncertainty) * (1 - conflict(memberships))).softmax(0)
    return (weights.unsqueeze(-1) * memberships).sum(0).clamp(max=1)  # Rounding can pass 1.


def credibility_loss(credibilities: Tensor, one_hot: Tensor) -> Tensor:
    """Binary cross-entropy, summed over the classes."""
    agreement = one_hot * credibilities + (1 - one_hot) * (1 - credibilities)
    return -agreement.clamp(min=1e-7).log().sum(-1)


def probabilities(memberships: Tensor) -> Tensor:
    """FUML defines none: ours are the memberships' shares, or uniform where all are 0."""
    total = memberships.sum(-1, keepdim=True)
    return torch.where(total > 0, memberships / total, 1 / memberships.shape[-1])


@register(
    "fuml",
    title="FUML",
    group="trusted",
    fidelity="official",
    citation="Duan, Sun, Peng, Duan, Peng, Hu. Deep Fuzzy Multi-view Learning for Reliable Classification. "
    "ICML 2025.",
)
class FUML(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 500
        batch_size: int = 100
        weight_decay: float = 1e-5
        layers: int = setting(3, at_least=1)  # D, the number of affine maps
        hidden: int = setting(0, at_least=0)  # 0: as wide as the view. A width gives at least two layers.
        dropout: float = setting(0.1, at_least=0, below=1)

    per_dataset = {
        "nus": {"lr": 2e-4, "batch_size": 400},
        "leaves": {"layers": 2},
        **{name: {"layers": 1} for name in ("msrcv1", "webkb", "bbc", "caltech", "animal")},
    }
    search_space = {"hidden": (0, 256), "lr": (3e-4, 1e-3, 3e-3, 1e-2)}
    min_views = 2

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        depth = max(config.layers - 1, 1 if config.hidden else 0)
        self.heads = PerView(
            mlp([dim, *[config.hidden or dim] * depth, shape.classes], config.dropout) for dim in shape.dims
        )

    def forward(self, views: Views) -> Prediction:
        memberships = membership(self.heads(views))  # [views, rows, classes]
        view_uncertainty = uncertainty(credibility(memberships))
        fused = fuse(memberships, view_uncertainty)
        return Prediction(
            probabilities(fused),
            uncertainty(credibility(fused)).clamp(0, 1),
            probabilities(memberships),
            view_uncertainty.clamp(0, 1),
            decision=fused.argmax(-1),
        )

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        memberships = membership(self.heads(batch.views))
        credibilities = training_credibility(memberships, batch.one_hot)
        fused = fuse(memberships, uncertainty(credibilities))
        return {
            "views": credibility_loss(credibilities, batch.one_hot).sum(0).mean(),
            "fused": credibility_loss(training_credibility(fused, batch.one_hot), batch.one_hot).mean(),
        }
