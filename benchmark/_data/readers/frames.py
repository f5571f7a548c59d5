"""pandas objects: a DataFrame as a table of cells, and whether several list the same samples."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from benchmark._data.layout import TextFormat
from benchmark._data.limits import Budget
from benchmark._data.readers.tabular import RawTable, Record
from benchmark._errors import BenchError

FRAME_FORMAT = TextFormat(decimal=".", header=True, skip_lines=0)  # Nothing about these cells is a guess.
_TEXT = np.dtypes.StringDType()


def raw_table(frame: Any, place: str, budget: Budget) -> RawTable:
    """The frame without its index, to be read in `FRAME_FORMAT`. Its rows are the lines from 1."""
    headings, columns = [], []
    for heading, column in frame.items():
        cells = _cells(column, f"{place}, column {heading}", budget)
        name = "_".join(filter(None, map(str, heading))) if isinstance(heading, tuple) else str(heading)
        headings += [name] if cells.ndim == 1 else [f"{name}_{j + 1}" for j in range(cells.shape[1])]
        columns.append(cells)
    rows = [Record.of(i, cells) for i, cells in enumerate(np.column_stack(columns), 1)] if columns else []
    records = [Record.of(0, headings), *(row for row in rows if row.filled)]
    return RawTable(records, [row.line for row in rows if not row.filled])


def _cells(column: Any, place: str, budget: Budget) -> np.ndarray:
    """[rows], or [rows, length] for a column of lists, such as an embedding."""
    given = column.notna().to_numpy()
    values = column[given].to_numpy()
    if values.dtype == object and len(values) and isinstance(values[0], np.ndarray):
        if len({len(value) for value in values}) > 1:
            raise BenchError(f"{place} holds lists of different lengths; pad them, or save it without them")
        budget.spend(len(values[0]) * int((~given).sum()), place)
        values = np.stack(values)
    if values.dtype == object:  # One long text may stand for many rows.
        budget.spend(sum(len(value) for value in values.flat if isinstance(value, str | bytes)) // 8, place)
        values = np.frompyfunc(_text, 1, 1)(values)
    elif values.dtype.kind == "f":
        values = values.astype(np.float64)  # Its shortest spelling is then exact.
    cells = np.full((len(given), *values.shape[1:]), "", _TEXT)
    cells[given] = values.astype(_TEXT)
    return cells


def _text(value: Any) -> str:
    return (value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)).strip()


def check_indexes(given: Mapping[str, Any]) -> None:
    """Rows are paired by position, so refuse frames and series whose indexes pair them otherwise.

    To align them would be a guess: `reset_index` on one of two shuffled frames leaves the positions right.
    """
    indexes = {name: value.index for name, value in given.items() if hasattr(value, "iloc")}
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        if len(index) == len(other) and not index.equals(other) and _disagree(index, other):
            one, two = next((a, b) for a, b in zip(_ids(index), _ids(other), strict=True) if a != b)
            raise BenchError(
                f"the indexes of {name} and {other_name} differ, as {one} stands beside {two}; "
                "put them in one order with .loc, or pass .to_numpy() to pair rows by position"
            )


def _disagree(index: Any, other: Any) -> bool:
    ids, other_ids = _ids(index), _ids(other)
    if set(ids) == set(other_ids):
        return ids != other_ids
    if any(type(each).__name__ == "RangeIndex" and each.start == 0 for each in (index, other)):
        return False  # pandas made it up, and it names no sample.
    # Whole numbers beside unrelated names are what cross-validation leaves of such an index.
    return bool(set(ids) & set(other_ids)) or (index.dtype.kind in "iu") == (other.dtype.kind in "iu")


def _ids(index: Any) -> list[str]:
    return [str(int(name) if isinstance(name, float) and name.is_integer() else name) for name in index]
