"""Lining views up sample by sample, and dealing with their gaps."""

from dataclasses import dataclass, replace

import numpy as np

from benchmark._data.dataset import DataOptions
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer import align, labels
from benchmark._data.infer.masks import apply_masks
from benchmark._data.layout import Layout
from benchmark._data.limits import Budget
from benchmark._data.readers.numbers import parse_numbers
from benchmark._errors import BenchError

_DROP = "pass --drop-incomplete to leave such samples out"
_IMPUTE = "pass --impute to use the training rows' mean"
FOR_ABSENT = f"{_IMPUTE} or choose methods that take a mask"


@dataclass(frozen=True)
class Samples:
    """One part once it is aligned: row i of everything is the same sample."""

    rows: Axis
    views: list[Block]  # Dense float64.
    labels: Column | None
    label_copies: list[Column]  # Here and below, a sample that a column lacks has an empty value.
    splits: list[Column]
    groups: list[Column]
    kept: np.ndarray  # bool: which of the file's samples these are.


def named_rows(rows: Axis, ids: Column | None, place: str) -> Axis:
    if ids is None:
        return rows
    if len(ids.values) != len(rows):
        raise BenchError(
            f"{ids.place} has {len(ids.values)} IDs but {place} has {len(rows)} rows; give each sample one"
        )
    text = np.strings.strip(ids.values) if ids.values.dtype.kind in "UT" else labels.as_text(ids.values)
    return replace(rows, names=np.array(text.tolist(), dtype=str), automatic=False)


def gather(
    place: str,
    samples: Axis,
    part: Part,
    layout: Layout,
    options: DataOptions,
    account: Account,
    budget: Budget,
    wanted: np.ndarray | None = None,
) -> Samples:
    """Line everything up with the `wanted` rows of `samples`, which are those of the file at `place`."""
    masks = [m.transposed() if len(m.rows) != len(samples) == len(m.columns) else m for m in part.masks]
    blocks = [*part.views, *masks]
    for block in blocks:
        budget.spend(
            len(samples) * len(block.columns), f"{block.place} ({len(block.rows)} x {len(block.columns)})"
        )
    required = [part.labels, *part.splits[:1]] if part.labels else []
    columns = [*required, *part.splits[1:], *part.label_copies, *part.groups]
    pieces: list[Block | Column] = [*blocks, *columns]
    matches, samples = align.match_rows(place, samples, [(p.place, p.rows) for p in pieces], account)
    rows = dict(zip(pieces, matches, strict=True))

    wanted = np.ones(len(samples), dtype=bool) if wanted is None else wanted
    keep = wanted.copy()
    for piece in pieces:
        absent = (rows[piece] == align.ABSENT) & wanted
        if options.drop_incomplete:
            keep &= ~absent
        elif absent.any() and (piece in blocks or piece in required):
            _check_imputable(piece, absent, place, samples, options)
    strays = {name for block in blocks for name in _strays(block, rows[block], place, options)}
    blocks = [_aligned(block, rows[block], samples) for block in blocks]
    views = apply_masks(blocks[: len(part.views)], blocks[len(part.views) :], layout, account)
    views = [_without_infinities(view, keep, options, account) for view in views]
    keep &= _complete(views, keep, options)
    if part.labels:
        keep &= _labelled(part.labels, keep, options)
    if dropped := int(wanted.sum() - keep.sum()) + len(strays):
        total = wanted.sum() + len(strays)
        account.notes.append(f"dropped {dropped} of {total} samples for lacking a view or a label ({place})")
    if not keep.any():
        raise BenchError(f"no sample of {place} is left; check the IDs, and keep_labels if a card has it")

    views = [view.take_rows(np.flatnonzero(keep)) for view in views]
    for view in () if options.impute else views:
        _check_finite(view)
    samples = samples.take(keep)
    taken = {column: _taken(column, rows[column][keep], samples) for column in columns}
    return Samples(
        samples,
        views,
        taken[part.labels] if part.labels else None,
        [taken[column] for column in part.label_copies],
        [taken[column] for column in part.splits],
        [taken[column] for column in part.groups],
        keep,
    )


def _taken(column: Column, found: np.ndarray, samples: Axis) -> Column:
    column = column.take(found)
    if (lacking := found == align.ABSENT).any():
        rows = replace(column.rows, names=samples.names)
        column = replace(column, values=np.where(lacking, "", column.values), rows=rows)
    return column


