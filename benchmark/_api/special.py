"""Gamma-family functions of positive arguments, fast and stable in float32.

PyTorch's CPU kernels for these are scalar loops. Three steps of the recurrence and the asymptotic series
vectorise, fuse under a compiler, and are accurate to about 1e-6. Float64 and CUDA use PyTorch's kernels,
except where those would cancel.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

Array = Any  # A tensor, or a NumPy array.

_SERIES_IS_EXACT = 1e3  # From here on, even in float64.


def digamma(x: Tensor) -> Tensor:
    """ψ(x) for x > 0."""
    return torch.digamma(x) if _native(x) else _Differentiated.apply(x, _digamma, _trigamma)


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
        return _applied(function, x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient * _applied(ctx.derivative, *ctx.saved_tensors), None, None


def _applied(function: Callable[[Array], Array], x: Tensor) -> Tensor:
    """Outside a trace, NumPy gives the same bits as PyTorch, and starts each small operation sooner."""
    plain = type(x) is Tensor and x.is_cpu and x.dtype == torch.float32 and x.dim() > 0
    if not plain or torch.is_grad_enabled():
        return function(x)
    with np.errstate(all="ignore"):
        return torch.from_numpy(function(x.detach().numpy()))


def _log(x: Array) -> Array:
    return x.log() if isinstance(x, Tensor) else torch.from_numpy(x).log().numpy()  # For the same bits.


def _inverse(x: Array) -> Array:
    return x.reciprocal() if isinstance(x, Tensor) else 1 / x


def _reciprocals(x: Array) -> tuple[Array, Array, Array, Array]:
    return _inverse(x), _inverse(x + 1), _inverse(x + 2), _inverse(x + 3)


def _digamma_less_log(x: Array) -> Array:
    """ψ(x) − ln(x + 3)."""
    a, b, c, r = _reciprocals(x)
    q = r * r
    return ((q * (-1 / 252) + 1 / 120) * q - 1 / 12) * q - (a + b + c + 0.5 * r)


def _trigamma_less_reciprocal(x: Array) -> Array:
    """ψ′(x) − 1/(x + 3)."""
    a, b, c, r = _reciprocals(x)
    q = r * r
    return a * a + b * b + c * c + (((q * (1 / 42) - 1 / 30) * q + 1 / 6) * r + 0.5) * q


def _digamma(x: Array) -> Array:
    return _log(x + 3) + _digamma_less_log(x)


def _trigamma(x: Array) -> Array:
    return _inverse(x + 3) + _trigamma_less_reciprocal(x)


def _tetragamma(x: Array) -> Array:
    a, b, c, r = _reciprocals(x)
    q = r * r
    return -2 * (a * a * a + b * b * b + c * c * c) - (((q * (1 / 6) - 1 / 6) * q + 0.5) * q + r + 1) * q


def _kl_part(x: Array, c: float) -> Array:
    r = _inverse(x + 3)
    q = r * r
    stirling = ((q * (1 / 1260) - 1 / 360) * q + 1 / 12) * r + (0.5 * math.log(2 * math.pi) - 3)
    recurrence = _log((x * r) * ((x + 1) * r) * ((x + 2) * r))
    return (0.5 - c) * _log(x + 3) + recurrence + (x - c) * _digamma_less_log(x) - stirling


def _kl_slope(x: Array, c: float) -> Array:
    return (x - c) * _trigamma_less_reciprocal(x) - (3 + c) * _inverse(x + 3)
