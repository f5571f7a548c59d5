"""HDF5, and MAT v7.3, which is HDF5 with every array's axes reversed."""

import math
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.sparse

from benchmark._data.limits import MAX_DEPTH, OBJECT_COST, Budget
from benchmark._data.readers.values import MATLAB_OBJECT, Unreadable, cell, checked_sparse, flatten, reading
from benchmark._errors import BenchError

_ELSEWHERE = Unreadable("is a link, or refers to another file; save the values themselves")
_NOT_REAL = Unreadable("holds complex numbers, records or ragged rows; save a matrix of real numbers")
_MAX_REVISITS = 1000  # Groups and cells that link to the same ones multiply with every level.
_STRING_COST = 10


def read_hdf5(path: Path, budget: Budget) -> dict[str, Any]:
    with reading("an HDF5 file"), _opened(path) as file:
        return flatten(_Walk(budget).members(file, "", depth=0))


def measure_hdf5(path: Path, budget: Budget) -> None:
    """Charge all of a file to the budget, before a library that sets no limits reads it."""
    with _opened(path) as file:
        _Walk(budget).measure(file, depth=0)


def _opened(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if not re.search(r"already open|file locking|lock file", str(error)):
            raise
        raise BenchError(
            "another program has this file open for writing; close it there "
            "(if that program crashed, run `h5clear -s` on the file)"
        ) from None


class _Walk:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.visited: set[int] = set()
        self.visits = 0

    def members(self, group: h5py.Group, prefix: str, depth: int) -> dict[str, Any]:
        self.visit(group)
        return {
            name: self.value(group[name], prefix + name, depth + 1) if _is_here(group, name) else _ELSEWHERE
            for name in group
            if not name.startswith("#")
        }

    def visit(self, node: Any) -> None:
        self.visited.add(hash(node))
        self.visits += 1
        if self.visits > len(self.visited) + _MAX_REVISITS:
            raise BenchError(
                f"its groups repeat past the limit of {_MAX_REVISITS} times; save each array once"
            )

    def enter(self, name: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise BenchError(f"{name} is nested too deeply, past the limit of {MAX_DEPTH}; save it flatter")
        self.budget.spend(OBJECT_COST, name)

    def measure(self, node: Any, depth: int) -> None:
        self.enter(node.name, depth)
        if isinstance(node, h5py.Group):
            self.visit(node)
            for name in node:
                if not _is_here(node, name):
                    raise BenchError(f"{name} {_ELSEWHERE.reason}")
                self.measure(node[name], depth + 1)
        elif node.shape is not None:
            _charge(node, node.name, self.budget)

    def value(self, node: Any, name: str, depth: int) -> Any:
        self.enter(name, depth)
        attributes = node.attrs
        kind = attributes.get("MATLAB_class", b"")
        kind = kind.decode() if isinstance(kind, bytes) else kind
        if "pandas_type" in attributes:
            raise BenchError(f"{name} is a pandas table, which only pandas reads; save it with to_csv")
        if "MATLAB_object_decode" in attributes:
            return MATLAB_OBJECT
        if "MATLAB_sparse" in attributes:
            return _sparse(node, name, self.budget)
        if isinstance(node, h5py.Group):
            return self.members(node, f"{name}.", depth)
        if attributes.get("MATLAB_empty") or getattr(node, "shape", None) is None:
            return np.empty(0, dtype=str if kind == "char" else float)
        if h5py.check_ref_dtype(node.dtype):
            self.visit(node)
            self.budget.spend(math.prod(node.shape) * OBJECT_COST, name)
            references = _array(node, name, self.budget).ravel()
            return cell([self.value(node.file[ref], name, depth + 1) for ref in references], node.shape[::-1])
        if h5py.check_string_dtype(node.dtype):
            return np.strings.decode(_array(node, name, self.budget).astype(bytes), "utf-8", "replace")
        if node.dtype.kind not in "biufc":
            return _NOT_REAL
        values = _array(node, name, self.budget)
        if kind == "char":
            rows = np.atleast_2d(values.T).astype("<u2")
            return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
        return values.T if kind else values


def _is_here(group: h5py.Group, name: str) -> bool:
    return isinstance(group.get(name, getlink=True), h5py.HardLink)


def _charge(node: h5py.Dataset, name: str, budget: Budget) -> None:
    if node.external or node.is_virtual:
        raise BenchError(f"{name} {_ELSEWHERE.reason}")
    count = max(math.prod(node.shape), math.prod(node.chunks or ()))
    shape = node.shape[::-1] if "MATLAB_class" in node.attrs else node.shape
    cost = math.ceil(node.dtype.itemsize / 8) + (_STRING_COST if h5py.check_string_dtype(node.dtype) else 0)
    budget.spend(count * cost, f"{name} ({' x '.join(map(str, shape))})")


def _array(node: h5py.Dataset, name: str, budget: Budget) -> np.ndarray:
    _charge(node, name, budget)
    return np.asarray(node[()])


def _sparse(group: h5py.Group, name: str, budget: Budget) -> Any:
    # A matrix of zeros has only `jc`.
    data, rows, starts = (
        _array(group[key], name, budget).ravel() if key in group and _is_here(group, key) else np.empty(0)
        for key in ("data", "ir", "jc")
    )
    shape = (int(group.attrs["MATLAB_sparse"]), len(starts) - 1)
    return checked_sparse(
        scipy.sparse.csc_array((data, rows.astype(np.int64), starts.astype(np.int64)), shape)
    )
