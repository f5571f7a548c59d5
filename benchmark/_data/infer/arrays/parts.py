"""The roles of the variables: labels first, as they count the samples, and then the rest."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer import stored_split
from benchmark._data.infer.arrays.labelling import (
    could_be_labels,
    find_labels,
    label_rank,
    report_other_labels,
)
from benchmark._data.infer.arrays.pool import Pool
from benchmark._data.infer.arrays.variable import (
    Variable,
    array_block,
    check_triplets,
    holds_matrices,
    is_binary,
    is_flag,
    is_matrix,
    is_numeric,
    is_text,
    is_triplets,
    is_vector,
    side_by_side,
)
from benchmark._data.infer.arrays.views import find_views, name_views, views_on_card
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.readers.values import CellArray, Unreadable
from benchmark._errors import BenchError

_MAX_VIEWS = 100  # A wider matrix is no mask of views.


def parts_from_variables(
    stored: dict[str, Any], layout: Layout, account: Account, expected: Expected | None
) -> list[Part]:
    stored = {
        name: value
        for name, value in stored.items()
        if not (layout.ignores(name) or layout.ignores(names.split_part(name)[0]))
    }

    def is_split(paired: list[str]) -> bool:
        if expected:
            return any(
                holds_matrices(value) and names.key(names.split_part(name)[0]) in paired
                for name, value in stored.items()
            )
        if layout.labels:
            return names.key(layout.labels) in paired
        bases = [names.split_part(name)[0] for name in stored]
        return len(paired) > 1 and any(
            names.key(base) in paired and label_rank(base.rsplit(".", 1)[-1]) for base in bases
        )

    grouping = {
        part: [Variable(base, name, stored[name]) for base, name in members.items()]
        for part, members in stored_split.group_by_part(stored, is_split).items()
    }
    unsplit = grouping.pop(None) if len(grouping) > 1 else []
    if skipped := [variable for variable in unsplit if holds_matrices(variable.value)]:
        account.notes.append(f"left out, having no train and test parts: {names.listing(skipped)}")
    if layout.group is None and not expected:
        for variable in unsplit:
            if names.is_group(variable.short) and _repeats(variable):
                raise BenchError(
                    f"{variable.place} has no train and test parts, unlike the labels; split it likewise, "
                    f"or if it groups no rows, say in a card: ignore = {names.quoted([variable.name])}"
                )
    return [
        _part(name, Pool(variables, variables + unsplit, layout, account, expected))
        for name, variables in grouping.items()
    ]


def _part(name: str | None, pool: Pool) -> Part:
    part, layout = Part(name), pool.layout
    chosen = views_on_card(pool, part.may_lack_views)
    if pool.expected:
        pool.take(variable for variable in pool.rest if could_be_labels(pool, variable))
    else:
        part.labels = pool.labels = find_labels(pool)
        part.splits = _splits(pool, part.labels.rows)
    may_be_ids = [v for v in pool.rest if names.is_id(v.short) and is_vector(v.value)]
    if part.labels:
        part.groups = _groups(pool)
        report_other_labels(pool, part.labels)
    part.masks = _mask_in_pieces(pool)
    views = chosen or [(variable, None) for variable in find_views(pool)]
    if part.may_lack_views:
        views = [(v, view) for v, view in views if not (is_numeric(v.value) and 0 in v.value.shape)] or views
    variables = [variable for variable, _ in views]
    lengths = {pool.n} if pool.n else set(getattr(variables[0].value, "shape", ()))
    part.ids = _ids(pool, [v for v in may_be_ids if v.value.size in lengths and v not in variables])
    check_triplets(variables, pool.n)
    part.masks += _spare_masks(pool, lengths)
    part.views = name_views(pool, [_block(variable, view, layout) for variable, view in views])
    pool.account.unread_splits += [
        v.place for v in pool.rest if names.suggests_split(v.short) and not _is_scalar(v.value)
    ]
    if not chosen:
        _report_rest(pool)
    return part


def _block(variable: Variable, view: ViewSpec | None, layout: Layout) -> Block:
    block = array_block(variable.short, variable.place, variable.value)
    if view is None:
        return replace(block, samples_in=layout.samples_in)
    name = block.name if view.name == view.source else view.name
    return replace(block, name=name, samples_in=view.samples_in or layout.samples_in, pick=view.columns)


def _splits(pool: Pool, rows: Axis) -> list[Column]:
    vectors = {v.name: v for v in pool.rest if is_vector(v.value) and v.value.size > 1}
    lists = {part: vectors[name] for part, name in stored_split.row_lists(vectors).items()}
    if pool.layout.split:
        found = [pool.carded_vector("split", pool.layout.split)]
    else:
        _check_readable(pool, names.is_split)
        whole = pool.take(v for v in vectors.values() if v.value.size == pool.n and _is_split(v))
        found = stored_split.one_of([variable.column for variable in whole], pool.layout, pool.account)
    if found and len(found[0].values) == pool.n:
        return found
    columns = {part: variable.column for part, variable in lists.items()}
    if found and found[0].place not in (column.place for column in columns.values()):
        columns = {names.split_part(found[0].place)[1] or "test": found[0]}  # The card names a list of rows.
    else:
        pool.take(lists.values())
    return [stored_split.from_row_lists(columns, rows, pool.layout, pool.account)] if columns else []


def _is_split(variable: Variable) -> bool:
    return names.is_split(variable.short) or (
        is_text(variable.value) and stored_split.holds_parts(variable.value.ravel().tolist())
    )


def _groups(pool: Pool) -> list[Column]:
    """The variable that a card names, or else all that may group the rows."""
    if pool.layout.group is not None:
        return [pool.carded_vector("group", pool.layout.group)] if pool.layout.group else []
    _check_readable(pool, names.is_group)
    found = []
    for variable in list(pool.rest):
        # A cell may hold a copy for each view.
        is_whole = all(is_vector(m.value) and m.value.size == pool.n for m in variable.members)
        if names.is_group(variable.short):
            is_taken = is_whole or _repeats(variable)  # If its length is wrong, a later check says so.
        else:
            is_taken = is_whole and names.is_id(variable.short)
        if is_taken:
            pool.take([variable])
        if is_taken or (is_whole and is_text(variable.value)):
            found += [replace(member.column, name=variable.short) for member in variable.members]
    return found


def _ids(pool: Pool, candidates: list[Variable]) -> Column | None:
    if isinstance(pool.layout.id, str):
        return pool.carded_vector("id", pool.layout.id)
    unique = [variable for variable in candidates if not _repeats(variable)]
    if pool.layout.id is False or not unique:
        return None
    chosen = min(unique, key=lambda variable: names.is_group(variable.short))
    pool.take([chosen])
    return chosen.column


def _repeats(variable: Variable) -> bool:
    return is_vector(variable.value) and len(np.unique(variable.value)) < variable.value.size


def _is_scalar(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size < 2


def _check_readable(pool: Pool, is_named: Callable[[str], bool]) -> None:
    for variable in pool.rest:
        if isinstance(variable.value, Unreadable) and is_named(variable.short):
            raise BenchError(
                f"{variable.place} {variable.value.reason}. If it has no bearing on the split, "
                f"say in a card: ignore = {names.quoted([variable.name])}"
            )


def _mask_in_pieces(pool: Pool) -> list[Block]:
    """A mask that is stored as one vector for each view: in a cell, or as `mask1` and `has_audio`."""
    pieces = [
        v
        for v in pool.rest
        if (pool.layout.is_mask(v.short, v.place) if isinstance(v.value, CellArray) else is_flag(v))
        and all(is_vector(member.value) and is_binary(member.value) for member in v.members)
    ]
    sizes = [member.value.size for v in pieces for member in v.members]
    if len(sizes) < 2 or set(sizes) != {pool.n or sizes[0]}:
        return []
    pool.take(pieces)
    word = "missing" if names.marks_absence(pieces[0].short) else "present"
    return [side_by_side(word if pieces[1:] else pieces[0].short, pieces)]


def _spare_masks(pool: Pool, lengths: set[int]) -> list[Block]:
    found = [
        v
        for v in pool.rest
        if is_matrix(v.value)
        and v.value.ndim == 2
        and lengths & set(v.value.shape)
        and min(v.value.shape) <= _MAX_VIEWS
        and is_binary(v.value)
        and (
            pool.layout.is_mask(v.short, v.place) or not (pool.layout.views or pool.is_one_hot_copy(v.value))
        )
    ]
    pool.take(found)
    return [array_block(variable.short, variable.place, variable.value) for variable in found]


def _report_rest(pool: Pool) -> None:
    doubtful = [
        v
        for v in pool.rest
        if (isinstance(v.value, Unreadable) and not names.is_metadata(v.short))
        or any(pool.fits(m.value) and math.prod(m.value.shape) > 1 for m in v.members)
    ]
    if doubtful:
        pool.account.notes.append(
            f"not taken for views: {names.listing(doubtful)}; views = [...] in a card chooses them"
        )
    if triplets := [v for v in pool.rest if is_triplets(v.value, pool.n)]:
        pool.account.notes.append(
            f"left out {names.listing(triplets)}: to use such triplets, save a sparse matrix"
        )
    if others := [variable for variable in pool.rest if variable not in doubtful]:
        pool.account.reading.append(f"not used: {names.listing(others)}")
