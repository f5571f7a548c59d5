"""RCML: evidence is averaged view by view, and conflict between confident views is penalised."""

import functools
from dataclasses import dataclass

import torch
from torch import Tensor

from benchmark import Batch, Prediction, Progress, Views, register, setting
from benchmark.evidential import conflict, dirichlet_loss, opinion
from benchmark.methods.tmc import TMC


def fuse(evidence: Tensor) -> Tensor:
    """Average each view into the running evidence in turn, so the last view has half of the weight."""
    return functools.reduce(lambda fused, view: (fused + view) / 2, evidence.unbind(0))


@register(
    "rcml",
    title="RCML",
    group="trusted",
    fidelity="official",
    citation="Xu, Si, Guan, Zhao, Wu, Gao. Reliable Conflictive Multi-View Learning. AAAI 2024.",
)
class RCML(TMC):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TMC.Config):
        gamma: float = setting(1.0, at_least=0)

    min_views = 2

    def forward(self, views: Views) -> Prediction:
        evidence = self.evidence(views)
        return Prediction.from_evidence(fuse(evidence), per_view=evidence)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        evidence = self.evidence(batch.views)
        branches = torch.cat([evidence, fuse(evidence)[None]])  # [views + 1, rows, classes]
        anneal = self.config.kl_weight * progress.ramp(self.config.anneal_epochs)
        return {
            "accuracy": dirichlet_loss(branches, batch.one_hot, anneal).mean(),
            "conflict": self.config.gamma * conflict(*opinion(evidence)).mean(),
        }
