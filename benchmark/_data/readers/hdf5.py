"""MAT v7.3, which is HDF5 with every array's axes reversed."""

import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.sparse

from benchmark._data.limits import MAX_DEPTH, OBJECT_COST, Budget
from benchmark._data.readers.values import MATLAB_OBJECT, Unreadable, cell, checked_sparse
from benchmark._errors import BenchError

_ELSEWHERE = Unreadable("refers to another file; save the values themselves")


def read_mat73(path: Path, budget: Budget) -> dict[str, Any]:
    with h5py.File(path, "r", locking=False) as file:
        return _members(file, "", budget, depth=0)


def _members(group: h5py.Group, prefix: str, budget: Budget, depth: int) -> dict[str, Any]:
    return {
        name: _value(group[name], prefix + name, budget, depth + 1) if _is_here(group, name) else _ELSEWHERE
        for name in group
        if not name.startswith("#")
    }


def _is_here(group: h5py.Group, name: str) -> bool:
    return isinstance(group.get(name, getlink=True), h5py.HardLink)


def _value(node: Any, name: str, budget: Budget, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"{name} is nested too deeply")
    budget.spend(OBJECT_COST, name)
    attributes = node.attrs
    kind = attributes.get("MATLAB_class", b"")
    kind = kind.decode() if isinstance(kind, bytes) else kind
    if "MATLAB_object_decode" in attributes:
        return MATLAB_OBJECT
    if "MATLAB_sparse" in attributes:
        return _sparse(node, name, budget)
    if isinstance(node, h5py.Group):
        return _members(node, f"{name}.", budget, depth)
    if attributes.get("MATLAB_empty"):
        return np.empty(0, dtype=str if kind == "char" else float)
    if h5py.check_ref_dtype(node.dtype):
        budget.spend(math.prod(node.shape) * OBJECT_COST, name)
        references = _array(node, name, budget).ravel()
        return cell([_value(node.file[ref], name, budget, depth + 1) for ref in references], node.shape[::-1])
    values = _array(node, name, budget)
    if kind == "char":
        rows = np.atleast_2d(values.T).astype("<u2")
        return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
    if values.dtype.names:
        return Unreadable("holds complex numbers or records; save real numbers")
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr(errors="replace")[()], dtype=str)
    return values.T if kind else values


def _array(node: h5py.Dataset, name: str, budget: Budget) -> np.ndarray:
    if node.external or node.is_virtual:
        raise BenchError(f"{name} {_ELSEWHERE.reason}")
    count = max(math.prod(node.shape), math.prod(node.chunks or ()))
    budget.spend(
        count * math.ceil(node.dtype.itemsize / 8), f"{name} ({' x '.join(map(str, node.shape[::-1]))})"
    )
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
