"""A reference: one MLP on the concatenated views."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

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
from benchmark.layers import mlp
from benchmark.methods._features import features_entering


@register(
    "mlp",
    title="MLP",
    group="reference",
    fidelity="paper",
    citation="A multilayer perceptron on the concatenated views.",
)
class MLP(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        scaling: Literal["minmax", "standard", "none"] = "standard"
        weight_decay: float = 1e-5
        hidden: int = setting(256, at_least=1)
        depth: int = setting(1, at_least=1)
        dropout: float = setting(0.2, at_least=0, below=1)

    search_space = {
        "lr": (3e-4, 1e-3, 3e-3),
        "hidden": (64, 256, 512),
        "dropout": (0.2, 0.5),
        "scaling": ("standard", "minmax"),
    }

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.network = mlp([sum(shape.dims), *[config.hidden] * config.depth, shape.classes], config.dropout)

    def logits(self, views: Views) -> Tensor:
        return self.network(torch.cat(list(views), -1))

    def forward(self, views: Views) -> Prediction:
        *_, last = self.network.modules()
        with features_entering(last) as features:
            logits = self.logits(views)
        return Prediction(logits.softmax(-1), **features)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        return {"cross_entropy": cross_entropy(self.logits(batch.views), batch.one_hot)}
