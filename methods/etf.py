"""ETF: a learned trust discounts each branch's opinion before Dempster's rule fuses them.

The branches are the views and, last, their concatenation. Every loss is summed over the batch.
"""

from dataclasses import dataclass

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
from benchmark.evidential import dempster, digamma, dirichlet_loss, opinion
from benchmark.layers import ViewHeads
from benchmark.methods.etmc import with_pseudo_view

RATES = {  # Of the evidence heads and the trust heads. The first dataset of each row is the official one.
    (3e-3, 3e-4): ("handwritten", "uci", "nus"),
    (1e-2, 3e-3): ("scene", "landuse", "leaves"),
    (3e-3, 1e-3): ("pie", "msrcv1"),
    (1e-3, 3e-4): ("cub", "caltech-6v", "webkb", "bbc"),
    (1e-4, 3e-5): ("caltech", "animal"),
}


class TrustHead(nn.Module):
    """Evidence [rows, 2] for distrust and for trust, bilinear in a branch's input and its belief."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.matrix = nn.Linear(inputs, 2 * classes, bias=False)
        self.bias = nn.Parameter(torch.empty(2).uniform_(-(inputs**-0.5), inputs**-0.5))

    def forward(self, x: Tensor, belief: Tensor) -> Tensor:
        per_class = self.matrix(x).unflatten(-1, (2, -1))  # [rows, 2, classes]
        return softplus((per_class * belief[:, None]).sum(-1) + self.bias)


def discount(evidence: Tensor, trust_evidence: Tensor) -> Tensor:
    """e τu / (1 − τ + τu), with τ and 1 − τ scaled by their common denominator so that nothing cancels."""
    distrust, trust = (trust_evidence + 1).unbind(-1)  # Each [branches, rows]
    _, uncertainty = opinion(evidence)
    return evidence * (trust * uncertainty / (distrust + trust * uncertainty)).unsqueeze(-1)


@register(
    "etf",
    title="ETF",
    group="trusted",
    fidelity="official",
    citation="Lu, Buntine, Qi, Dipnall, Gabbe, Du. Navigating Conflicting Views: Harnessing Trust for "
    "Learning. ICML 2025.",
)
class ETF(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 500  # Of each of the three stages after the warm-up.
        batch_size: int = 200
        lr: float = 3e-3  # Of the evidence heads.
        weight_decay: float = 1e-4
        trust_lr: float = setting(3e-4, above=0)
        warmup_epochs: int = setting(1, at_least=1)
        smoothing: float = setting(0.9, at_least=0, at_most=1)  # η
        anneal_epochs: int = setting(10, at_least=1)
        hidden: int = setting(0, at_least=0)
        depth: int = setting(1, at_least=1)
        kl_weight: float = setting(1.0, at_least=0, added=True)

    per_dataset = {
        name: {"lr": lr, "trust_lr": trust_lr} for (lr, trust_lr), names in RATES.items() for name in names
    }
    search_space = {"hidden": (0, 256), "trust_lr": (3e-4, 3e-3), "lr": (1e-3, 3e-3)}

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        dims = (*shape.dims, sum(shape.dims))
        self.heads = ViewHeads(dims, shape.classes, config.hidden, config.depth)
        self.trust_heads = nn.ModuleList(TrustHead(dim, shape.classes) for dim in dims)

    def evidence(self, branches: Views) -> Tensor:
        """[branches, rows, classes]"""
        return softplus(self.heads(branches))

    def assess(self, views: Views) -> tuple[Tensor, Tensor]:
        """Class evidence [branches, rows, classes] and trust evidence [branches, rows, 2]."""
        branches = with_pseudo_view(views)
        evidence = self.evidence(branches)
        beliefs = (evidence / (evidence + 1).sum(-1, keepdim=True)).detach()
        trust = [head(x, b) for head, x, b in zip(self.trust_heads, branches, beliefs, strict=True)]
        return evidence, torch.stack(trust)

    def forward(self, views: Views) -> Prediction:
        discounted = discount(*self.assess(views))
        return Prediction.from_evidence(dempster(discounted), per_view=discounted[:-1])

    def warmup_loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        """Teach each trust head whether its branch is right."""
        evidence, trust_evidence = self.assess(batch.views)
        right = evidence.argmax(-1) == batch.labels
        smoothing = self.config.smoothing
        target = smoothing * torch.stack([~right, right], -1).to(evidence.dtype) + (1 - smoothing) / 2
        alpha = trust_evidence + 1
        return {"warmup": (target * (digamma(alpha.sum(-1, keepdim=True)) - digamma(alpha))).sum()}

    def branch_loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        evidence = self.evidence(with_pseudo_view(batch.views))
        anneal = self.config.kl_weight * progress.ramp(self.config.anneal_epochs)
        return {"branches": dirichlet_loss(evidence, batch.one_hot, anneal).sum()}

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        fused = dempster(discount(*self.assess(batch.views)))
        anneal = self.config.kl_weight * progress.ramp(self.config.anneal_epochs)
        return {"fused": dirichlet_loss(fused, batch.one_hot, anneal).sum()}

    def stages(self) -> list[Stage]:
        config = self.config
        trust_heads, trust_optimiser = (
            list(self.trust_heads.parameters()),
            Adam(config.trust_lr, config.weight_decay),
        )
        warm_up = Stage(config.warmup_epochs, trust_optimiser, [self.warmup_loss], trust_heads)
        learn_trust = Stage(config.epochs, trust_optimiser, [self.loss], trust_heads)
        learn_evidence = Stage(
            config.epochs,
            Adam(config.lr, config.weight_decay),
            [self.branch_loss, self.loss],
            list(self.heads.parameters()),
        )
        return [warm_up, learn_evidence, learn_trust, learn_evidence]
