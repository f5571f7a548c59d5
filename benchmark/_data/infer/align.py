"""Matching the rows of several files to the same samples."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Block
from benchmark._data.infer.labels import spelling
from benchmark._errors import BenchError

ABSENT = -1


def match_rows(
    place: str, samples: Axis, others: Sequence[tuple[str, Axis]], account: Account
) -> tuple[list[np.ndarray], Axis]:
    """For each of `others`, the row of every sample or `ABSENT`; and `samples` with the IDs to keep.

    Rows are matched by ID where there are IDs, and otherwise by position. Position is trusted only if all
    the files that do have IDs list them in one order.
    """
    everything = [(place, samples), *others]
    if chosen := [
        (where, axis) for where, axis in everything if axis.names is not None and not axis.automatic
    ]:
        everything = [(where, _without_index(where, axis, *chosen[0])) for where, axis in everything]
    with_ids = [(where, axis) for where, axis in everything if axis.names is not None]
    in_one_order = all(np.array_equal(axis.names, with_ids[0][1].names) for _, axis in with_ids)  # type: ignore[arg-type]
    for where, axis in with_ids:
        _check_ids(where, axis, may_repeat=in_one_order)
    for where, axis in everything[1:]:
        if (axis.names is None or everything[0][1].names is None) and len(axis) != len(samples):
            hint = "; if a first line is a header or is data, say header = true or false in a card"
            off_by_one = abs(len(axis) - len(samples)) == 1 and "line" in (axis.word, samples.word)
            raise BenchError(
                f"{where} has {len(axis)} {'columns' if axis.word == 'column' else 'rows'} but {place} has "
                f"{len(samples)}; each needs one per sample{hint if off_by_one else ''}"
                f"{_if_no_view(where, axis)}"
            )
    in_order = np.arange(len(samples))
    if not with_ids:
        return [in_order] * len(others), samples
    first_place, first = with_ids[0]
    rows = [
        in_order if axis.names is None or in_one_order else _rows_of(first, axis) for _, axis in everything
    ]
    for (where, axis), found in zip(everything, rows, strict=True):
        if (found == ABSENT).all():
            by_position = (
                ", or match rows by position with id = false in a card" if len(axis) == len(first) else ""
            )
            raise BenchError(
                f"{where} and {first_place} share no ID ({axis.at(0)} against {first.at(0)}); "
                f"spell them alike{by_position}{_if_no_view(where, axis)}"
            )
        if not np.array_equal(found, in_order) or len(axis) != len(samples):
            if len(with_ids) < len(everything):
                bare = next(where for where, axis in everything if axis.names is None)
                raise BenchError(
                    f"{first_place} and {where} list their IDs differently, and {bare} has none to match "
                    "its rows by; add an ID column to it"
                )
            told = account.notes if axis.automatic or first.automatic else account.reading
            told.append(
                f"the rows of {where} were matched to {first_place} by {'index' if axis.automatic else 'ID'}"
            )
    return rows[1:], replace(samples, names=first.names, automatic=first.automatic)


def all_ids(samples: Axis, others: Sequence[Axis]) -> Axis:
    """`samples`, followed by those that only the others have."""
    for axis in others:
        if samples.names is not None and axis.names is not None and not (samples.automatic or axis.automatic):
            new = _rows_of(axis, samples) == ABSENT
            if not new.all():  # Files that share no ID are refused later.
                numbers = np.concatenate([samples.numbers, axis.numbers[new]])
                samples = replace(
                    samples, numbers=numbers, names=np.concatenate([samples.names, axis.names[new]])
                )
    return samples


def is_counting(cells: Sequence[str], *bases: int) -> bool:
    """Whether the cells count up from one of the `bases`."""
    return len(cells) > 0 and any(all(cell == str(i) for i, cell in enumerate(cells, b)) for b in bases)


def counts_rows(axis: Axis) -> bool:
    """Whether it has no names but 0, 1, 2, ... or 1, 2, 3, ..."""
    return axis.names is None or is_counting(axis.names.tolist(), 0, 1)


def _without_index(place: str, axis: Axis, ids_place: str, ids: Axis) -> Axis:
    """An automatic 0, 1, 2, ... says nothing when other files have real IDs, unless it may be those IDs."""
    if not (axis.automatic and counts_rows(axis)):
        return axis
    assert axis.names is not None and ids.names is not None
    if set(ids.names.tolist()) == set(axis.names.tolist()) and not counts_rows(ids):
        raise BenchError(
            f"the unnamed index of {place} holds the IDs of {ids_place} in another order, so rows could be "
            "matched by either; head it id, or match by position with id = false in a card"
        )
    return replace(axis, names=None)


def _if_no_view(place: str, axis: Axis) -> str:
    if axis.word != "line":
        return ""
    return f". If it is not about the samples, say in a card: ignore = {names.quoted([Path(place).name])}"


def _check_ids(place: str, axis: Axis, may_repeat: bool) -> None:
    assert axis.names is not None
    seen: dict[str, int] = {}
    for row, name in enumerate(axis.names.tolist()):
        if not name:
            raise BenchError(
                f"{place}, {axis.at(row)}: the ID is empty; fill it in, or delete the {axis.word}"
            )
        if seen.setdefault(name, row) != row and not may_repeat:
            raise BenchError(
                f"{place}: the ID {name!r} is in both {axis.word} {axis.numbers[seen[name]]} and {axis.word} "
                f"{axis.numbers[row]}; give each row an ID of its own, list the same IDs in the same order "
                "in every file, or pivot a table in long format"
            )


def _rows_of(samples: Axis, axis: Axis) -> np.ndarray:
    assert samples.names is not None and axis.names is not None
    wanted, held = samples.names.tolist(), axis.names.tolist()
    if not set(wanted) <= set(held):  # `7.0` for `7`, or `S1` for `s1`, provided that merges no two IDs.
        loose = [[names.fold(spelling(name)) for name in side] for side in (wanted, held)]
        if all(len(set(side)) == len(side) for side in loose):
            wanted, held = loose
    row_of = {name: row for row, name in enumerate(held)}
    return np.array([row_of.get(name, ABSENT) for name in wanted], dtype=np.int64)


def with_gaps(view: Block, length: int) -> Block:
    """Put back a table's rows of empty cells, if they turn out to be samples that lack this view."""
    gaps = view.rows.gaps[: max(length - len(view.rows), 0)]
    trailing = all(position == len(view.rows) for position, _ in view.rows.gaps[len(gaps) :])
    if not gaps or not trailing or view.rows.names is not None or len(view.rows) + len(gaps) != length:
        return view
    positions, lines = np.array(gaps).T
    order = np.insert(np.arange(len(view.rows)), positions, ABSENT)
    rows = Axis(view.rows.word, np.insert(view.rows.numbers, positions, lines))

    def spread(values: np.ndarray) -> np.ndarray:
        values = values[order]
        values[order == ABSENT] = ""
        return values

    groups = tuple(replace(column, values=spread(column.values), rows=rows) for column in view.groups)
    return replace(view, values=spread(view.values), rows=rows, groups=groups)