def _aligned(view: Block, found: np.ndarray, samples: Axis) -> Block:
    """Dense, with one row for each sample: NaN for one that it lacks."""
    view = replace(view, values=_dense(view)).take_rows(found)
    if (lacking := found == align.ABSENT).any():
        rows = replace(view.rows, names=samples.names)
        view = replace(view, values=np.where(lacking[:, None], np.nan, view.values), rows=rows)
    return view


def _dense(view: Block) -> np.ndarray:
    values = view.values
    if not isinstance(values, np.ndarray):
        return values.astype(np.float64).toarray(order="C")
    if values.dtype.kind == "T":
        return parse_numbers(values, view.decimal or ".", view.at)
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(values, dtype=np.float64)


def _check_imputable(
    piece: Block | Column, absent: np.ndarray, place: str, samples: Axis, options: DataOptions
) -> None:
    # A 0, 1, 2, ... that pandas wrote afresh does not say which samples a short table lacks.
    can_impute = isinstance(piece, Block) and not (piece.rows.automatic and align.counts_rows(piece.rows))
    if not (options.allows_absent and can_impute):
        keeping = f"{FOR_ABSENT}, " if can_impute else ""
        raise BenchError(
            f"{piece.place} lacks {absent.sum()} of the samples in {place}, the first at "
            f"{samples.at(int(absent.argmax()))}; add them, {keeping}or {_DROP}"
        )


def _strays(view: Block, found: np.ndarray, place: str, options: DataOptions) -> list[str]:
    """The IDs that the view has and `place` lacks."""
    extra = np.setdiff1d(np.arange(len(view.rows)), found)
    if len(extra) and not options.drop_incomplete:
        raise BenchError(
            f"{place} lacks {len(extra)} of the samples in {view.place}, the first at "
            f"{view.rows.at(extra[0])}; add or delete them, or {_DROP}"
        )
    return [] if view.rows.names is None else view.rows.names[extra].tolist()


def _without_infinities(view: Block, keep: np.ndarray, options: DataOptions, account: Account) -> Block:
    if not options.impute or not (infinite := np.isinf(view.values)).any():
        return view
    if count := int(infinite[keep].sum()):
        account.notes.append(
            f"{view.place}: {count} infinite cell{'s count' if count > 1 else ' counts'} as empty"
        )
    return replace(view, values=np.where(infinite, np.nan, view.values))


def _complete(views: list[Block], keep: np.ndarray, options: DataOptions) -> np.ndarray:
    blank = np.column_stack([np.isnan(view.values).all(1) & keep for view in views])
    is_refused = not (options.drop_incomplete or options.impute)
    if is_refused and options.keep_absent and (bare := blank.all(1)).any():
        raise BenchError(
            f"{views[0].place}, {views[0].rows.at(int(bare.argmax()))}: the sample has no view at all "
            f"({bare.sum()} such in all); fill it in, {_IMPUTE}, or {_DROP}"
        )
    if is_refused and not options.keep_absent and blank.any():
        row, i = np.argwhere(blank)[0]
        view, count = views[i], int(blank.any(1).sum())
        cause = f"absent, by the mask {view.mask}" if view.mask else "empty or NaN"
        raise BenchError(
            f"{view.place}, {view.rows.at(row)}: the whole view {view.name!r} is {cause} "
            f"({count} sample{'s lack' if count > 1 else ' lacks'} a view); fill it in, {FOR_ABSENT}, "
            f"or {_DROP}"
        )
    return np.logical_not(blank.any(1) & options.drop_incomplete)


def _labelled(column: Column, keep: np.ndarray, options: DataOptions) -> np.ndarray:
    blank = (column.values == "") & keep
    if blank.any() and not options.drop_incomplete:
        raise BenchError(
            f"{column.at(int(blank.argmax()))}: the label is missing ({blank.sum()} such in all); "
            f"fill it in, or {_DROP}"
        )
    return ~blank


def _check_finite(view: Block) -> None:
    bad = ~np.isfinite(view.values)
    if bad.any() and (bad := bad & ~np.isnan(view.values).all(1, keepdims=True)).any():
        row, column = map(int, np.unravel_index(bad.argmax(), bad.shape))
        cause = "infinite" if np.isinf(view.values[row, column]) else "empty or NaN"
        raise BenchError(
            f"{view.at(row, column)} is {cause} ({bad.sum()} cell{'s' if bad.sum() > 1 else ''} "
            f"of this view without a finite number); fill it in, or {_IMPUTE}"
        )
