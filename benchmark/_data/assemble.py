"""From a draft to a dataset: orient, align and check each part, then join the parts."""

import math
from dataclasses import dataclass, replace

import numpy as np

from benchmark._data import align, labels, names
from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.formats.numbers import parse_numbers
from benchmark._data.layout import Layout
from benchmark._data.limits import Budget
from benchmark._data.orient import orient, side_by_count
from benchmark._data.stored_split import test_rows
from benchmark._errors import BenchError

_DROP = "pass --drop-incomplete to leave such samples out"


@dataclass(frozen=True)
class Samples:
    """One part once it is aligned: row i of everything is the same sample."""

    rows: Axis
    views: list[Block]  # Dense float64.
    columns: dict[str, Column]


def assemble(parts: list[Part], layout: Layout, options: DataOptions, account: Account) -> Dataset:
    budget = Budget()
    pieces = [_labelled(part, layout, options, account, budget) for part in parts]
    views = join_views(pieces, account)
    place = " + ".join(piece.columns["labels"].place for piece in pieces)
    text = np.concatenate([piece.columns["labels"].values for piece in pieces])
    classes, class_names = labels.encode(text, place, layout.rename_labels)
    labels.check_classes(classes, class_names, place, pieces[0].rows if len(pieces) == 1 else None)
    account.reading.append(f"labels: {place}")
    for view in views:
        if np.isnan(view.values[0]).any() and (empty := np.isnan(view.values).all(0)).any():
            raise BenchError(
                f"{view.place}, {view.columns.at(int(empty.argmax()))} is empty for every sample; delete it"
            )
    if len(views) == 1 and not layout.views:
        account.notes.append(
            f"found only one view ({views[0].place}); a card's [[views]] with columns = [...] can cut it into several"
        )
    features = tuple(align.feature_names(view) for view in views)
    return Dataset(
        name="data",
        title="data",
        views=tuple(view.values for view in views),
        labels=classes,
        class_names=class_names,
        view_names=tuple(view.name for view in views),
        feature_names=features if any(features) else None,
        ids=join_ids(pieces),
        groups=(groups := _groups(pieces, account)),
        given_test=_given_test(parts, pieces, groups, layout, account),
        notes=tuple(dict.fromkeys(account.notes)),
        reading=tuple(dict.fromkeys(account.reading)),
    )


def _labelled(part: Part, layout: Layout, options: DataOptions, account: Account, budget: Budget) -> Samples:
    assert part.labels is not None
    samples = named_rows(part.labels.rows, part.ids, part.labels.place)
    views = [align.with_gaps(view, len(samples)) for view in part.views]
    views = orient(views, lambda _, view: side_by_count(view, samples), account)
    views = [
        view.take_columns(align.pick_columns(view.columns, view.pick, view.place)) if view.pick else view
        for view in views
    ]
    text = labels.label_text(part.labels, layout.rename_labels)
    columns = {
        "labels": replace(part.labels, values=text, rows=samples),
        "groups": part.groups,
        "split": part.split,
    }
    columns |= {f"copy {i}": copy for i, copy in enumerate(part.label_copies)}
    wanted = np.ones(len(text), dtype=bool)
    if layout.keep_labels:
        wanted = np.isin(text, ["", *map(labels.spelling, layout.keep_labels)])
        account.reading.append(f"kept {wanted.sum()} of {len(text)} samples, as keep_labels says")
    present = {role: column for role, column in columns.items() if column}
    piece = gather(part.labels.place, samples, views, present, wanted, options, account, budget)
    for role, copy in piece.columns.items():
        if role.startswith("copy") and not labels.same_classes(
            copy.values, part.labels.values[_kept(samples, piece)]
        ):
            raise BenchError(
                f"{copy.place} disagrees with {part.labels.place}, so their rows may not correspond; put them in "
                "one order or add an ID column, or leave the column out with ignore = [...] in a card"
            )
    return piece


