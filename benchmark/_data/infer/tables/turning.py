"""Tables that keep their samples in columns, and their labels or groups in a row."""

from collections import Counter
from collections.abc import Set
from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Axis, Block
from benchmark._data.infer.tables.sheet import is_measurement
from benchmark._data.readers.numbers import is_word


def upright(
    table: Block,
    label_name: str | None,
    ids: Set[str] = frozenset(),
    samples_in: str | None = None,
    by_number: bool = True,
) -> Block:
    """The table with samples in rows, if a row that is no feature shows that they are in columns."""
    wanted = names.key(label_name or "label")
    headings = [] if table.columns.names is None else table.columns.names.tolist()
    first = table.values[:, 0].tolist()
    keys = [names.key(cell) for cell in first]
    counts = Counter(keys)
    in_columns = samples_in == "columns" or len(ids & set(headings)) > max(len(headings) / 2, 2)
    has_labels = any(map(names.is_label_column, headings)) and counts[wanted] != 1
    if not in_columns and (has_labels or wanted in map(names.key, headings)):
        return table

    def is_no_feature(i: int) -> bool:
        is_counted = in_columns and by_number and str(table.rows.numbers[i]) == wanted
        if keys[i] == wanted or (is_counted and is_word(first[i])):
            return True
        if names.is_label_column(first[i]) or names.is_group(first[i]) or names.is_split(first[i]):
            return samples_in != "rows" and not is_measurement(table.values[i, 1:].tolist(), table.decimal)
        return in_columns and all(is_word(cell) for cell in table.values[i, :4].tolist())

    if any(counts[key] == 1 and is_no_feature(i) for i, key in enumerate(keys)):
        return replace(flipped(table), samples_in="rows")
    return table


def flipped(table: Block) -> Block:
    body = table.take_columns(slice(1, None))
    cells, headings, lines = body.values.T, table.values[:, 0].tolist(), table.rows.numbers
    if body.columns.names is not None:
        cells = np.column_stack([body.columns.names.astype(cells.dtype), cells])
        headings, lines = (
            ["" if body.columns.automatic else "id", *headings],
            np.insert(lines, 0, lines[0] - 1),
        )
    columns = Axis(table.rows.word, lines, np.array(headings, dtype=str))
    return replace(table, values=cells, rows=Axis(table.columns.word, body.columns.numbers), columns=columns)
