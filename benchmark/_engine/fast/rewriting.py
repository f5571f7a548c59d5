"""Rewrites a traced graph so that it computes the same values faster."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from benchmark._engine.fast import products
from benchmark._engine.kernels import suits_onednn
from benchmark._engine.torch_internals import PRODUCTS, UNSAFE_VIEW, onednn_linear

aten = torch.ops.aten

_TINY_SIDE = 8


def copy_of(module: fx.GraphModule) -> fx.GraphModule:
    duplicate = fx.Graph()
    duplicate.output(duplicate.graph_copy(module.graph, {}))
    return fx.GraphModule(module, duplicate)


def simplify(module: fx.GraphModule) -> None:
    """Drop copies, repeated work and dead code from a graph without mutation or random draws."""
    graph = module.graph
    first: dict[str, fx.Node] = {}
    for node in list(graph.nodes):
        if node.op != "call_function":
            continue
        copies = node.target in (aten.detach.default, aten.alias.default, aten.clone.default)
        if copies and node.meta["val"].stride() == node.args[0].meta["val"].stride():
            same = node.args[0]
        else:
            same = first.setdefault(repr((node.target, node.args, node.kwargs)), node)
        if same is not node:
            node.replace_all_uses_with(same)
            graph.erase_node(node)
    graph.eliminate_dead_code()


def for_replay(module: fx.GraphModule, own_products: bool) -> Callable[..., Sequence[Tensor]]:
    """The graph as a Python function, with each matrix product sent where it is fastest."""
    module = copy_of(module)
    graph = module.graph
    tracer = fx.proxy.GraphAppendingTracer(graph)
    for node in list(graph.nodes):
        if node.target not in PRODUCTS or node.kwargs:
            continue
        *bias, left, right = (fx.Proxy(operand, tracer) for operand in node.args)
        with graph.inserting_before(node):
            if own_products and products.takes(node):
                products.load()
                product = graph.call_function(products.product, (left.node, right.node, *node.args[:-2]))
            elif _suits_onednn(node):
                arguments: Any = (left.node, right.t().node, bias[0].node if bias else None, "none", [], "")
                product = graph.call_function(onednn_linear(), arguments)
            elif _is_tall_and_tiny(node):  # Several times faster as (Bᵀ Aᵀ)ᵀ.
                product = right.transpose(1, 2).bmm(left.transpose(1, 2)).transpose(1, 2).contiguous().node
            else:
                continue
        product.meta = node.meta
        node.replace_all_uses_with(product)
        graph.erase_node(node)
    module.recompile()
    return module.forward


def _suits_onednn(node: fx.Node) -> bool:
    *bias, left, right = (operand.meta["val"] for operand in node.args)  # type: ignore[union-attr]
    plain = right.dim() == 2 and all(each.shape == right.shape[1:] for each in bias)
    return plain and suits_onednn(left, right.t())


def _is_tall_and_tiny(node: fx.Node) -> bool:
    *_, left, right = (operand.meta["val"] for operand in node.args)  # type: ignore[union-attr]
    batched = left.is_cpu and left.dim() == 3
    return batched and max(right.shape[1:]) <= _TINY_SIDE and left.shape[1] >= 4 * _TINY_SIDE


def spell_out_tiny_products(module: fx.GraphModule) -> None:
    """Write batches of tiny matrix products, as in attention across views, as sums that a compiler fuses."""
    graph = module.graph
    tracer = fx.proxy.GraphAppendingTracer(graph)
    for node in list(graph.nodes):
        if node.target in (aten.view.default, UNSAFE_VIEW):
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
