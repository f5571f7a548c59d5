"""The mathematics that evidential methods share.

Evidence e ≥ 0 has shape [..., classes] and gives α = e + 1 and S = Σ α. Losses are per row, shape [...];
`one_hot` [rows, classes] broadcasts over leading axes such as views.
"""

import math

import torch
from torch import Tensor

from benchmark._api.prediction import opinion
from benchmark._api.special import digamma, kl_part, trigamma

__all__ = [
    "conflict",
    "dempster",
    "digamma",
    "dirichlet_fit",
    "dirichlet_kl",
    "dirichlet_loss",
    "dirichlet_squared_error",
    "kl_part",
    "opinion",
    "trigamma",
    "view_pairs",
]

_VIEWS_THAT_MAY_OVERFLOW = 8
_MOST_EVIDENCE = 1e30


def dirichlet_fit(alpha: Tensor, one_hot: Tensor) -> Tensor:
    """ψ(S) − ψ(α_y): the expected cross-entropy under Dir(α).

    >>> dirichlet_fit(torch.tensor([[1.0, 1.0]]), torch.tensor([[1.0, 0.0]]))
    tensor([1.0000])
    """
    return digamma(alpha.sum(-1)) - digamma((alpha * one_hot).sum(-1))


def dirichlet_squared_error(alpha: Tensor, one_hot: Tensor) -> Tensor:
    """Σ (y − p)² + p (1 − p)/(S + 1): the expected squared error under Dir(α).

    >>> dirichlet_squared_error(torch.tensor([[1.0, 1.0]]), torch.tensor([[1.0, 0.0]]))
    tensor([0.6667])
    """
    strength = alpha.sum(-1, keepdim=True)
    p = alpha / strength
    return ((one_hot - p).square() + p * (1 - p) / (strength + 1)).sum(-1)


def dirichlet_kl(alpha: Tensor, one_hot: Tensor) -> Tensor:
    """The KL divergence from Dir(α), with the true class's entry set to 1, to the uniform Dirichlet."""
    classes = alpha.shape[-1]
    wrong = alpha * (1 - one_hot) + one_hot
    return kl_part(wrong, 1).sum(-1) - kl_part(wrong.sum(-1), classes) - math.lgamma(classes)


def dirichlet_loss(evidence: Tensor, one_hot: Tensor, anneal: Tensor | float) -> Tensor:
    """fit + anneal · KL, the standard evidential loss."""
    alpha = evidence + 1
    return dirichlet_fit(alpha, one_hot) + anneal * dirichlet_kl(alpha, one_hot)


def dempster(evidence: Tensor) -> Tensor:
    """Dempster's rule over the first axis: K (Π (1 + e/K) − 1).

    >>> dempster(torch.tensor([[2.0, 0.0], [4.0, 1.0]], dtype=torch.float64)).tolist()
    [10.0, 1.0]
    """
    fused, *others = evidence.unbind(0)
    for count, other in enumerate(others, 2):
        # This form adds positive terms only, so it is precise for tiny and huge evidence.
        fused = fused + other + fused * other / evidence.shape[-1]
        if count >= _VIEWS_THAT_MAY_OVERFLOW:  # Scaling a row down keeps its probabilities.
            fused = fused * (_MOST_EVIDENCE / fused.detach().amax(-1, keepdim=True)).clamp(max=1)
    return fused


def view_pairs(x: Tensor) -> tuple[Tensor, Tensor]:
    """`x[v]` and `x[w]` for all pairs v < w in the order 01, 02, ..., 12, ...: two of [pairs, ...]."""
    views = x.unbind(0)
    pairs = [(first, second) for v, first in enumerate(views) for second in views[v + 1 :]]
    return torch.stack([first for first, _ in pairs]), torch.stack([second for _, second in pairs])


def conflict(probabilities: Tensor, uncertainty: Tensor) -> Tensor:
    """RCML's conflict [rows] of `probabilities` [views, rows, classes] and `uncertainty` [views, rows].

    It is the views' total-variation distance times both certainties, summed over ordered pairs, over V − 1.
    """
    first, second = view_pairs(probabilities)
    certainty, other_certainty = view_pairs(1 - uncertainty)
    return ((first - second).abs().sum(-1) * certainty * other_certainty).sum(0) / (len(uncertainty) - 1)
