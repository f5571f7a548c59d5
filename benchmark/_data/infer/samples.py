"""Lining views up sample by sample, dealing with their gaps, and joining the parts of a stored split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmark._data import names
from benchmark._data.dataset import DataOptions
from benchmark._data.draft import Account, Axis, Block, Column
from benchmark._data.infer import align, labels
from benchmark._data.limits import Budget
from benchmark._data.readers.numbers import parse_numbers
from benchmark._errors import BenchError

_DROP = "pass --drop-incomplete to leave such samples out"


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
    views: list[Block],
    columns: dict[str, Column],
    options: DataOptions,
    account: Account,
    budget: Budget,
    wanted: np.ndarray | None = None,
) -> Samples:
    """Line everything up with the `wanted` rows of `samples`, which are those of the file at `place`."""
    for view in views:
        budget.spend(math.prod(view.values.shape), f"{view.place} ({len(view.rows)} x {len(view.columns)})")
    axes = [(view.place, view.rows) for view in views] + [(c.place, c.rows) for c in columns.values()]
    rows, samples = align.match_rows(place, samples, axes, account)
    view_rows, column_rows = rows[: len(views)], dict(zip(columns, rows[len(views) :], strict=True))
    views = [replace(view, values=_dense(view)) for view in views]

    wanted = np.ones(len(samples), dtype=bool) if wanted is None else wanted
    keep = wanted.copy()
    for (where, _), found in zip(axes, rows, strict=True):
        keep &= _present(where, found, wanted, place, samples, options)
    strays: set[str] = set()
    for view, found in zip(views, view_rows, strict=True):
        strays.update(_strays(view, found, place, options))
        keep &= _filled(view, found, keep, options)
    if "labels" in columns:
        keep &= _labelled(columns["labels"], keep, options)
    if dropped := int(wanted.sum() - keep.sum()) + len(strays):
        total = wanted.sum() + len(strays)
        account.notes.append(f"dropped {dropped} of {total} samples for lacking a view or a label ({place})")
    if not keep.any():
        raise BenchError(f"no sample of {place} is left; check the IDs, and keep_labels if a card has it")

    views = [view.take_rows(found[keep]) for view, found in zip(views, view_rows, strict=True)]
    for view in views:
        _check_finite(view, options)
    columns = {role: column.take(column_rows[role][keep]) for role, column in columns.items()}
    return Samples(samples.take(keep), views, columns)


def _dense(view: Block) -> np.ndarray:
    values = view.values
    if not isinstance(values, np.ndarray):
        return values.astype(np.float64).toarray(order="C")
    if values.dtype.kind == "T":
        return parse_numbers(values, view.decimal or ".", view.at)
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(values, dtype=np.float64)


def _present(
    where: str, found: np.ndarray, wanted: np.ndarray, place: str, samples: Axis, options: DataOptions
) -> np.ndarray:
    absent = (found == align.ABSENT) & wanted
    if absent.any() and not options.drop_incomplete:
        raise BenchError(
            f"{where} lacks {absent.sum()} of the samples in {place}, the first at "
            f"{samples.at(int(absent.argmax()))}; add them, or {_DROP}"
        )
    return ~absent


def _strays(view: Block, found: np.ndarray, place: str, options: DataOptions) -> list[str]:
    """The IDs that the view has and `place` lacks."""
    extra = np.setdiff1d(np.arange(len(view.rows)), found)
    if len(extra) and not options.drop_incomplete:
        raise BenchError(
            f"{place} lacks {len(extra)} of the samples in {view.place}, the first at "
            f"{view.rows.at(extra[0])}; add or delete them, or {_DROP}"
        )
    return [] if view.rows.names is None else view.rows.names[extra].tolist()


def _filled(view: Block, found: np.ndarray, keep: np.ndarray, options: DataOptions) -> np.ndarray:
    blank = np.isnan(view.values).all(1)[found] & keep
    if blank.any() and not (options.drop_incomplete or options.impute):
        raise BenchError(
            f"{view.place}, {view.rows.at(found[blank.argmax()])}: "
            f"the whole view {view.name!r} is empty or NaN ({blank.sum()} such in all); fill it in, "
            f"pass --impute to use the training rows' mean, or {_DROP}"
        )
    return ~(blank & options.drop_incomplete)


def _labelled(column: Column, keep: np.ndarray, options: DataOptions) -> np.ndarray:
    blank = (column.values == "") & keep
    if blank.any() and not options.drop_incomplete:
        raise BenchError(
            f"{column.at(int(blank.argmax()))}: the label is missing ({blank.sum()} such in all); "
            f"fill it in, or {_DROP}"
        )
    return ~blank


def _check_finite(view: Block, options: DataOptions) -> None:
    bad = np.isinf(view.values) if options.impute else ~np.isfinite(view.values)
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        if np.isinf(view.values[row, column]):
            raise BenchError(f"{view.at(int(row), int(column))} is infinite; replace it with a number")
        raise BenchError(
            f"{view.at(int(row), int(column))} is empty or NaN ({bad.sum()} such in this view); fill it in, "
            "or pass --impute to use the mean of the training rows"
        )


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
    gaps = {view.name: int(np.isnan(view.values).sum()) for view in joined}
    if total := sum(gaps.values()):
        where = ", ".join(f"{count} in view {name}" for name, count in gaps.items() if count)
        account.notes.append(
            f"imputing {total} empty cell{'s' * (total > 1)} from the training rows ({where})"
        )
    return joined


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
    distinct, counts = np.unique(ids, return_counts=True)
    if counts.max() == 1:
        return ids
    if all(piece.rows.automatic or align.counts_rows(piece.rows) for piece in pieces):
        return None  # Each part numbers its own rows.
    raise BenchError(
        f"the ID {str(distinct[counts.argmax()])!r} is in two parts of the split; keep each sample in one, "
        "or say id = false in a card if the IDs only number each file's rows"
    )
