"""While a step is traced, multiplies in a cheaper order wherever a linear layer reads a tensor of low rank.

A linear layer takes d features to a wide tensor that is still C B, with coordinates C [rows, d + 1] and a
basis B [d + 1, width]. LayerNorm adds one coordinate. The next linear layer can compute C (B Wᵀ) in place of
(C B) Wᵀ. Each tensor is traced in full as well, and drops out of the graph if nothing reads it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear
from torch.overrides import TorchFunctionMode

from benchmark._engine.torch_internals import times_written

_WORTHWHILE = 0.75  # The share of the plain multiplications below which the further steps pay.
_UNSEEN = (Tensor.register_hook, Tensor.data.__get__, Tensor.data.__set__)  # type: ignore[attr-defined]


class Bypassed(Exception):
    """The step wants the gradient or the `.data` of a tensor that the cheaper order goes around."""


class _Factors(NamedTuple):
    coordinates: Tensor
    basis: Tensor | None = None  # None for a tensor of full rank, which is its own coordinates.

    def times(self, weight: Tensor, bias: Tensor | None) -> Tensor:
        return linear(self.coordinates, weight if self.basis is None else linear(self.basis, weight).T, bias)


class LowRank(TorchFunctionMode):
    """It knows matrices [rows, width], and several of one width as [rows, parts, width] or side by side."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[int, tuple[Tensor, int, list[_Factors]]] = {}

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        first: Any = args[0] if args else None
        if func is torch.autograd.grad or func in _UNSEEN:
            self._refuse(args[1] if func is torch.autograd.grad else [first])
        if func is linear and len(args) == 3 and args[1].dim() == 2 and (parts := self._parts(first)):
            return _linear(first, parts, *args[1:])
        result = func(*args, **kwargs)
        if func is linear and len(args) == 3 and _widens(first, result):
            self._note(result, [_affine(first, args[1].T, args[2])])
        elif func is layer_norm and len(parts := self._parts(first)) == 1:
            if first.dim() == 2 and len(args[1]) == 1:
                self._note(result, [_normalised(parts[0], **kwargs)])
        elif func in (torch.stack, torch.cat) and args and (*args[1:], *kwargs.values()) == (1,):
            if any(map(self._parts, first)) and len({(x.shape, x.dtype) for x in first}) == 1:
                parts = [part for x in first for part in self._parts(x) or [_Factors(x.clone())]]
                if first[0].dim() == 2 and len(parts) == len(first):
                    self._note(result, parts)
        elif func is Tensor.flatten and args[1:] == (1,):
            self._note(result, self._parts(first))
        return result

    def _note(self, tensor: Tensor, parts: list[_Factors]) -> None:
        if parts:
            self._known[id(tensor)] = tensor, times_written(tensor), parts

    def _parts(self, x: Any) -> list[_Factors]:
        tensor, writes, parts = self._known.get(id(x), (None, 0, []))
        return parts if tensor is not None and times_written(tensor) == writes else []

    def _refuse(self, tensors: Sequence[Tensor]) -> None:
        if any(id(tensor) in self._known for tensor in tensors):
            raise Bypassed


def _widens(x: Tensor, result: Tensor) -> bool:
    if not (x.is_cpu and x.dim() == result.dim() == 2 and x.dtype in (torch.float32, torch.float64)):
        return False  # A GPU gains more from fewer steps.
    rows, width = result.shape
    return (x.shape[1] + 2) * (rows + width) <= _WORTHWHILE * rows * width


def _affine(coordinates: Tensor, basis: Tensor, bias: Tensor | None) -> _Factors:
    if bias is None:
        return _Factors(coordinates.clone(), basis.clone())
    ones = coordinates.new_ones(len(coordinates), 1)
    return _Factors(torch.cat([coordinates, ones], 1), torch.cat([basis, bias.expand(1, basis.shape[1])]))


def _normalised(part: _Factors, weight: Tensor | None, bias: Tensor | None, eps: float) -> _Factors:
    assert part.basis is not None
    basis = part.basis - part.basis.mean(1, keepdim=True)
    scale = ((part.coordinates @ basis).square().mean(1, keepdim=True) + eps).rsqrt()
    return _affine(part.coordinates * scale, basis if weight is None else basis * weight, bias)


def _linear(x: Tensor, parts: Sequence[_Factors], weight: Tensor, bias: Tensor | None) -> Tensor:
    if x.dim() == 3:
        return torch.stack([part.times(weight, bias) for part in parts], 1)
    first, *others = weight.chunk(len(parts), 1) if parts[1:] else [weight]
    terms = (part.times(block, None) for part, block in zip(parts[1:], others, strict=True))
    return sum(terms, parts[0].times(first, bias))
