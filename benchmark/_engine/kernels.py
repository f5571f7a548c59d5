"""Faster stand-ins for a few of PyTorch's operations, applied to a method's code without changing it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from benchmark._engine import processor

aten = torch.ops.aten

_WIDE_PRODUCT = 1_500_000  # Multiply-adds from which oneDNN's speed outweighs its set-up.
_NARROWEST_SIDE = 32
_HUGE_RESULT = 2**22  # Elements from which oneDNN is the faster even with a narrower side.
_TINY_SIDE = 8
_WIDE_LAYER = 2**15  # Weights.


class TrainingKernels(TorchFunctionMode):
    """Active around a loss on every path, so that all paths draw the same dropout masks."""

    def __init__(self, bfloat16: bool) -> None:
        super().__init__()
        self.bfloat16 = bfloat16

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.dropout:
            func = _dropout
        elif func is functional.linear and self.bfloat16:
            func = _bfloat16_linear
        return func(*args, **(kwargs or {}))


def prediction_kernels(model: nn.Module) -> AbstractContextManager:
    """Sends a wide model's linear layers through oneDNN. Only for use without gradient."""
    wide = any(isinstance(x, nn.Linear) and x.weight.numel() >= _WIDE_LAYER for x in model.modules())
    return _PredictionKernels() if wide else nullcontext()


class _PredictionKernels(TorchFunctionMode):
    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.linear and len(args) == 3 and _suits_onednn(args[0], args[1]):
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))


def use_onednn(module: fx.GraphModule) -> None:
    """Send the graph's wide float32 products through oneDNN, which is up to twice as fast as MKL on AMD."""
    graph = module.graph
    for node in list(graph.nodes):
        if node.target not in (aten.mm.default, aten.addmm.default) or node.kwargs:
            continue
        *bias, left, right = node.args
        if not _suits_onednn(left.meta["val"], right.meta["val"].t()):
            continue
        if bias and bias[0].meta["val"].shape != right.meta["val"].shape[1:]:
            continue
        with graph.inserting_before(node):
            weight = graph.call_function(aten.t.default, (right,))
            arguments: tuple[Any, ...] = (left, weight, bias[0] if bias else None, "none", [], "")
            product = graph.call_function(torch.ops.mkldnn._linear_pointwise.default, arguments)
        product.meta = node.meta
        node.replace_all_uses_with(product)
        graph.erase_node(node)
    module.recompile()


def spell_out_tiny_products(module: fx.GraphModule) -> None:
    """Write batches of tiny matrix products, as in attention across views, as sums that a compiler fuses."""
    graph = module.graph
    tracer = fx.proxy.GraphAppendingTracer(graph)
    for node in list(graph.nodes):
        if node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default  # A product's layout may change below.
        if node.target is not aten.bmm.default:
            continue
        left, right = (fx.Proxy(operand, tracer) for operand in node.args)
        (_, rows, inner), columns = node.args[0].meta["val"].shape, node.meta["val"].shape[2]
        if sorted((rows, inner, columns))[1] <= _TINY_SIDE:
            with graph.inserting_before(node):
                product = _summed(left, right, transposed=rows > columns)
            node.replace_all_uses_with(product.node)
            graph.erase_node(node)
    module.recompile()


def _summed(left: Any, right: Any, transposed: bool = False) -> Any:
    if transposed:  # The longer side goes last, where it vectorises.
        return _summed(right.transpose(1, 2), left.transpose(1, 2)).transpose(1, 2)
    return (left.unsqueeze(3) * right.unsqueeze(1)).sum(2)


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return (
        x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and x.dim() >= 2
        and weight.dim() == 2
        and (min(weight.shape) >= _NARROWEST_SIDE or x.shape[:-1].numel() * len(weight) >= _HUGE_RESULT)
        and x.numel() * len(weight) >= _WIDE_PRODUCT
        and torch.backends.mkldnn.is_available()
        and not (processor.is_intel() and torch.backends.mkl.is_available())  # There MKL is the faster.
    )


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout with four 16-bit draws from each random word. `p` is rounded to a multiple of 2⁻¹⁶."""
    dropped = round(p * 2**16)
    if not training or not 0 < dropped < 2**16:
        return functional.dropout(input, p, training, inplace)
    count = input.numel()
    words = torch.randint(-(2**63), 2**63 - 1, (-(-count // 4),), device=input.device)
    draws = words.view(torch.int16).float()[:count].view(input.shape)
    scale = 2**16 / (2**16 - dropped)
    mask = (draws - (dropped - 2**15 - 1)).clamp(0, 1).to(input.dtype) * scale  # Faster than a comparison.
    return input.mul_(mask) if inplace else input * mask


def _bfloat16_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = functional.linear(input.bfloat16(), weight.bfloat16()).to(input.dtype)
    return product if bias is None else product + bias
