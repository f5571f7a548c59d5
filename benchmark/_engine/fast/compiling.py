"""Compiles a traced graph to a shared library with AOTInductor, and keeps it between runs.

A library is found by a hash of the graph itself, so it can never be stale, and loading one needs neither
Inductor nor a compiler's start-up.
"""

import hashlib
import logging
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from filelock import FileLock
from torch import Tensor, fx

from benchmark._api import torch_internals
from benchmark._engine import processor
from benchmark._engine.fast.rewriting import copy_of, spell_out_tiny_products
from benchmark._files import atomic
from benchmark._paths import cache_dir

log = logging.getLogger("benchmark")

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
    graph = copy_of(graph)
    spell_out_tiny_products(graph)
    factors = _lift_factors(graph)
    example = [*example, *factors]
    library = cache_dir() / "compiled" / f"{_key(graph, example)}.so"
    if not _is_whole(library):
        library.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(library.with_suffix(".lock")):
            if not _is_whole(library):
                if library.exists():
                    log.warning("warning: %s is damaged, so it is compiled again", library)
                _build(graph, example, library)
    run = torch_internals.load_library(library, example[0].device)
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


def _build(graph: fx.GraphModule, example: Sequence[Tensor], library: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"), torch.no_grad():
        built = Path(folder) / "step.so"
        torch_internals.build_library(graph, example, _OPTIONS | {"aot_inductor.output_path": str(built)})
        with atomic(library) as scratch:
            shutil.copy(built, scratch)
        with atomic(library.with_suffix(".sha256")) as scratch:
            scratch.write_bytes(_checksum(built))


def _is_whole(library: Path) -> bool:
    """Loading a library that is cut short would kill the process."""
    try:
        return library.with_suffix(".sha256").read_bytes() == _checksum(library)
    except FileNotFoundError:
        return False


def _checksum(library: Path) -> bytes:
    return hashlib.sha256(library.read_bytes()).hexdigest().encode()


def _key(graph: fx.GraphModule, example: Sequence[Tensor]) -> str:
    layouts = [(x.shape, x.stride(), x.dtype, x.device.type) for x in example]
    # The nodes of a cluster share a cache, but not always a kind of processor.
    setting = (torch.__version__, torch.get_num_threads(), processor.instruction_sets(), _OPTIONS)
    sha = hashlib.sha256(repr((graph.code, layouts, setting)).encode())
    for node in graph.graph.find_nodes(op="get_attr"):
        constant = getattr(graph, node.target)
        sha.update(repr((constant.dtype, constant.tolist())).encode())
    return sha.hexdigest()[:32]
