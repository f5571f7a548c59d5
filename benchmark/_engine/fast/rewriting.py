"""Rewrites a traced graph so that it computes the same values faster."""

from typing import Any

import torch
from torch import fx

from benchmark._api.torch_internals import UNSAFE_VIEW, onednn_linear
from benchmark._engine.kernels import suits_onednn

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


def use_onednn(module: fx.GraphModule) -> None:
    """Send the graph's wide float32 products through oneDNN, which is up to twice as fast as MKL on AMD."""
    graph = module.graph
    for node in list(graph.nodes):
        if node.target not in (aten.mm.default, aten.addmm.default) or node.kwargs:
            continue
        *bias, left, right = node.args
        if not suits_onednn(left.meta["val"], right.meta["val"].t()):
            continue
        if bias and bias[0].meta["val"].shape != right.meta["val"].shape[1:]:
            continue
        with graph.inserting_before(node):
            weight = graph.call_function(aten.t.default, (right,))
            arguments: tuple[Any, ...] = (left, weight, bias[0] if bias else None, "none", [], "")
            product = graph.call_function(onednn_linear(), arguments)
        product.meta = node.meta
        node.replace_all_uses_with(product)
        graph.erase_node(node)


def with_narrow_products_turned(module: fx.GraphModule) -> fx.GraphModule:
    """On a CPU, a batch of tall and tiny products is several times faster as (Bᵀ Aᵀ)ᵀ."""

    def is_narrow(node: fx.Node) -> bool:
        left, right = (
            operand.meta["val"] for operand in node.all_input_nodes[:1] + node.all_input_nodes[-1:]
        )
        return left.is_cpu and max(right.shape[1:]) <= _TINY_SIDE and left.shape[1] >= 4 * _TINY_SIDE

    if not any(map(is_narrow, module.graph.find_nodes(op="call_function", target=aten.bmm.default))):
        return module
    module = copy_of(module)
    graph = module.graph
    tracer = fx.proxy.GraphAppendingTracer(graph)
    for node in graph.find_nodes(op="call_function", target=aten.bmm.default):
        if is_narrow(node):
            left, right = (fx.Proxy(operand, tracer) for operand in node.args)
            with graph.inserting_before(node):
                product = right.transpose(1, 2).bmm(left.transpose(1, 2)).transpose(1, 2).contiguous()
            product.node.meta = node.meta
            node.replace_all_uses_with(product.node)
            graph.erase_node(node)
    module.recompile()
    return module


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
