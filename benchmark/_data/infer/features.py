"""A view's features: their names, a card's choice of them, and their order."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Axis, Block
from benchmark._data.layout import Layout
from benchmark._errors import BenchError

_SPAN = r"(\d+)(?::(\d+))?"


def pick_columns(axis: Axis, patterns: Sequence[str], place: str) -> list[int]:
    """The positions of the columns that a card lists by name, pattern or range."""
    held, positions = _folded(axis), []
    for pattern in patterns:
        if not (found := _matches(axis, held, names.fold(pattern))):
            has = names.listing(held) if held else f"{len(axis)} unnamed ones"
            raise BenchError(f"{place} has no column {pattern!r} (it has {has}); correct the card")
        positions += found
    return list(dict.fromkeys(positions))


def lacks_all(axis: Axis, patterns: Sequence[str]) -> bool:
    """False for columns that are given by number, since a narrower table does not say which are gone."""
    held = _folded(axis)
    return not any(
        re.fullmatch(_SPAN, each) or _matches(axis, held, each) for each in map(names.fold, patterns)
    )


def _folded(axis: Axis) -> list[str]:
    return [] if axis.names is None else [names.fold(name) for name in axis.names.tolist()]


def _matches(axis: Axis, held: list[str], wanted: str) -> list[int]:
    found = [i for i, name in enumerate(held) if name == wanted]
    found = found or [i for i, name in enumerate(held) if fnmatchcase(name, wanted)]
    if not found and (span := re.fullmatch(_SPAN, wanted)):
        first, last = int(span[1]), int(span[2] or span[1])
        if 1 <= first <= last <= axis.numbers.max():
            found = np.flatnonzero((axis.numbers >= first) & (axis.numbers <= last)).tolist()
    return found


def chosen_features(view: Block, layout: Layout) -> Block:
    """A view with samples in rows, cut to the features that a card picks and does not ignore."""
    if view.pick:
        view = view.take_columns(pick_columns(view.columns, view.pick, view.place))
    if not layout.ignore:
        return view
    kept = [j for j in range(len(view.columns)) if not layout.ignores(view.feature(j))]
    if not kept:
        raise BenchError(
            f"ignore leaves no feature of {view.place}; ignore the view itself, or fewer features"
        )
    return view.take_columns(kept) if len(kept) < len(view.columns) else view


def feature_names(view: Block) -> tuple[str, ...] | None:
    columns = view.columns
    if columns.names is not None and not columns.automatic:
        return tuple(columns.names.tolist())
    return view.listed_features if len(view.listed_features) == len(columns) else None


def column_order(held: Sequence[str], wanted: Sequence[str], place: str, reference: str) -> list[int]:
    """Where each of the `wanted` columns is among those `held`."""
    if list(held) == list(wanted):
        return list(range(len(held)))
    for normal in (str, names.fold, names.key):
        position = {normal(name): i for i, name in enumerate(held)}
        order = [position.get(normal(name), -1) for name in wanted]
        if -1 not in order and len(position) == len(held) and len(set(order)) == len(order):
            return order
    if lacking := [name for name, i in zip(wanted, order, strict=True) if i == -1]:
        raise BenchError(
            f"{place} lacks the column {names.listing(lacking)} of {reference} "
            f"(it has {names.listing(held)}); name the columns alike"
        )
    raise BenchError(f"{place} repeats a column name, so it cannot be matched to {reference}; rename one")
