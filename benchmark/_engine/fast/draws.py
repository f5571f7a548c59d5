"""Moves a graph's random draws into a graph of their own, so that each seed can supply its own."""

from typing import Any

import torch
from torch import fx

from benchmark._engine.failures import Untraceable
from benchmark._engine.torch_internals import CONVERT

aten = torch.ops.aten


# These read only the shape of their first argument.
_SHAPE_ONLY_PACKETS = {
    *(aten.empty_like, aten.zeros_like, aten.ones_like, aten.full_like),
    *(aten.new_empty, aten.new_zeros, aten.new_ones, aten.new_full),
    *(aten.rand_like, aten.randn_like, aten.randint_like, aten.random, aten.uniform, aten.normal_functional),
    *(aten.exponential, aten.cauchy, aten.geometric, aten.log_normal),
}


def extract_draws(module: fx.GraphModule) -> fx.GraphModule | None:
    """Turn each draw of `module` into a trailing input, and return the graph that makes them, in order."""
    graph, maker = module.graph, fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}

    def copy(node: fx.Node) -> fx.Node:
        if node.op == "placeholder":
            raise Untraceable("it draws from a distribution that depends on the data or the model")
        if node not in copies:
            blank = {}
            if _reads_only_shape(node):
                like: Any = node.args[0]
                value = like.meta["val"]
                options = {"dtype": value.dtype, "device": value.device}
                blank[like] = maker.call_function(
                    aten.empty_strided.default, (value.shape, value.stride()), options
                )
            copies[node] = maker.node_copy(node, lambda source: blank.get(source) or copy(source))
        return copies[node]

    _part_dropout_from_its_input(graph)
    draws = [draw for node in graph.nodes if _is_random(node) for draw in _tensors_of(node)]
    if not draws:
        return None
    maker.output([copy(node) for node in draws])
    draw = fx.GraphModule(module, maker)
    last_input = graph.find_nodes(op="placeholder")[-1]
    for index, node in enumerate(draws):
        with graph.inserting_after(last_input):
            last_input = graph.placeholder(f"draw_{index}")
        last_input.meta = node.meta
        node.replace_all_uses_with(last_input)
    graph.eliminate_dead_code(lambda node: node.op in ("placeholder", "output"))
    return draw


def _part_dropout_from_its_input(graph: fx.Graph) -> None:
    """A GPU's dropout draws and multiplies in one kernel. Given ones, that kernel draws the same mask."""
    for node in graph.find_nodes(op="call_function", target=aten.native_dropout.default):
        given = node.args[0]
        with graph.inserting_before(node):
            node.update_arg(0, graph.call_function(aten.ones_like.default, (given,)))
        for mask in [user for user in node.users if user.args[1] == 0]:
            with graph.inserting_after(mask):
                dropped = graph.call_function(aten.mul.Tensor)
            mask.replace_all_uses_with(dropped, propagate_meta=True)
            dropped.args = (given, mask)


def _tensors_of(draw: fx.Node) -> list[fx.Node]:
    return list(draw.users) if isinstance(draw.meta["val"], tuple) else [_with_reinterpretation(draw)]


def _is_random(node: fx.Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


def _reads_only_shape(node: fx.Node) -> bool:
    return (
        node.target is aten.bernoulli.p or getattr(node.target, "overloadpacket", None) in _SHAPE_ONLY_PACKETS
    )


def _with_reinterpretation(node: fx.Node) -> fx.Node:
    """Reading random words as another type belongs to the draw: Inductor cannot vectorise 16-bit integers."""
    users = list(node.users)
    if len(users) == 1 and users[0].target in (aten.view.dtype, aten.detach.default, CONVERT):
        return _with_reinterpretation(users[0])
    return node
