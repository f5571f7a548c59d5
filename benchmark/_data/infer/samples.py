"""Lining views up sample by sample, dealing with their gaps, and joining the parts of a stored split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmark._data import names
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


@dataclass(frozen=True)
class Samples:
    """One part once it is aligned: row i of everything is the same sample."""

    rows: Axis
    views: list[Block]  # Dense float64.
    columns: dict[str, Column]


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
    columns: dict[str, Column],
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
    axes = [(block.place, block.rows) for block in blocks] + [(c.place, c.rows) for c in columns.values()]
    rows, samples = align.match_rows(place, samples, axes, account)
    column_rows = dict(zip(columns, rows[len(blocks) :], strict=True))

    wanted = np.ones(len(samples), dtype=bool) if wanted is None else wanted
    keep = wanted.copy()
    for (where, axis), found, role in zip(axes, rows, [""] * len(blocks) + list(columns), strict=True):
        # A 0, 1, 2, ... that pandas wrote afresh does not say which samples a short table lacks.
        can_impute = (not role or role.startswith(("copy", "group"))) and not (
            axis.automatic and align.counts_rows(axis)
        )
        keep &= _listed(where, found, wanted, place, samples, options, can_impute)
    strays = {
        name
        for block, found in zip(blocks, rows, strict=False)
        for name in _strays(block, found, place, options)
    }
    blocks = [_aligned(block, found, samples) for block, found in zip(blocks, rows, strict=False)]
    views = apply_masks(blocks[: len(part.views)], blocks[len(part.views) :], layout, account)
    views = [_without_infinities(view, keep, options, account) for view in views]
    keep &= _complete(views, keep, options)
    if "labels" in columns:
        keep &= _labelled(columns["labels"], keep, options)
    if dropped := int(wanted.sum() - keep.sum()) + len(strays):
        total = wanted.sum() + len(strays)
        account.notes.append(f"dropped {dropped} of {total} samples for lacking a view or a label ({place})")
    if not keep.any():
        raise BenchError(f"no sample of {place} is left; check the IDs, and keep_labels if a card has it")

    views = [view.take_rows(np.flatnonzero(keep)) for view in views]
    for view in () if options.impute else views:
        _check_finite(view)
    return Samples(
        samples.take(keep), views, {role: _taken(c, column_rows[role][keep]) for role, c in columns.items()}
    )


def _taken(column: Column, found: np.ndarray) -> Column:
    column = column.take(found)
    if (found == align.ABSENT).any():
        column = replace(column, values=np.where(found == align.ABSENT, "", column.values))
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


def _listed(
    where: str,
    found: np.ndarray,
    wanted: np.ndarray,
    place: str,
    samples: Axis,
    options: DataOptions,
    can_impute: bool,
) -> np.ndarray:
    absent = (found == align.ABSENT) & wanted
    if absent.any() and not (options.drop_incomplete or (options.impute and can_impute)):
        raise BenchError(
            f"{where} lacks {absent.sum()} of the samples in {place}, the first at "
            f"{samples.at(int(absent.argmax()))}; add them, {f'{_IMPUTE}, ' if can_impute else ''}or {_DROP}"
        )
    return ~(absent & options.drop_incomplete)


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
    if blank.any() and not (options.drop_incomplete or options.impute):
        row, i = np.argwhere(blank)[0]
        view, count = views[i], int(blank.any(1).sum())
        cause = f"absent, by the mask {view.mask}" if view.mask else "empty or NaN"
        raise BenchError(
            f"{view.place}, {view.rows.at(row)}: the whole view {view.name!r} is {cause} "
            f"({count} sample{'s lack' if count > 1 else ' lacks'} a view); fill it in, {_IMPUTE}, or {_DROP}"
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
    if (bad := ~np.isfinite(view.values)).any():
        row, column = map(int, np.unravel_index(bad.argmax(), bad.shape))
        cause = "infinite" if np.isinf(view.values[row, column]) else "empty or NaN"
        raise BenchError(
            f"{view.at(row, column)} is {cause} ({_cells(bad.sum())} of this view "
            f"without a finite number); fill it in, or {_IMPUTE}"
        )


def _cells(count: int, kind: str = "") -> str:
    return f"1 {kind}cell" if count == 1 else f"{count} {kind}cells"


def join_views(pieces: Sequence[Samples], account: Account) -> list[Block]:
    """Each view's parts one under another, with views and columns matched by name."""
    first = pieces[0]
    joined = []
    for piece in pieces[1:]:
        if sorted(names.key(v.name) for v in piece.views) != sorted(names.key(v.name) for v in first.views):
            one, other = (names.listing(view.place for view in side.views) for side in (first, piece))
            raise BenchError(
                f"the parts of the split have different views, [{one}] and [{other}]; give each view both"
            )
    for view in first.views:
        others = [next(v for v in p.views if names.key(v.name) == names.key(view.name)) for p in pieces[1:]]
        arrays = [view.values, *(_like(view, other) for other in others)]
        place = " + ".join(block.place for block in (view, *others))
        joined.append(
            replace(
                view, place=place, values=np.ascontiguousarray(np.vstack(arrays) if others else view.values)
            )
        )
        account.reading.append(f"view {view.name}: {place}, samples in {view.samples_in}")
    return joined


