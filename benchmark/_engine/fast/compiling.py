"""Compiles a traced graph to a shared library with AOTInductor, and keeps it between runs.

A library is found by a hash of the graph itself, so it can never be stale, and loading one needs neither
Inductor nor a compiler's start-up.
"""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, fx

from benchmark._engine import processor, torch_internals
from benchmark._engine.fast import libraries, products
from benchmark._engine.fast.rewriting import copy_of, spell_out_tiny_products

_OPTIONS = {
    "compile_threads": 1,
    "pattern_matcher": False,  # Its oneDNN fusions assume constant weights.
    "cpp.dynamic_threads": False,
    "cpp.enable_floating_point_contract_flag": "fast",
    "realize_reads_threshold": 1,  # Or a row's value is computed again for each of its columns.
    "aot_inductor.enable_line_tables": False,
    "aot_inductor.compile_wrapper_opt_level": "O0",  # The wrapper only calls kernels, and is long.
}


def compiled(graph: fx.GraphModule, example: Sequence[Tensor]) -> Callable[..., Sequence[Tensor]]:
    """`graph` as native code for contiguous inputs like `example`."""
    graph = copy_of(graph)
    spell_out_tiny_products(graph)
    factors = _lift_factors(graph)
    example = [*example, *factors]
    if own_products := any(map(products.takes, graph.graph.nodes)):
        products.load()

    def build(library: Path) -> None:
        options = _OPTIONS | {"aot_inductor.output_path": str(library)}
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch_internals.build_library(
                graph, example, options, lambda x: own_products and products.takes(x)
            )

    run = torch_internals.load_library(libraries.kept(_source(graph, example), build), example[0].device)
    return lambda *inputs: run([*inputs, *factors])


def _lift_factors(module: fx.GraphModule) -> list[Tensor]:
    """Turn the weights of loss terms into further inputs, so that a sweep over them shares one library."""
    graph = module.graph
    last = graph.find_nodes(op="placeholder")[-1]
    factors: list[Tensor] = []
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.mul.Tensor):
        (term, factor), value = node.args, node.meta["val"]
        if isinstance(factor, float) and value.dim() <= 1 and term.meta["val"].dtype == value.dtype:
            with graph.inserting_after(last):
                last = graph.placeholder(f"factor_{len(factors)}")
            last.meta["val"] = value.new_empty(())
            node.args = (term, last)
            factors.append(torch.tensor(factor, dtype=value.dtype, device=value.device))
    module.recompile()
    return factors


def _source(graph: fx.GraphModule, example: Sequence[Tensor]) -> object:
    layouts = [(x.shape, x.stride(), x.dtype, x.device.type) for x in example]
    constants = [getattr(graph, node.target) for node in graph.graph.find_nodes(op="get_attr")]
    # The nodes of a cluster share a cache, but not always a kind of processor.
    setting = (torch.__version__, torch.get_num_threads(), processor.instruction_sets(), _OPTIONS)
    own_products = list(map(products.takes, graph.graph.nodes))
    return graph.code, layouts, [(x.dtype, x.tolist()) for x in constants], setting, own_products
