"""Compiles a traced graph to a shared library with AOTInductor, and keeps it between runs.

A library is found by a hash of the graph itself, so it can never be stale, and loading one needs neither
Inductor nor a compiler's start-up.
"""

import functools
import hashlib
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from torch import Tensor, fx

from benchmark._engine import processor
from benchmark._engine.kernels import spell_out_tiny_products
from benchmark._files import atomic
from benchmark._paths import cache_dir

_OPTIONS = {
    "compile_threads": 1,
    "pattern_matcher": False,  # Its oneDNN fusions assume constant weights.
    "cpp.dynamic_threads": False,
    "cpp.enable_floating_point_contract_flag": "fast",
    "realize_reads_threshold": 1,  # Or a row's value is computed again for each of its columns.
    "aot_inductor.enable_line_tables": False,
    "aot_inductor.compile_wrapper_opt_level": "O0",  # The wrapper only calls kernels, and is long.
}


def has_compiler() -> bool:
    default = "clang++" if sys.platform == "darwin" else "g++"
    return sys.platform != "win32" and shutil.which(os.environ.get("CXX", default)) is not None


def compiled(graph: fx.GraphModule, example: Sequence[Tensor]) -> Callable[..., Sequence[Tensor]]:
    """`graph` as native code for contiguous inputs like `example`."""
    graph = fx.GraphModule(graph, _copy(graph.graph))
    spell_out_tiny_products(graph)
    factors = _lift_factors(graph)
    example = [*example, *factors]
    library = cache_dir() / "compiled" / f"{_key(graph, example)}.so"
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(library.with_suffix(".lock")):
            if not library.exists():
                _build(graph, example, library)
    device = example[0].device
    if device.type == "cuda":
        runner = torch._C._aoti.AOTIModelContainerRunnerCuda(str(library), 1, str(device))
        return lambda *inputs: runner.run([*inputs, *factors])
    on_cpu = torch._C._aoti.AOTIModelContainerRunnerCpu(str(library), 1)
    return lambda *inputs: on_cpu.run([*inputs, *factors])


def _copy(graph: fx.Graph) -> fx.Graph:
    duplicate = fx.Graph()
    duplicate.output(duplicate.graph_copy(graph, {}))
    return duplicate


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


def _build(graph: fx.GraphModule, example: Sequence[Tensor], library: Path) -> None:
    from torch._inductor.compile_fx import compile_fx_aot

    _allow_changing_onednn_weights()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"), torch.no_grad():
        options = _OPTIONS | {"aot_inductor.output_path": f"{folder}/step.so"}
        compile_fx_aot(graph, list(example), config_patches=options)
        with atomic(library) as scratch:
            shutil.copy(f"{folder}/step.so", scratch)


@functools.cache
def _allow_changing_onednn_weights() -> None:
    """Inductor's own rule for oneDNN's linear layer is for inference, and takes only constant weights."""
    if not torch.backends.mkldnn.is_available():
        return
    from torch._inductor import ir, lowering, mkldnn_ir

    def linear(x: Any, weight: Any, bias: Any, *_: Any) -> Any:
        # oneDNN reads transposed operands well, while a transposition fused into a kernel makes it crawl.
        inputs = [ir.ExternKernel.realize_input(each) for each in (x, weight, bias) if each is not None]
        layout = ir.FixedLayout(x.get_device(), x.get_dtype(), [x.get_size()[0], weight.get_size()[0]])
        constants = [None] * (bias is None) + ["none", [-1], ""]
        return ir.TensorBox.create(
            mkldnn_ir._create_output_node(mkldnn_ir.LinearUnary(layout, inputs, constants))
        )

    lowering.lowerings[torch.ops.mkldnn._linear_pointwise.default] = linear


def _key(graph: fx.GraphModule, example: Sequence[Tensor]) -> str:
    layouts = [(x.shape, x.stride(), x.dtype, x.device.type) for x in example]
    # The nodes of a cluster share a cache, but not always a kind of processor.
    setting = (torch.__version__, torch.get_num_threads(), processor.instruction_sets(), _OPTIONS)
    sha = hashlib.sha256(repr((graph.code, layouts, setting)).encode())
    for node in graph.graph.find_nodes(op="get_attr"):
        constant = getattr(graph, node.target)
        sha.update(repr((constant.dtype, constant.tolist())).encode())
    return sha.hexdigest()[:32]
