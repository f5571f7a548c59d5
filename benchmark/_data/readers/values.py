"""What readers of array files return.

A variable is a NumPy array of numbers or text, a SciPy sparse matrix, a `CellArray` or `Unreadable`.
A struct's fields are variables of their own, named `struct.field`.
"""

import errno
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmark._errors import BenchError


@dataclass(frozen=True)
class CellArray:
    items: tuple[Any, ...]  # In MATLAB's order, down the columns.
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Unreadable:
    reason: str  # Follows the variable's name, and ends with the fix.


@dataclass(frozen=True, eq=False)
class NamedMatrix:
    values: Any  # [samples, features]
    samples: np.ndarray
    features: np.ndarray


MATLAB_OBJECT = Unreadable(
    "is a MATLAB object (a table, string or categorical); save it with double() or cellstr()"
)


def cell(items: list[Any], shape: tuple[int, ...]) -> Any:
    """A cell, unless it only wraps another, or holds one number or word in each place."""
    if len(items) == 1 and isinstance(items[0], CellArray | dict):
        return items[0]
    if items and all(isinstance(item, np.ndarray) and item.size <= 1 for item in items):
        if any(item.dtype.kind == "U" for item in items):
            return np.array([str(item.item()) if item.size else "" for item in items])
        return np.array([item.item() if item.size else np.nan for item in items]).reshape(shape, order="F")
    return CellArray(tuple(MATLAB_OBJECT if isinstance(item, dict) else item for item in items), shape)


def flatten(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in fields.items():
        flat.update(flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value})
    return flat


def checked_sparse(matrix: Any) -> Any:
    """SciPy trusts a sparse matrix's indices, and writes out of bounds if a damaged file lied."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("the pointers of a sparse matrix are out of order")
    return matrix


def optional_library(module: str, extra: str, place: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise BenchError(
            f"{place} needs {package} to be read ({error}); run `pip install {package}`, "
            f"or install tmur-bench with its extra [{extra}]"
        ) from None


@contextmanager
def reading(kind: str, place: str = "") -> Iterator[None]:
    """Libraries meet a damaged file with exceptions of every type; this makes them one message."""
    start = f"{place}: " if place else ""
    try:
        yield
    except (BenchError, MemoryError):
        raise
    except PermissionError as error:
        raise BenchError(f"{start}cannot be opened ({error.strerror}); check its permissions") from None
    except Exception as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise BenchError(f"{start}damaged, or not {kind} ({cause}); download or save it again") from None
