"""RTMC: class plausibilities split the uncertainty into ignorance and confusion."""

import itertools
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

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
from benchmark.evidential import dirichlet_kl, dirichlet_squared_error
from benchmark.layers import PerView


def network(inputs: int, classes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise((inputs, 256, 128, 128)):
        layers += [nn.Linear(before, after), nn.BatchNorm1d(after), nn.LeakyReLU()]
    return nn.Sequential(*layers, nn.Linear(128, classes))


class Opinion:
    """O(q) of scores q [..., classes]. Products are taken as sums of logarithms: beliefs can be 1e-20."""

    def __init__(self, scores: Tensor) -> None:
        self.log_odds = 2 * scores - 1
        self.plausibility = self.log_odds.sigmoid()  # ρ
        log_ignorance = -softplus(self.log_odds).sum(-1, keepdim=True)
        self.log_belief = log_ignorance + self.log_odds
        self.belief = self.log_belief.exp()
        self.ignorance = log_ignorance.exp()  # [..., 1], as are the next two
        self.uncertainty = 1 - self.belief.sum(-1, keepdim=True)
        self.confusion = self.uncertainty - self.ignorance


def fuse(scores: list[Tensor]) -> Opinion:
    """Take in the views one at a time. Each step squashes the earlier ones again, so the last dominates."""
    fused, *others = map(Opinion, scores)
    for view in others:
        most = torch.maximum(fused.plausibility, view.plausibility)
        fused = Opinion(
            most - (most - fused.plausibility) * view.ignorance - (most - view.plausibility) * fused.ignorance
        )
    return fused


@register(
    "rtmc",
    title="RTMC",
    group="trusted",
    fidelity="official",
    citation="Zhou et al. Refining Confusion and Ignorance in Trusted Multi-View Classification. "
    "WWW 2025, doi:10.1145/3701716.3715534.",
)
class RTMC(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 100
        batch_size: int = setting(64, at_least=2)
        weight_decay: float = 1e-5
        decay_epochs: int = setting(20, at_least=1)  # The rate falls tenfold after this many.
        warmup_epochs: int = setting(5, at_least=0)
        regulariser_weight: float = setting(0.2, at_least=0)  # λ
        kl_weight: float = setting(0.05, at_least=0)
        view_order: Literal["given", "rising"] = "given"  # "rising" fuses the widest view last.

    search_space = {
        "decay_epochs": (20, 100),
        "view_order": ("rising", "given"),
        "epochs": (100, 300),
        "lr": (3e-3, 3e-4, 1e-3),
    }

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.heads = PerView(network(dim, shape.classes) for dim in shape.dims)
        self.order = list(range(len(shape.dims)))
        if config.view_order == "rising":
            self.order.sort(key=lambda view: shape.dims[view])

    def consult(self, views: Views) -> tuple[Tensor, Opinion]:
        """The views' scores [views, rows, classes], and the fused opinion."""
        scores = self.heads(views).sigmoid()
        each = scores.unbind(0)
        return scores, fuse([each[view] for view in self.order])

    def forward(self, views: Views) -> Prediction:
        scores, fused = self.consult(views)
        per_view, squashed = Opinion(scores), Opinion(fused.plausibility)
        return Prediction(
            fused.log_odds.softmax(-1),  # b / Σ b
            fused.uncertainty.squeeze(-1),
            per_view.log_odds.softmax(-1),
            per_view.uncertainty.squeeze(-1),
            decision=fused.log_odds.argmax(-1),
            uncertainty_score=-fused.log_belief.logsumexp(-1),
            diagnostics={
                "ignorance": squashed.ignorance.squeeze(-1),
                "confusion": squashed.confusion.squeeze(-1),
            },
        )

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config, one_hot = self.config, batch.one_hot
        scores, fused = self.consult(batch.views)
        branches = Opinion(torch.cat([scores, fused.plausibility[None]]))  # [views + 1, rows, classes]
        alpha = 1 + self.shape.classes * branches.belief / (branches.uncertainty + 1e-6)
        warmup = (softplus(branches.log_odds) - one_hot * branches.log_odds).mean(-1)
        true_plausibility = (branches.plausibility * one_hot).sum(-1, keepdim=True)
        plausibility = (true_plausibility - (1 - branches.ignorance).detach()).square()
        anneal = (progress.epoch - 1) / progress.epochs
        return {
            "warmup": (progress.epoch <= config.warmup_epochs) * warmup.sum(0).mean(),
            "fit": dirichlet_squared_error(alpha, one_hot).sum(0).mean(),
            "plausibility": config.regulariser_weight * plausibility.sum(0).mean(),
            "kl": config.kl_weight * anneal * dirichlet_kl(alpha, one_hot).sum(0).mean(),
            "confusion": -config.regulariser_weight * softplus(-branches.confusion[-1]).mean(),
        }

    def stages(self) -> list[Stage]:
        config = self.config

        def steps(epoch: int) -> float:
            return 0.1 ** ((epoch - 1) // config.decay_epochs)

        optimiser = Adam(config.lr, config.weight_decay, decoupled=True)
        return [Stage(config.epochs, optimiser, lr_factor=steps, min_batch=config.batch_size)]
