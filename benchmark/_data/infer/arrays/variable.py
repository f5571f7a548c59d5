"""The variables of an array file: their kinds, and views made from them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Axis, Block, Column
from benchmark._data.infer import labels
from benchmark._data.limits import Budget
from benchmark._data.readers.values import CellArray, Unreadable
from benchmark._errors import BenchError


@dataclass(frozen=True, eq=False)
class Variable:
    name: str  # Without `_train` or `_test`.
    place: str  # As in the file.
    value: Any

    @property
    def short(self) -> str:
        """The name without its struct."""
        return self.name.rsplit(".", 1)[-1]

    @property
    def column(self) -> Column:
        return Column.plain(self.place, self.value, self.short)

    @property
    def members(self) -> list["Variable"]:
        """The elements of a cell, or else the variable itself."""
        if not isinstance(self.value, CellArray):
            return [self]
        items = enumerate(self.value.items, 1)
        return [Variable(f"view{i}", f"{self.place}{{{i}}}", item) for i, item in items]

    def __str__(self) -> str:
        if isinstance(self.value, Unreadable):
            return f"{self.place} (unreadable)"
        kind = "cell " if isinstance(self.value, CellArray) else "" if is_numeric(self.value) else "text "
        return f"{self.place} ({kind}{' x '.join(map(str, self.value.shape)) or 'scalar'})"


def array_block(name: str, place: str, value: Any) -> Block:
    """A view from an array, which must hold real numbers."""
    if isinstance(value, Unreadable):
        raise BenchError(f"{place} {value.reason}")
    if isinstance(value, CellArray) and len(value.items) == 1:
        return array_block(name, place, value.items[0])
    if not is_numeric(value) or value.dtype.kind == "c":
        kind = (
            "a cell" if isinstance(value, CellArray) else "complex numbers" if is_numeric(value) else "text"
        )
        raise BenchError(
            f"{place} holds {kind}, but a view must be a matrix of real numbers; convert it first"
        )
    if 0 in value.shape:
        raise BenchError(f"{place} is empty; fill it, or leave it out with views = [...] in a card")
    # A sparse matrix may be of any shape at no cost, until it is numbered and made dense.
    Budget().spend(math.prod(value.shape), f"{place} ({' x '.join(map(str, value.shape))})")
    if value.ndim < 2:
        value = value.reshape(-1, 1)
    return Block(name, place, value, Axis.plain("row", value.shape[0]), Axis.plain("column", value.shape[-1]))


def side_by_side(name: str, variables: list[Variable]) -> Block:
    """Vectors of one length as the named columns of a matrix."""
    members = [m for v in sorted(variables, key=lambda v: names.natural(v.name)) for m in v.members]
    values = np.column_stack([member.value.ravel() for member in members])
    block = array_block(name, names.listing(v.place for v in variables), values)
    return replace(block, columns=replace(block.columns, names=np.array([m.short for m in members])))


def is_triplets(value: Any, samples: int) -> bool:
    """Whether it lists a sparse matrix of that many samples as row, column and value."""
    if not (isinstance(value, np.ndarray) and is_matrix(value) and value.ndim == 2 and 3 in value.shape):
        return False
    places = (value if value.shape[1] == 3 else value.T)[:, :2].real.astype(float)
    is_whole = ((places >= 0) & (places == np.floor(places))).all()
    reaches = any(samples / 2 <= last <= samples for last in places.max(0))
    return bool(samples and samples not in value.shape and len(places) > 3 and is_whole and reaches)


def check_triplets(variables: list[Variable], samples: int) -> None:
    if found := [member for v in variables for member in v.members if is_triplets(member.value, samples)]:
        raise BenchError(
            f"{names.listing(found)} look like row, column and value triplets; save each as a "
            "sparse matrix (MATLAB: spconvert; Python: scipy.sparse.coo_array)"
        )


def is_numeric(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "biufc"


def is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and labels.is_vector(value)


def is_text(value: Any) -> bool:
    return is_vector(value) and value.dtype.kind == "U"


def is_matrix(value: Any) -> bool:
    return is_numeric(value) and sum(length > 1 for length in value.shape) > 1


def is_binary(value: Any) -> bool:
    return is_numeric(value) and bool(
        np.isin(value if isinstance(value, np.ndarray) else value.data, (0, 1)).all()
    )


def is_square(value: Any, side: int) -> bool:
    return tuple(value.shape) == (side, side)


def holds_matrices(value: Any) -> bool:
    if isinstance(value, CellArray):
        return any(is_numeric(item) and math.prod(item.shape) > 1 for item in value.items)
    return is_matrix(value)


def is_flag(variable: Variable) -> bool:
    """True for `mask2` and `has_audio`, and not for `train_mask`."""
    rest = names.without_mask_word(variable.short)
    return rest not in ("", names.key(variable.short)) and not names.part_named(rest)
