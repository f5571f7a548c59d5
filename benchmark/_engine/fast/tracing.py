"""Turns one seed's step into a graph for a whole stack.

The step is traced with its backward pass, made free of mutation, relieved of its random draws, and mapped
over the seeds with `vmap`. Whatever cannot be traced faithfully raises `Untraceable`.
"""

import contextlib
import logging
import random
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx

from benchmark._engine import torch_internals
from benchmark._engine.batches import Inputs
from benchmark._engine.failures import Untraceable, first_line, is_fatal
from benchmark._engine.fast.draws import extract_draws
from benchmark._engine.fast.low_rank import Bypassed, LowRank
from benchmark._engine.fast.rewriting import simplify
from benchmark._engine.step import Step
from benchmark._engine.tensors import stacked, swapped, tensors_of
from benchmark._engine.torch_internals import record_graph, storage_id


@dataclass(frozen=True, eq=False)
class Trace:
    """`graph(*tensors, *inputs.flat(), *draws)` returns `(*terms, *gradients, *updated)`."""

    graph: fx.GraphModule
    draw: Callable[[], Sequence[Tensor]] | None  # One seed's random numbers, from torch's generator.
    tensors: tuple[str, ...]
    terms: tuple[str, ...]  # One output holds them all; there is none for a hook.
    gradients: tuple[str, ...]
    updated: tuple[str, ...]  # The buffers that the step changes.
    elements: int  # Written by one seed's element-wise operations: the work that a compiler can fuse.


# A wide model's seeds train one after another, and tracing each again would add seconds to each.
_recent: deque[tuple[list[Any], Trace]] = deque(maxlen=32)


def trace(step: Step, inputs: Inputs, seeds: int, shared: bool) -> Trace:
    """Trace `step` on one seed's `inputs`, for a stack of `seeds`. A `shared` one serves later seeds."""
    own = tensors_of(step.model)
    if hooked := next((name for name, x in own.items() if torch_internals.has_gradient_hook(x)), None):
        raise Untraceable(f"{hooked} has a gradient hook")
    generators, modules = _generators(), list(step.model.modules())
    identity = [
        (list(step.trained), step.epochs, step.clip_norm, step.bfloat16, step.position, seeds),
        (step.model.config, step.model.shape, [(type(module), module.training) for module in modules]),
        [(x.shape, x.stride(), x.dtype, x.device, x.requires_grad) for x in (*inputs.views, *own.values())],
    ]
    if reused := next((known for other, known in _recent if shared and other == identity), None):
        return reused
    try:
        with _quietly():
            try:
                result = _trace(step, inputs, seeds, LowRank)
            except Bypassed:
                result = _trace(step, inputs, seeds, contextlib.nullcontext)
        if generators != _generators():
            raise Untraceable("a step uses the global random generator of Python or NumPy")
    except Exception as error:
        if isinstance(error, Untraceable) or is_fatal(error):
            raise
        reads = "DataDependent" in type(error).__name__ or "Dynamic" in type(error).__name__
        raise Untraceable(
            "its Python code depends on a tensor's value" if reads else first_line(error)
        ) from error
    if shared:
        _recent.append((identity, result))
    return result


def _generators() -> tuple[Any, ...]:
    _, words, *position = np.random.get_state()  # noqa: NPY002
    return random.getstate(), np.asarray(words).tobytes(), position


