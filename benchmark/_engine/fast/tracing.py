"""Turns one seed's step into a graph for a whole stack. All use of `make_fx`, an unstable API, is here.

The step is traced with its backward pass, made free of mutation, relieved of its random draws, and mapped
over the seeds with `vmap`. Whatever cannot be traced faithfully raises `Untraceable`.
"""

import inspect
import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx
from torch.distributions import Distribution

from benchmark._api.neural import attributes_restored
from benchmark._engine.fast.draws import Untraceable, extract_draws
from benchmark._engine.kernels import use_onednn
from benchmark._engine.python_state import GENERATORS, difference, reachable_state
from benchmark._engine.step import Inputs, Step
from benchmark._engine.tensors import stacked, swapped, tensors_of

aten = torch.ops.aten


@dataclass(frozen=True)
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
_recent: deque[tuple[list[Any], Trace]] = deque(maxlen=8)


def trace(step: Step, inputs: Inputs, seeds: int) -> Trace:
    """Trace `step` on one seed's `inputs`, for a stack of `seeds`."""
    own = tensors_of(step.model)
    if hooked := next((name for name, tensor in own.items() if tensor._backward_hooks), None):
        raise Untraceable(f"{hooked} has a gradient hook")
    before = reachable_state(step.model, step.function)
    identity = _identity(step, inputs, seeds, before)
    if reused := next((known for other, known in _recent if other == identity), None):
        return reused
    try:
        with attributes_restored(step.model), _quietly():  # No fake tensor may stay behind.
            result = _trace(step, inputs, seeds)
            changed = difference(before, reachable_state(step.model, step.function))
        if changed:
            raise Untraceable(f"a step changes {changed}")
    except (Untraceable, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        reads = "DataDependent" in type(error).__name__ or "Dynamic" in type(error).__name__
        reason = str(error).strip().partition("\n")[0][:120]
        raise Untraceable("its Python code depends on a tensor's value" if reads else reason) from error
    _recent.append((identity, result))
    return result


def _identity(step: Step, inputs: Inputs, seeds: int, state: dict[str, Any]) -> list[Any]:
    """All that a trace depends on. Only a method of the model can be told to be the same in another model."""
    model = step.model
    function = (
        step.function.__func__
        if inspect.ismethod(step.function) and step.function.__self__ is model
        else object()
    )
    return [
        (function, step.trained, step.epochs, step.train_mode, step.bfloat16, seeds),
        [(type(module), module.training) for module in model.modules()],
        [(x.shape, x.dtype, x.device) for x in (*inputs.views, *tensors_of(model).values())],
        {name: value for name, value in state.items() if name != GENERATORS},
    ]


def _trace(step: Step, inputs: Inputs, seeds: int) -> Trace:
    own = tensors_of(step.model)
    buffers = [name for name, tensor in own.items() if not isinstance(tensor, torch.nn.Parameter)]
    seen: dict[str, tuple[str, ...]] = {}

    def one_seed(*flat: Tensor) -> list[Tensor]:
        tensors = {
            name: tensor.clone() if name in buffers else tensor.detach().requires_grad_(name in trained)
            for name, tensor in zip(own, flat, strict=False)
        }
        batch = Inputs.of([x.clone() for x in flat[len(own) :]])
        storages = {name: (tensor, tensor.untyped_storage()._cdata) for name, tensor in tensors.items()}
        with swapped(step.model, tensors):
            outcome = step(batch)
        for name, (tensor, storage) in storages.items():
            if tensor.untyped_storage()._cdata != storage:  # A trace does not record this.
                raise Untraceable(f"a step assigns to {name}.data")
            if name not in buffers and (
                tensors[name] is not tensor or tensor.requires_grad != (name in trained)
            ):
                raise Untraceable(f"a step replaces or freezes {name}")
        if any(tensors[name].shape != own[name].shape for name in buffers):
            raise Untraceable("a step changes the shape of a buffer")
        seen.update(terms=outcome.names, gradients=tuple(outcome.gradients))
        terms = [] if outcome.terms is None else [outcome.terms]
        return [*terms, *outcome.gradients.values(), *(tensors[name].detach() for name in buffers)]

    trained = [name for name in step.trained or () if own[name].requires_grad]
    example = [x.detach() for x in (*own.values(), *inputs.flat())]
    graph = _record(one_seed, example)
    _refuse_hidden_tensors(graph, own)
    if _mutates(graph):
        graph = _record(torch.func.functionalize(graph), example)
    if _mutates(graph):
        raise Untraceable("a step changes a parameter or an outside tensor in place")
    draw = extract_draws(graph)
    _simplify(graph)
    updated = _keep_changed_buffers(graph, list(own), buffers)

    pointwise = [
        node for node in graph.graph.nodes if torch.Tag.pointwise in getattr(node.target, "tags", ())
    ]
    elements = sum(x.numel() for node in pointwise if torch.is_tensor(x := node.meta.get("val")))

    draws = list(draw()) if draw else []
    if seeds > 1:
        axes = (*[0] * (len(example) - 1), None, *[0] * len(draws))
        mapped = torch.vmap(graph, axes)
        shapes = [
            x if axis is None else stacked([x] * seeds) for x, axis in zip(example + draws, axes, strict=True)
        ]
        graph = _record(lambda *flat: [out.contiguous() for out in mapped(*flat)], shapes)
        _simplify(graph)
    use_onednn(graph)
    return Trace(graph, draw, tuple(own), seen["terms"], seen["gradients"], updated, elements)


def _record(function: Callable[..., Any], example: Sequence[Tensor]) -> fx.GraphModule:
    from torch._decomp import get_decompositions
    from torch.fx.experimental.proxy_tensor import make_fx

    # BatchNorm's kernel updates its statistics without declaring it, so it is spelt out.
    table: dict[Any, Any] = dict(
        get_decompositions([aten.native_batch_norm, aten.native_batch_norm_backward])
    )
    table[aten.copy.default] = lambda old, new, *_: new.to(old.dtype).expand(old.shape).clone()

    def flat(tensors: list[Tensor]) -> Any:
        return function(*tensors)

    graph = make_fx(flat, table, tracing_mode="fake", _allow_non_fake_inputs=True)(list(example))
    graph.graph.set_codegen(fx.graph.CodeGen())  # Plain positional arguments, with no unpacking per call.
    graph.recompile()
    return graph


@contextmanager
def _quietly() -> Iterator[None]:
    """Failures end in one notice, not in torch's own logs. Distributions must not validate fake tensors."""
    validating, silenced = Distribution._validate_args, logging.root.manager.disable
    Distribution.set_default_validate_args(False)
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), torch.backends.cudnn.flags(enabled=False):
            yield
    finally:
        Distribution.set_default_validate_args(validating)
        logging.disable(silenced)


