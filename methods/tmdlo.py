"""TMDLO: the views' evidence is added, and their probabilities are pulled towards each other.

A reconstruction: the loss follows a third party's code, and the weight of the consistency term is ours.
"""

import math
from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import softplus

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
from benchmark.evidential import dirichlet_squared_error, opinion, view_pairs
from benchmark.layers import ViewHeads


def entropy_in_bits(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.log()).sum(-1) / math.log(2)


def inconsistency(probabilities: Tensor) -> Tensor:
    """Jensen-Shannon divergence summed over ordered pairs, over V − 1: [views, rows, classes] -> [rows]."""
    first, second = view_pairs(probabilities)
    mixtures = entropy_in_bits((first + second) / 2).sum(0)
    return 2 * mixtures / (len(probabilities) - 1) - entropy_in_bits(probabilities).sum(0)


@register(
    "tmdlo",
    title="TMDLO",
    group="trusted",
    fidelity="reconstruction",
    citation="Liu, Yue, Chen, Denoeux. Trusted Multi-View Deep Learning with Opinion Aggregation. "
    "AAAI 2022, 7585–7593.",
)
class TMDLO(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 500
        batch_size: int = 200
        lr: float = 3e-3
        weight_decay: float = 1e-5
        consistency_weight: float = setting(0.1, at_least=0)  # λ
        hidden: int = setting(0, at_least=0)
        depth: int = setting(1, at_least=1)

    search_space = {"hidden": (0, 256), "lr": (3e-3, 1e-2), "consistency_weight": (0.1, 1.0, 0.01)}
    min_views = 2

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.heads = ViewHeads(shape.dims, shape.classes, config.hidden, config.depth)

    def evidence(self, views: Views) -> Tensor:
        """[views, rows, classes]"""
        return softplus(self.heads(views))

    def forward(self, views: Views) -> Prediction:
        evidence = self.evidence(views)
        return Prediction.from_evidence(evidence.sum(0), per_view=evidence)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        evidence = self.evidence(batch.views)
        probabilities, _ = opinion(evidence)
        return {
            "fit": dirichlet_squared_error(evidence.sum(0) + 1, batch.one_hot).mean(),
            "consistency": self.config.consistency_weight * inconsistency(probabilities).mean(),
        }
