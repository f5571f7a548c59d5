"""RCMCL: evidence splits into what all views share and what each adds, and contrasts align the views."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from benchmark import Batch, Prediction, Progress, Views, register, setting
from benchmark.evidential import dirichlet_fit, dirichlet_loss, opinion, trigamma, view_pairs
from benchmark.methods.tmc import TMC

EPSILON = 1e-8


def dissonance(evidence: Tensor) -> Tensor:
    """δ, how evenly belief is split between classes: [views, rows, classes] -> [views, rows]."""
    belief = evidence / (evidence + 1).sum(-1, keepdim=True)
    others = 1 - torch.eye(belief.shape[-1], dtype=belief.dtype, device=belief.device)
    own, rival = belief.unsqueeze(-1), belief.unsqueeze(-2)  # b_k and b_j: [views, rows, k, j]
    shifted = rival + EPSILON
    balance = 1 - (shifted - own).abs() / (shifted + own)
    balanced = (balance * others * rival).sum(-1)
    total = belief @ others  # Σ b − b_k would cancel when one class dominates.
    return (belief * balanced / torch.where(total > 1e-20, total, 1)).sum(-1)


def decompose(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """The consistent and the complementary evidence, each [rows, classes]."""
    shared = evidence.amin(0)  # g
    sharpened = shared.clamp(min=1e-20).pow(1.25)
    consistent = len(evidence) * shared.sum(-1, keepdim=True) * (sharpened / sharpened.sum(-1, keepdim=True))
    _, uncertainty = opinion(evidence)
    return consistent, (uncertainty.unsqueeze(-1) * (evidence - shared)).sum(0)


def gradient_penalty(evidence: Tensor, dissonances: Tensor, one_hot: Tensor) -> Tensor:
    """P [views]: the squared gradient of the fit with respect to α, weighted towards dissonant rows."""
    alpha, classes = evidence + 1, evidence.shape[-1]
    wrong = trigamma(alpha.sum(-1))  # G_k, the same for every wrong class
    true = wrong - trigamma((alpha * one_hot).sum(-1))
    harmony = (1 - dissonances) / (1 - dissonances).sum(-1, keepdim=True)  # h
    return ((1 - harmony).exp() * ((classes - 1) * wrong.square() + true.square())).mean(-1) / classes


def vacuity_loss(consistent: Tensor) -> Tensor:
    return (consistent.shape[-1] / ((consistent + 1).sum(-1) + EPSILON) + EPSILON).log().mean()


def class_contrast(consistent: Tensor, complementary: Tensor, one_hot: Tensor) -> Tensor:
    """Binary cross-entropy of "same class", with the cosine as its logit, over all ordered pairs of rows."""
    cosines = normalize(consistent, eps=EPSILON) @ normalize(complementary, eps=EPSILON).T
    return (softplus(cosines) - (one_hot @ one_hot.T) * cosines).mean()


def pair_contrast(evidence: Tensor, dissonances: Tensor) -> Tensor:
    """N [pairs]: in each pair of views, a row must pick out its own other view among all other rows."""
    earlier, later = view_pairs(normalize(evidence, dim=-1, eps=EPSILON))
    unit = torch.cat([earlier, later], 1)  # [pairs, 2 rows, classes]
    positive = (earlier * later).sum(-1).repeat(1, 2)  # s⁺

    # A negative's weight 1 + (δ_n + δ_n′)/2 is an anchor's part plus a negative's part, so one matrix
    # product gives s⁻. Scores lie in [0, 2]: exp cannot overflow, and taking terms out of its sum is safe.
    of_anchor, of_negative = (part.repeat(1, 2) for part in view_pairs((1 + dissonances) / 2))
    anchors = torch.cat([of_anchor.unsqueeze(-1) * unit, unit], -1)
    negatives = torch.cat([unit, of_negative.unsqueeze(-1) * unit], -1)
    every_row = (anchors @ negatives.mT).exp().sum(-1)  # [pairs, 2 rows]
    weight = of_anchor + of_negative
    own_row = (weight * unit.square().sum(-1)).exp() + (weight * positive).exp()
    return ((positive.exp() + every_row - own_row).log() - positive).mean(-1)


@register(
    "rcmcl",
    title="RCMCL",
    group="trusted",
    fidelity="official",
    citation="Hu, Huang, Zhang et al. Robust Trusted Conflictive Multiview Collaborative Contrastive "
    "Learning. IEEE TPAMI 2026, doi:10.1109/TPAMI.2026.3663788.",
)
class RCMCL(TMC):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TMC.Config):
        weight_decay: float = 1e-4
        theta: float = setting(0.1, at_least=0)
        zeta: float = setting(0.5, at_least=0)
        beta: float = setting(0.5, at_least=0)

    min_views = 2

    def forward(self, views: Views) -> Prediction:
        evidence = self.evidence(views)
        consistent, complementary = decompose(evidence)
        return Prediction.from_evidence(consistent + complementary, per_view=evidence)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config, one_hot = self.config, batch.one_hot
        evidence = self.evidence(batch.views)
        dissonances = dissonance(evidence)
        consistent, complementary = decompose(evidence)
        anneal = config.kl_weight * progress.ramp(config.anneal_epochs)
        return {
            "views": dirichlet_loss(evidence, one_hot, anneal).sum(0).mean(),
            "gradient_penalty": gradient_penalty(evidence, dissonances, one_hot).sum(),
            "consistent": dirichlet_loss(consistent, one_hot, anneal).mean(),
            "complementary": dirichlet_fit(complementary + 1, one_hot).mean(),
            "vacuity": config.theta * vacuity_loss(consistent),
            "class_contrast": config.zeta * class_contrast(consistent, complementary, one_hot),
            "pair_contrast": config.beta * pair_contrast(evidence, dissonances).sum(),
        }
