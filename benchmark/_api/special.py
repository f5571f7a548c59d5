"""Gamma-family functions of positive arguments, fast and stable in float32.

PyTorch's CPU kernels for these are scalar loops. Three steps of the recurrence and the asymptotic series
vectorise, fuse under a compiler, and are accurate to about 1e-6. Float64 and CUDA use PyTorch's kernels,
except where those would cancel.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_SERIES_IS_EXACT = 1e3  # From here on, even in float64.


def digamma(x: Tensor) -> Tensor:
    """ψ(x) for x > 0."""
    return torch.digamma(x) if _native(x) else _Differentiated.apply(x, _digamma, trigamma)


def trigamma(x: Tensor) -> Tensor:
    """ψ′(x) for x > 0."""
    return torch.polygamma(1, x) if _native(x) else _Differentiated.apply(x, _trigamma, _tetragamma)


def kl_part(x: Tensor, c: float) -> Tensor:
    """g(x, c) = (x − c) ψ(x) − ln Γ(x) − x, without the cancellation of its terms at large x.

    KL(Dir(α) ‖ Dir(1)) = Σ g(α_k, 1) − g(S, K) − ln Γ(K), and g′ = (x − c) ψ′(x) − 1.
    """
    series = _Differentiated.apply(x, lambda x: _kl_part(x, c), lambda x: _kl_slope(x, c))
    if x.dtype != torch.float64:
        return series
    small = x.clamp(max=_SERIES_IS_EXACT)
    return torch.where(x < _SERIES_IS_EXACT, (small - c) * small.digamma() - small.lgamma() - small, series)


def _native(x: Tensor) -> bool:
    return x.dtype == torch.float64 or x.is_cuda


class _Differentiated(torch.autograd.Function):
    """An element-wise function with a derivative in closed form."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, function: Callable, derivative: Callable) -> Tensor:
        ctx.save_for_backward(x)
        ctx.derivative = derivative
        return function(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient * ctx.derivative(*ctx.saved_tensors), None, None


def _reciprocals(x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    return x.reciprocal(), (x + 1).reciprocal(), (x + 2).reciprocal(), (x + 3).reciprocal()


def _digamma_less_log(x: Tensor) -> Tensor:
    """ψ(x) − ln(x + 3)."""
    a, b, c, r = _reciprocals(x)
    q = r * r
    return ((q * (-1 / 252) + 1 / 120) * q - 1 / 12) * q - (a + b + c + 0.5 * r)


def _trigamma_less_reciprocal(x: Tensor) -> Tensor:
    """ψ′(x) − 1/(x + 3)."""
    a, b, c, r = _reciprocals(x)
    q = r * r
    return a * a + b * b + c * c + (((q * (1 / 42) - 1 / 30) * q + 1 / 6) * r + 0.5) * q


def _digamma(x: Tensor) -> Tensor:
    return (x + 3).log() + _digamma_less_log(x)


def _trigamma(x: Tensor) -> Tensor:
    return (x + 3).reciprocal() + _trigamma_less_reciprocal(x)


def _tetragamma(x: Tensor) -> Tensor:
    a, b, c, r = _reciprocals(x)
    q = r * r
    return -2 * (a**3 + b**3 + c**3) - (((q * (1 / 6) - 1 / 6) * q + 0.5) * q + r + 1) * q


def _kl_part(x: Tensor, c: float) -> Tensor:
    r = (x + 3).reciprocal()
    q = r * r
    stirling = ((q * (1 / 1260) - 1 / 360) * q + 1 / 12) * r + (0.5 * math.log(2 * math.pi) - 3)
    recurrence = ((x * r) * ((x + 1) * r) * ((x + 2) * r)).log()
    return (0.5 - c) * (x + 3).log() + recurrence + (x - c) * _digamma_less_log(x) - stirling


def _kl_slope(x: Tensor, c: float) -> Tensor:
    return (x - c) * _trigamma_less_reciprocal(x) - (3 + c) * (x + 3).reciprocal()