def _kept(samples: Axis, piece: Samples) -> np.ndarray:
    return np.isin(samples.numbers, piece.rows.numbers)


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
    wanted: np.ndarray,
    options: DataOptions,
    account: Account,
    budget: Budget,
) -> Samples:
    """Line everything up with `samples`, as numbers, and deal with the gaps as the options say."""
    for view in views:
        budget.spend(math.prod(view.values.shape), f"{view.place} ({len(view.rows)} x {len(view.columns)})")
    pieces: list[Block | Column] = [*views, *columns.values()]
    rows, samples = align.match_rows(place, samples, [(piece.place, piece.rows) for piece in pieces], account)
    views = [replace(view, values=_dense(view)) for view in views]
    keep = wanted.copy()
    strays: set[str] = set()
    for piece, found in zip([*views, *columns.values()], rows, strict=True):
        is_view = isinstance(piece, Block)
        absent = (found == align.ABSENT) & wanted
        if absent.any() and not options.drop_incomplete:
            raise BenchError(
                f"{piece.place} lacks {absent.sum()} of the samples in {place}, the first at "
                f"{samples.at(int(absent.argmax()))}; add them, or {_DROP}"
            )
        extra = np.setdiff1d(np.arange(len(piece.rows)), found) if is_view else np.empty(0, int)
        if len(extra) and not options.drop_incomplete:
            raise BenchError(
                f"{piece.place} has {len(extra)} samples that {place} lacks, the first at "
                f"{piece.rows.at(extra[0])}; add or delete them, or {_DROP}"
            )
        strays.update(piece.rows.names[extra].tolist() if piece.rows.names is not None else ())
        blank = np.zeros_like(keep)
        if is_view or piece is columns.get("labels"):
            blank = (
                (np.isnan(piece.values).all(1) if is_view else piece.values == "")[found] & wanted & ~absent
            )
        if blank.any() and not (options.drop_incomplete or (is_view and options.impute)):
            fix = f"pass --impute to fill it from the training rows, or {_DROP}" if is_view else _DROP
            raise BenchError(
                f"{piece.place}, {piece.rows.at(found[blank.argmax()])}: the "
                f"{f'whole view {piece.name!r} is empty or NaN' if isinstance(piece, Block) else 'label is missing'}"
                f" ({blank.sum()} such in all); fill it in, or {fix}"
            )
        keep &= ~absent & ~(blank & options.drop_incomplete)
    if dropped := int(wanted.sum() - keep.sum()) + len(strays):
        account.notes.append(
            f"dropped {dropped} of {wanted.sum() + len(strays)} samples for lacking a view or a label ({place})"
        )
    if not keep.any():
        raise BenchError(f"no sample of {place} is left; check the IDs, and keep_labels if a card has it")
    views = [_take(view, found[keep]) for view, found in zip(views, rows, strict=False)]
    for view in views:
        _check_finite(view, options)
    columns = {
        role: replace(column, values=column.values[found[keep]], rows=column.rows.take(found[keep]))
        for (role, column), found in zip(columns.items(), rows[len(views) :], strict=True)
    }
    return Samples(samples.take(keep), views, columns)


def _dense(view: Block) -> np.ndarray:
    values = view.values
    if not isinstance(values, np.ndarray):
        return values.astype(np.float64).toarray(order="C")
    if values.dtype.kind == "T":
        return parse_numbers(values, view.decimal or ".", view.at)
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(values, dtype=np.float64)


def _take(view: Block, rows: np.ndarray) -> Block:
    if np.array_equal(rows, np.arange(len(view.rows))):
        return view
    return replace(view, values=view.values[rows], rows=view.rows.take(rows))


def _check_finite(view: Block, options: DataOptions) -> None:
    bad = np.isinf(view.values) if options.impute else ~np.isfinite(view.values)
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        if np.isinf(view.values[row, column]):
            raise BenchError(f"{view.at(int(row), int(column))} is infinite; replace it with a number")
        raise BenchError(
            f"{view.at(int(row), int(column))} is empty or NaN ({bad.sum()} such in this view); fill it in, or "
            "pass --impute to use the mean of the training rows"
        )


def join_views(pieces: list[Samples], account: Account) -> list[Block]:
    """Each view's parts one under another, with views and columns matched by name."""
    first = pieces[0]
    joined = []
    for piece in pieces[1:]:
        if sorted(names.key(v.name) for v in piece.views) != sorted(names.key(v.name) for v in first.views):
            sides = (names.listing(view.place for view in side.views) for side in (first, piece))
            raise BenchError(
                "the parts of the split have different views: [{}] and [{}]; give every view each part".format(
                    *sides
                )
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
        where = ", ".join(f"{count} in {name}" for name, count in gaps.items() if count)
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


def join_ids(pieces: list[Samples]) -> np.ndarray | None:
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


def _groups(pieces: list[Samples], account: Account) -> np.ndarray | None:
    columns = [piece.columns["groups"] for piece in pieces if "groups" in piece.columns]
    if not columns:
        return None
    texts = [labels.as_text(column.values) for column in columns]
    for column, text in zip(columns, texts, strict=True):
        if (text == "").any():
            raise BenchError(f"{column.at(int((text == '').argmax()))}: the group is missing; fill it in")
    distinct, groups = np.unique(np.concatenate(texts), return_inverse=True)
    if len(distinct) < 2:
        raise BenchError(
            f"{columns[0].place} has only one group, which cannot be split; remove group from the card"
        )
    account.reading.append(f"groups: {len(distinct)}, from {columns[0].place}")
    return groups.astype(np.int64)


def _given_test(
    parts: list[Part], pieces: list[Samples], groups: np.ndarray | None, layout: Layout, account: Account
) -> np.ndarray | None:
    if len(parts) > 1:
        # The parts come in the order train, validation, test.
        test = np.concatenate([np.full(len(piece.rows), piece is pieces[-1]) for piece in pieces])
        if len(parts) > 2:
            account.notes.append("the stored validation samples count as training samples")
    elif (
        "split" not in pieces[0].columns
        or (found := test_rows(pieces[0].columns["split"], layout, account)) is None
    ):
        return None
    else:
        test = found
    if groups is not None and len(shared := np.intersect1d(groups[test], groups[~test])):
        row = int(np.argmax(groups == shared[0]))
        name = np.concatenate([labels.as_text(piece.columns["groups"].values) for piece in pieces])[row]
        problem = f"the stored split has {len(shared)} groups on both sides, such as {name!r}"
        if layout.split:
            raise BenchError(f"{problem}; correct it, or remove split or group from the card")
        account.notes.append(f"{problem}, so it is not used")
        return None
    account.reading.append(f"stored split: {(~test).sum()} training and {test.sum()} test samples")
    return test
