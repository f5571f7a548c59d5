"""SAEML: each view gets a weight for each class, from its own belief and the belief that it shares."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from benchmark import Batch, Prediction, Progress, Views, register, setting
from benchmark.evidential import digamma, kl_part, trigamma
from benchmark.methods.tmc import TMC

FLOOR = 1e-12  # For what vanishes when views have no evidence, or cancels when they have a great deal.
TARGET_ALPHA = 100  # Of the true class, in the Dirichlet that the KL term pulls towards.


def fuse(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """Fused evidence f, which may be negative, and the class uncertainty U: both [rows, classes]."""
    views, _, classes = evidence.shape
    alpha = evidence + 1
    strength = alpha.sum(-1, keepdim=True)
    belief, uncertainty = evidence / strength, classes / strength
    certainty = belief.sum(-1, keepdim=True)  # 1 − u
    share = alpha / alpha.sum(0)  # a

    def both_ways(x: Tensor) -> Tensor:
        """x[v, w] + x[w, v]"""
        return x + x.transpose(0, 1)

    others = 1 - torch.eye(views, dtype=evidence.dtype, device=evidence.device)[..., None, None]
    mix = certainty[:, None] * uncertainty  # (1 − u_v) u_w: [views, views, rows, 1]
    joint_belief = both_ways(belief[:, None] * (others * mix / both_ways(mix).clamp(min=FLOOR)))  # c
    joint_share = both_ways(
        share[:, None] * (certainty[:, None] / (certainty[:, None] + certainty).clamp(min=FLOOR))
    )
    credited = share * (joint_belief / joint_share.clamp(min=FLOOR)).sum(1) / (views - 1)  # g
    class_uncertainty = (views - belief.sum(0) - joint_belief.sum((0, 1)) / 2) / (views * classes)
    weights = belief + credited - share * class_uncertainty  # P
    return (weights * evidence).sum(0), class_uncertainty


def fisher_terms(alpha: Tensor, one_hot: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Squared error and variance, weighted by Fisher information, and minus its log-determinant."""
    strength = alpha.sum(-1, keepdim=True)
    p, information = alpha / strength, trigamma(alpha)
    error = ((one_hot - p).square() * information).sum(-1)
    variance = (p * (1 - p) * information / (strength + 1)).sum(-1)
    remainder = 1 - (trigamma(strength) / information).sum(-1)
    return error, variance, -information.log().sum(-1) - remainder.clamp(min=FLOOR).log()


def kl_to_target(alpha: Tensor, one_hot: Tensor) -> Tensor:
    """KL(Dir(α) ‖ Dir(β)), where β is 100 for the true class and 1 elsewhere, with the official code's ε."""
    classes, epsilon = alpha.shape[-1], 1e-8
    total = TARGET_ALPHA + classes - 1 + epsilon
    shifted = alpha + epsilon
    constant = (
        math.lgamma(TARGET_ALPHA + epsilon)
        - math.lgamma(total)
        + (classes - 1) * (math.lgamma(1 + epsilon) + epsilon)
    )
    return (
        kl_part(shifted, 1 + epsilon).sum(-1)
        - kl_part(alpha.sum(-1) + epsilon, total)
        - (TARGET_ALPHA - 1) * digamma((shifted * one_hot).sum(-1))
        + constant
    )


@register(
    "saeml",
    title="SAEML",
    group="trusted",
    fidelity="official",
    citation="Xu, Wen, Zhao, Zhao, Yu, Chen, Guan, Zhao. Beyond Equal Views: Strength-Adaptive Evidential "
    "Multi-View Learning. ACM MM 2025, 1278–1287.",
)
class SAEML(TMC):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TMC.Config):
        epochs: int = 300
        batch_size: int = 100
        lr: float = 8e-3
        anneal_epochs: int = 10
        hidden: int = 128
        error_weight: float = setting(1.0, at_least=0)
        variance_weight: float = setting(3.0, at_least=0)
        determinant_weight: float = setting(0.005, at_least=0)
        kl_weight: float = setting(0.05, at_least=0)
        uncertainty_weight: float = setting(0.04, at_least=0)

    per_dataset = {"pie": {"hidden": 0}}
    search_space = {"hidden": (0, 256), "lr": (1e-3, 3e-3, 8e-3, 2e-2)}
    min_views = 2

    def forward(self, views: Views) -> Prediction:
        evidence = self.evidence(views)
        fused, _ = fuse(evidence)
        return Prediction.from_evidence(fused.clamp(min=0), per_view=evidence, decision=fused.argmax(-1))

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config = self.config
        evidence = self.evidence(batch.views)
        fused, class_uncertainty = fuse(evidence)
        alpha = (torch.cat([evidence, fused[None]]) + 1).clamp(min=1e-3)  # [views + 1, rows, classes]
        error, variance, determinant = fisher_terms(alpha, batch.one_hot)
        anneal = ((progress.epoch + 1) / config.anneal_epochs).clamp(max=1)
        return {
            "error": config.error_weight / 3 * error.mean(),
            "variance": config.variance_weight / 3 * variance.mean(),
            "determinant": config.determinant_weight / 3 * determinant.mean(),
            "kl": config.kl_weight / 3 * anneal * kl_to_target(alpha, batch.one_hot).mean(),
            "uncertainty": config.uncertainty_weight * class_uncertainty.mean(),
        }
