"""Whether a view keeps its samples in rows or in columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmark._data.draft import Account, Axis, Block
from benchmark._data.infer.align import counts_rows
from benchmark._errors import BenchError


def orient(views: list[Block], evidence: Callable[[int, Block], str | None], account: Account) -> list[Block]:
    """The views with samples in rows. One for which there is no evidence follows the others."""
    sides = [view.samples_in or evidence(i, view) for i, view in enumerate(views)]
    known = {side for side in sides if side}
    if len(known) > 1 and not all(view.samples_in for view in views):
        turned = ", ".join(view.place for view, side in zip(views, sides, strict=True) if side == "columns")
        account.notes.append(f"read {turned} with samples in columns, unlike the other views")
    oriented = []
    for view, side in zip(views, sides, strict=True):
        if side is None and len(known) != 1 and not _is_symmetric(view):
            raise BenchError(
                f"{view.place} is {' x '.join(map(str, view.values.shape))}, "
                "so its samples could be in rows or "
                'in columns; say which in a card: samples_in = "rows" or "columns"'
            )
        side = side or max(known, default="rows")
        view = _flattened(view, side, account) if view.values.ndim > 2 else view
        oriented.append(replace(view.transposed() if side == "columns" else view, samples_in=side))
    return oriented


def side_by_count(view: Block, samples: Axis) -> str | None:
    """The side that has the labels' IDs, or else their length. If neither has, a later check says so."""
    if samples.names is not None and not samples.automatic:
        ids = set(samples.names.tolist())
        in_rows, in_columns = (
            0 if axis.names is None or counts_rows(axis) else len(ids.intersection(axis.names.tolist()))
            for axis in (view.rows, view.columns)
        )
        if in_rows != in_columns and max(in_rows, in_columns) > len(ids) / 2:
            return "rows" if in_rows > in_columns else "columns"
    rows, columns = (abs(len(axis) - len(samples)) for axis in (view.rows, view.columns))
    if rows == columns == 0:
        return None
    return "columns" if columns < rows and columns <= len(samples) / 10 else "rows"


def _is_symmetric(view: Block) -> bool:
    values = view.values
    return values.ndim == 2 and values.shape[0] == values.shape[1] and not (values != values.T).sum()


def _flattened(view: Block, side: str, account: Account) -> Block:
    """Images and the like become one row of features each."""
    account.notes.append(f"{view.place} ({' x '.join(map(str, view.values.shape))}) was flattened per sample")
    values = np.moveaxis(view.values, 0 if side == "rows" else -1, 0)
    values = values.reshape(len(values), -1)
    features = Axis.plain("feature", values.shape[1])
    if side == "rows":
        return replace(view, values=values, columns=features)
    return replace(view, values=values.T, rows=features)