def without_empty_features(view: Block, account: Account) -> Block:
    """Nothing can be imputed in a feature that no sample has, as when the few that had it were dropped."""
    if not np.isnan(view.values[0]).any() or not (empty := np.isnan(view.values).all(0)).any():
        return view
    if empty.all():
        raise BenchError(
            f"the view {view.name} ({view.place}) is empty for every sample that is used; "
            "leave it out with views = [...] in a card"
        )
    shown = names.listing(view.columns.at(j) for j in np.flatnonzero(empty).tolist())
    account.notes.append(f"{view.place}: left out {shown}: no sample that is used has a value there")
    view = view.take_columns(~empty)
    return replace(view, values=np.ascontiguousarray(view.values))


def report_gaps(joined: Sequence[Block], account: Account) -> None:
    gaps = {view.name: int(np.isnan(view.values).sum()) for view in joined}
    if total := sum(gaps.values()):
        where = ", ".join(f"{count} in view {name}" for name, count in gaps.items() if count)
        account.notes.append(f"imputing {_cells(total, 'empty ')} from the training rows ({where})")
        absent = np.column_stack([np.isnan(view.values).all(1) for view in joined])
        if absent.any():
            counts = [f"{n} of {view.name}" for view, n in zip(joined, absent.sum(0), strict=True) if n]
            bare = f"; {absent.all(1).sum()} samples have no view at all" if absent.all(1).any() else ""
            account.notes.append(
                f"among them are whole rows, which count as absent views: {', '.join(counts)}{bare}"
            )


def _like(view: Block, other: Block) -> np.ndarray:
    if len(other.columns) != len(view.columns):
        raise BenchError(
            f"{other.place} has {len(other.columns)} features but {view.place} has {len(view.columns)}; "
            "give both parts the same ones"
        )
    wanted, held = align.feature_names(view), align.feature_names(other)
    return (
        other.values[:, align.column_order(held, wanted, other.place, view.place)]
        if wanted and held
        else other.values
    )


def join_ids(pieces: Sequence[Samples]) -> np.ndarray | None:
    lists = [piece.rows.names for piece in pieces if piece.rows.names is not None]
    if len(lists) < len(pieces):
        return None
    ids = np.array([name for part in lists for name in part.tolist()], dtype=str)
    are_counters = all(piece.rows.automatic or align.counts_rows(piece.rows) for piece in pieces)
    return None if are_counters and len(np.unique(ids)) < len(ids) else ids  # Each part numbers its own rows.
