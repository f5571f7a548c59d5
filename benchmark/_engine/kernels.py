"""Faster stand-ins for a few of PyTorch's operations, applied to a method's code without changing it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from benchmark._engine import processor
from benchmark._engine.torch_internals import is_dropout, onednn_linear

_WIDE_PRODUCT = 1_500_000  # Multiply-adds from which oneDNN's speed outweighs its set-up.
_NARROWEST_SIDE = 32
_HUGE = 2**22  # Elements of a weight or a result from which oneDNN is the faster even with a narrower side.
_BEYOND_CACHE = 2**17  # Weights from which oneDNN beats MKL even with vectors no wider than MKL's.
_WIDE_LAYER = 2**15  # Weights.
_ATTENTION = (functional.scaled_dot_product_attention, functional.multi_head_attention_forward)
_PRODUCTS = (torch.matmul, Tensor.matmul, Tensor.__matmul__)


class TrainingKernels(TorchFunctionMode):
    """Active around a loss on every path, so that all paths draw the same dropout masks."""

    def __init__(self, bfloat16: bool) -> None:
        super().__init__()
        self.bfloat16 = bfloat16
        self.used = False  # Whether it has changed any operation.

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.dropout:
            self.used |= bool(kwargs and kwargs.get("p") and kwargs.get("training"))
            func = _dropout
        elif func is functional.linear and self.bfloat16:
            self.used, func = True, _bfloat16_linear
        elif func in _ATTENTION:
            self.used = True
            # Fused attention hides its dropout in one kernel, which cannot take a seed's own draws.
            with sdpa_kernel(SDPBackend.MATH):
                return func(*args, **(kwargs or {}))
        return func(*args, **(kwargs or {}))


def has_dropout(model: nn.Module) -> bool:
    return any(is_dropout(module) and module.training and module.p for module in model.modules())


def prediction_kernels(model: nn.Module) -> AbstractContextManager:
    """Sends a wide model's products through oneDNN. Only for use without gradient."""
    wide = any(
        isinstance(x, nn.Linear) and x.in_features * x.out_features >= _WIDE_LAYER for x in model.modules()
    )
    return _PredictionKernels() if wide else nullcontext()


class _PredictionKernels(TorchFunctionMode):
    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.linear and len(args) == 3 and not torch.is_grad_enabled():
            if suits_onednn(args[0], args[1]):
                return onednn_linear()(*args, "none", [], "")
        elif func in _PRODUCTS and len(args) == 2 and not torch.is_grad_enabled():
            left, right = args
            if (
                torch.is_tensor(right)
                and right.dim() == 2
                and right.numel() >= _HUGE
                and suits_onednn(left, right.T)
            ):
                return onednn_linear()(left, right.T, None, "none", [], "")
        return func(*args, **(kwargs or {}))


def suits_onednn(x: Tensor, weight: Tensor) -> bool:
    """Whether oneDNN beats MKL at `x @ weight.T`. Shapes and the kind of processor decide, not a clock."""
    if not (x.is_cpu and x.dtype == weight.dtype == torch.float32 and x.dim() >= 2 and weight.dim() == 2):
        return False
    huge = max(weight.numel(), x.shape[:-1].numel() * len(weight)) >= _HUGE
    large = weight.numel() >= _BEYOND_CACHE or not processor.has_narrow_vectors()
    return (
        (huge or (large and min(weight.shape) >= _NARROWEST_SIDE))
        and x.numel() * len(weight) >= _WIDE_PRODUCT
        and (weight.is_contiguous() or weight.T.is_contiguous())  # Or it takes a kernel 100 times slower.
        and torch.backends.mkldnn.is_available()
        and not (processor.is_intel() and torch.backends.mkl.is_available())  # There MKL is the faster.
    )


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout from 16 random bits for each element. `p` is rounded to a multiple of 2⁻¹⁶."""
    dropped = round(p * 2**16)
    if not training or not 0 < dropped < 2**16:
        return functional.dropout(input, p, training, inplace)
    draws = _sixteen_bits(input)
    scale = 2**16 / (2**16 - dropped)
    mask = (draws - (dropped - 2**15 - 1)).clamp(0, 1).to(input.dtype) * scale  # Faster than a comparison.
    return input.mul_(mask) if inplace else input * mask


def _sixteen_bits(like: Tensor) -> Tensor:
    """Whole numbers from −2¹⁵ to 2¹⁵ − 1 as float32, four from each random word where words are whole."""
    if like.is_mps:  # Its `randint` may fill only 32 bits.
        return torch.randint(-(2**15), 2**15, like.shape, device=like.device).float()
    count = like.numel()
    words = torch.randint(-(2**63), 2**63 - 1, (-(-count // 4),), device=like.device)
    return words.view(torch.int16).float()[:count].view(like.shape)


def _bfloat16_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = functional.linear(input.bfloat16(), weight.bfloat16()).to(input.dtype)
    return product if bias is None else product + bias
