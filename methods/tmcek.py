"""TMCEK: an opinion's prior weight grows with the spread of its evidence, and steers the fusion.

The expert knowledge of the title belongs to the paper's EEG model. Feature vectors use none of it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from benchmark import Batch, Prediction, Progress, Views, register, setting
from benchmark.evidential import conflict, dirichlet_fit, dirichlet_kl, view_pairs
from benchmark.methods.tmc import TMC


def prior_weight(evidence: Tensor) -> Tensor:
    """d = (1 + Gini)/2, in [½, 1]: [..., classes] -> [..., 1]."""
    shares = evidence / (evidence.sum(-1, keepdim=True) + 1e-8)
    return 1 - shares.square().sum(-1, keepdim=True) / 2


def opinion(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """Probabilities α/S [..., classes] and uncertainty Kd/S [...], with α = evidence + d."""
    prior = prior_weight(evidence)
    prior_mass = evidence.shape[-1] * prior
    strength = evidence.sum(-1, keepdim=True) + prior_mass
    return (evidence + prior) / strength, (prior_mass / strength).squeeze(-1)


def fuse(evidence: Tensor) -> Tensor:
    """Fold the views in order. Each side of a step is weighted by the other side's prior weight."""
    fused, *others = evidence.unbind(0)
    for view in others:
        fused_prior, view_prior = prior_weight(fused), prior_weight(view)
        fused = (view_prior * fused + fused_prior * view) / (view_prior + fused_prior)
    return fused


@register(
    "tmcek",
    title="TMCEK",
    group="trusted",
    fidelity="official",
    citation="Liang, Wang, Qian, Guo, Du, Jiang, Luo, Li. Trusted Multi-View Classification with Expert "
    "Knowledge Constraints. ICML 2025.",
)
class TMCEK(TMC):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TMC.Config):
        gamma: float = setting(1.0, at_least=0)

    min_views = 2

    def forward(self, views: Views) -> Prediction:
        evidence = self.evidence(views)
        fused = fuse(evidence)
        return Prediction(*opinion(fused), *opinion(evidence), decision=fused.argmax(-1))

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        evidence = self.evidence(batch.views)
        branches = torch.cat([evidence, fuse(evidence)[None]])  # [views + 1, rows, classes]
        alpha = branches + prior_weight(branches)
        anneal = self.config.kl_weight * progress.ramp(self.config.anneal_epochs)
        # As in the official code, the similarity has no gradient: it only shifts the reported loss.
        similarity = cosine_similarity(*view_pairs(evidence.detach()), dim=-1)
        return {
            "accuracy": (
                dirichlet_fit(alpha, batch.one_hot) + anneal * dirichlet_kl(alpha, batch.one_hot)
            ).mean(),
            "conflict": 0.4 * self.config.gamma * conflict(*opinion(evidence)).mean(),
            "similarity": -0.6 * self.config.gamma * similarity.mean(),
        }
