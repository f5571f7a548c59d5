"""Builds and calls `products.cpp`, a matrix product that skips zeros."""

import ctypes
import functools
import subprocess
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, fx

from benchmark._engine import processor
from benchmark._engine.fast import libraries
from benchmark._engine.torch_internals import PRODUCTS

_SOURCE = Path(__file__).with_suffix(".cpp")
_FLAGS = ("-std=c++17", "-O3", "-mavx512f", "-mpopcnt", "-shared", "-fPIC")
_SMALLEST = 2**16  # Multiply-adds for one matrix. Below this, the call costs more than it saves.


class Unbuilt(Exception):
    """The compiler refused it."""


def takes(node: fx.Node) -> bool:
    """Whether the node is a product that suits it. Shapes and the kind of processor decide, not a clock."""
    if node.target not in PRODUCTS or node.kwargs:
        return False
    *bias, left, right = (operand.meta["val"] for operand in node.args)  # type: ignore[union-attr]
    return (
        left.is_cpu
        and left.dtype == right.dtype == torch.float32
        and left.numel() > 0
        and left.shape[-2] * right.shape[-2] * right.shape[-1] >= _SMALLEST
        and all(each.shape == right.shape[1:] for each in bias)
        and torch.get_num_threads() == 1
        and processor.has_avx512()
    )


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right + bias`, for operands like those of a node that it `takes`."""
    sizes, shape = _described(left.shape, right.shape[-1], left.stride(), right.stride())
    out, bias = left.new_empty(shape), bias if bias is None else bias.contiguous()
    load()(
        out.data_ptr(), left.data_ptr(), right.data_ptr(), bias if bias is None else bias.data_ptr(), sizes
    )
    return out


@functools.cache
def load() -> Callable[..., None]:
    """Load it into this process, where a compiled step then finds it too."""

    def build(library: Path) -> None:
        linking = ["-L", Path(torch.__file__).with_name("lib"), "-ltorch_cpu"]
        command = [libraries.compiler(), *_FLAGS, _SOURCE, "-o", library, *linking]
        if (done := subprocess.run(list(map(str, command)), capture_output=True, check=False)).returncode:
            raise Unbuilt(done.stderr.decode(errors="replace"))

    library = libraries.kept((_SOURCE.read_bytes(), _FLAGS, torch.__version__), build)
    function = ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL).bench_product
    function.argtypes, function.restype = [ctypes.c_void_p] * 5, None
    return function


@functools.cache
def _described(
    shape: tuple[int, ...], columns: int, left_strides: tuple[int, ...], right_strides: tuple[int, ...]
) -> tuple[ctypes.Array, tuple[int, ...]]:
    """The `sizes` that the C++ function takes, and the shape of its result."""
    lone = (1,) if len(shape) == 2 else ()
    sizes = (*lone, *shape, columns, *lone, *left_strides, *lone, *right_strides)
    return (ctypes.c_long * len(sizes))(*sizes), (*shape[:-1], columns)