def _mutates(module: fx.GraphModule) -> bool:
    return any(
        isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable
        for node in module.graph.nodes
    )


def _refuse_hidden_tensors(module: fx.GraphModule, own: dict[str, Tensor]) -> None:
    """A model's tensor that the step reaches through a list or a closure would be frozen as a constant."""
    storages = {tensor.untyped_storage()._cdata: name for name, tensor in own.items()}
    for node in module.graph.find_nodes(op="get_attr"):
        constant = getattr(module, node.target)
        if not isinstance(constant, Tensor):
            raise Untraceable("a step uses a generator of its own")
        if name := storages.get(constant.untyped_storage()._cdata):
            raise Untraceable(f"a step reaches {name} other than through its module")


def _simplify(module: fx.GraphModule) -> None:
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
    module.recompile()


def _keep_changed_buffers(module: fx.GraphModule, names: list[str], buffers: list[str]) -> tuple[str, ...]:
    given = dict(zip(names, module.graph.find_nodes(op="placeholder"), strict=False))
    output = module.graph.output_node()
    results = list(output.args[0])  # type: ignore[arg-type]
    split = len(results) - len(buffers)
    changed = {
        name: node for name, node in zip(buffers, results[split:], strict=True) if node is not given[name]
    }
    with module.graph.inserting_before(output):  # One buffer's new value may be another's old one.
        fresh = [module.graph.call_function(aten.clone.default, (node,)) for node in changed.values()]
    output.args = ([*results[:split], *fresh],)
    module.recompile()
    return tuple(changed)