def _trace(step: Step, inputs: Inputs, seeds: int, mode: Callable[[], Any]) -> Trace:
    own = tensors_of(step.model)
    buffers = [name for name, tensor in own.items() if not isinstance(tensor, torch.nn.Parameter)]
    trained = [name for name in step.trained if own[name].requires_grad]
    seen: dict[str, tuple[str, ...]] = {}

    def one_seed(*flat: Tensor) -> list[Tensor]:
        given = {
            name: tensor.clone() if name in buffers else tensor.detach().requires_grad_(name in trained)
            for name, tensor in zip(own, flat, strict=False)
        }
        tensors, storages = dict(given), {name: storage_id(tensor) for name, tensor in given.items()}
        with swapped(step.model, tensors), mode():
            batch = Inputs.of([x.clone() for x in flat[len(own) :]])
            result = step(batch, parameters={name: given[name] for name in trained})
        holders = Counter(map(storage_id, tensors.values()))
        for name, tensor in given.items():  # A trace records none of these.
            if storage_id(tensor) != storages[name]:
                raise Untraceable(f"a step assigns to {name}.data")
            if name not in buffers and (
                tensors[name] is not tensor or tensor.requires_grad != (name in trained)
            ):
                raise Untraceable(f"a step replaces or freezes {name}")
            if not torch.is_tensor(new := tensors[name]) or (new.shape, new.dtype) != (
                tensor.shape,
                tensor.dtype,
            ):
                raise Untraceable(f"a step changes the shape or dtype of {name}")
            if new is not tensor and holders[storage_id(new)] > 1:
                raise Untraceable(f"a step makes {name} share memory with another tensor")
        seen.update(terms=result.names, gradients=tuple(result.gradients))
        terms = [] if result.terms is None else [result.terms]
        return [*terms, *result.gradients.values(), *(tensors[name].detach() for name in buffers)]

    example = [x.detach() for x in (*own.values(), *inputs.flat())]
    graph = record_graph(one_seed, example)
    _take_in_constants(graph, own)
    if _mutates(graph):
        graph.recompile()
        graph = record_graph(torch.func.functionalize(graph), example)
    if _mutates(graph):
        raise Untraceable("a step changes a parameter or an outside tensor in place")
    draw = extract_draws(graph)
    simplify(graph)
    updated = _keep_changed_buffers(graph, list(own), buffers)

    pointwise = [
        node for node in graph.graph.nodes if torch.Tag.pointwise in getattr(node.target, "tags", ())
    ]
    elements = sum(x.numel() for node in pointwise if torch.is_tensor(x := node.meta.get("val")))

    if seeds > 1:
        graph.recompile()
        graph = _for_stack(graph, example, list(draw()) if draw else [], seeds)
    graph.recompile()
    return Trace(graph, draw, tuple(own), seen["terms"], seen["gradients"], updated, elements)


def _for_stack(
    graph: fx.GraphModule, example: list[Tensor], draws: list[Tensor], seeds: int
) -> fx.GraphModule:
    axes = (*[0] * (len(example) - 1), None, *[0] * len(draws))  # All seeds are at the same epoch.
    mapped = torch.vmap(graph, axes)
    shapes = [
        x if axis is None else stacked([x] * seeds) for x, axis in zip(example + draws, axes, strict=True)
    ]
    graph = record_graph(lambda *flat: [out.contiguous() for out in mapped(*flat)], shapes)
    simplify(graph)
    return graph


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Failures end in one notice, not in torch's own logs. Distributions must not validate fake tensors."""
    silenced = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            torch.backends.cudnn.flags(enabled=False),
            torch_internals.unvalidated_distributions(),
        ):
            yield
    finally:
        logging.disable(silenced)


def _mutates(module: fx.GraphModule) -> bool:
    return any(torch_internals.mutates(node.target) for node in module.graph.nodes)


def _take_in_constants(module: fx.GraphModule, own: dict[str, Tensor]) -> None:
    """Give the graph its own copy of each outside tensor, since a later seed may use the same graph."""
    storages = {storage_id(tensor): name for name, tensor in own.items()}
    for node in module.graph.find_nodes(op="get_attr"):
        constant = getattr(module, node.target)
        if not isinstance(constant, Tensor):
            raise Untraceable("a step uses a generator of its own")
        if name := storages.get(storage_id(constant)):  # Through a list or a closure. It would be frozen.
            raise Untraceable(f"a step reaches {name} other than through its module")
        if not isinstance(constant, torch.nn.Parameter):
            setattr(module, node.target, constant.detach().clone())


def _keep_changed_buffers(module: fx.GraphModule, names: list[str], buffers: list[str]) -> tuple[str, ...]:
    given = dict(zip(names, module.graph.find_nodes(op="placeholder"), strict=False))
    output = module.graph.output_node()
    results = list(output.args[0])  # type: ignore[arg-type]
    split = len(results) - len(buffers)
    changed = {
        name: node for name, node in zip(buffers, results[split:], strict=True) if node is not given[name]
    }
    with module.graph.inserting_before(output):  # One buffer's new value may be another's old one.
        fresh = [
            module.graph.call_function(torch.ops.aten.clone.default, (node,)) for node in changed.values()
        ]
    output.args = ([*results[:split], *fresh],)
    return tuple(changed)
