"""Fitting new samples to the views and columns that a saved model was trained on."""

from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.dataset import DataOptions, Dataset, Unlabelled
from benchmark._data.draft import Account, Axis, Block, Part
from benchmark._data.infer import align, raw_views
from benchmark._data.infer.features import chosen_features, column_order, feature_names
from benchmark._data.infer.joining import join_ids, join_views, report_gaps
from benchmark._data.infer.orient import orient
from benchmark._data.infer.samples import Samples, gather, named_rows
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.limits import Budget
from benchmark._encode.encoders import check_same
from benchmark._encode.items import NOUNS
from benchmark._errors import BenchError


def assemble_unlabelled(
    parts: list[Part], expected: Expected, layout: Layout, options: DataOptions, account: Account
) -> Unlabelled:
    budget = Budget()
    given = {names.key(view.name) for part in parts for view in part.views if view.raw}
    # Until it is encoded, a raw view is one column.
    dims = tuple(
        1 if names.key(name) in given else dim
        for name, dim in zip(expected.names, expected.dims, strict=True)
    )
    pieces = [
        _samples(part, replace(expected, dims=dims), layout, options, account, budget) for part in parts
    ]
    views = join_views(pieces, options, account)
    report_gaps(views, account)
    items = {i: own for i, own in raw_views.items_of(views, account).items() if any(own)}
    views, _ = raw_views.encoded(views, items, options, account, expected.encoders)
    for i, (view, dim) in enumerate(zip(views, expected.dims, strict=True)):
        if view.raw and i not in items:
            views[i] = replace(view, values=np.full((len(view.values), dim), np.nan))
    rows = np.flatnonzero(np.concatenate([piece.kept for piece in pieces]))
    return Unlabelled(
        tuple(view.values for view in views), rows, join_ids(pieces), tuple(dict.fromkeys(account.notes))
    )


def from_dataset(dataset: Dataset, expected: Expected, options: DataOptions) -> Unlabelled:
    made_by, encoders = dict(zip(dataset.view_names, dataset.encoders, strict=False)), list(expected.encoders)
    for i, (name, saved) in enumerate(zip(expected.names, expected.encoders, strict=True)):
        if saved and (found := made_by.get(name)):
            check_same(saved, found)
            encoders[i] = None  # Its items are encoded already.
    expected = replace(expected, encoders=tuple(encoders))
    views = []
    features = dataset.feature_names or [None] * len(dataset.views)
    for name, values, held in zip(dataset.view_names, dataset.views, features, strict=True):
        columns = replace(Axis.plain("column", values.shape[1]), names=np.array(held) if held else None)
        rows = Axis.plain("row", len(values))
        views.append(Block(name, f"{dataset.name}, view {name}", values, rows, columns, "rows"))
    return assemble_unlabelled([Part(views=views)], expected, Layout(), options, Account(list(dataset.notes)))


def _samples(
    part: Part, expected: Expected, layout: Layout, options: DataOptions, account: Account, budget: Budget
) -> Samples:
    known = set(map(names.key, expected.names))
    masks = [v for v in part.views if layout.is_mask(v.name, v.place) and names.key(v.name) not in known]
    views = [view for view in part.views if view not in masks] or masks
    if len({tuple(position for position, _ in view.rows.gaps) for view in views}) > 1:
        # Empty rows in different places are samples that lack a view, if counting them evens the lengths.
        lengths = {len(view.rows) + len(view.rows.gaps) for view in views}
        views = [align.with_gaps(view, max(lengths)) for view in views] if len(lengths) == 1 else views
    if (
        len(views) == 1 < len(expected.dims)
        and not any(expected.encoders)
        and _is_side_by_side(views[0], expected)
    ):
        found = dict(enumerate(_cut(views[0], expected, account)))
    else:
        found = _oriented(_by_model_view(views, expected, account), expected, layout, account)
    views = [_model_columns(chosen_features(view, layout), i, expected, account) for i, view in found.items()]
    missing = [name for i, name in enumerate(expected.names) if i not in found]
    if missing and (not options.allows_absent or options.drop_incomplete):
        option = "--impute without --drop-incomplete" if options.drop_incomplete else "--impute"
        raise BenchError(
            f"the view {' and the view '.join(missing)} {'are' if missing[1:] else 'is'} missing (found "
            f"{names.listing(view.name for view in views)}); add the data, or pass {option} "
            "to predict from the other views"
        )
    samples = named_rows(views[0].rows, part.ids, views[0].place)
    if options.allows_absent and not options.drop_incomplete:
        samples = align.all_ids(samples, [view.rows for view in views[1:]])
    layout = replace(layout, views=tuple(ViewSpec(view.name) for view in views))  # None of these is a mask.
    if not (masks := [*part.masks, *masks]):
        layout = replace(layout, present=None, absent=None)
    piece = gather(views[0].place, samples, Part(views=views, masks=masks), layout, options, account, budget)
    held = dict(zip(found, piece.views, strict=True))
    for i, (name, dim) in enumerate(zip(expected.names, expected.dims, strict=True)):
        if i not in held:
            account.notes.append(f"the view {name} is missing, and so is absent for every sample")
            budget.spend(len(piece.rows) * dim, name)
            held[i] = Block(
                name, name, np.full((len(piece.rows), dim), np.nan), piece.rows, Axis.plain("column", dim)
            )
    return replace(piece, views=[held[i] for i in sorted(held)])


def _is_side_by_side(view: Block, expected: Expected) -> bool:
    """Whether a lone matrix should hold all the views, as it cannot be one of them."""
    is_named = names.key(view.name) in map(names.key, expected.names) and not names.is_generic_view(view.name)
    if is_named and _fitting(view, expected):
        return False
    return sum(expected.dims) in view.values.shape or not (is_named or _fitting(view, expected))


def _fitting(view: Block, expected: Expected) -> list[int]:
    return [i for i, dim in enumerate(expected.dims) if dim in view.values.shape]


def _by_model_view(views: list[Block], expected: Expected, account: Account) -> dict[int, Block]:
    """The views under their places among the model's. Those that are missing have no entry."""
    held = {names.key(view.name): view for view in views}
    wanted = [names.key(name) for name in expected.names]
    found = {i: held[name] for i, name in enumerate(wanted) if name in held}
    extra = [view for name, view in held.items() if name not in wanted]
    anonymous = any(all(map(names.is_generic_view, side)) for side in (held, wanted))
    # The elements of a shorter cell are numbered afresh, and a view of the right width may be misnamed.
    renumbered = (
        anonymous and len(found) < len(wanted) and views[0].name == "view1" and "view1" not in views[0].place
    )
    misnamed = any(set(_fitting(view, expected)) - set(found) for view in extra)
    if found and len(held) == len(views) and not (renumbered or misnamed):
        if extra:
            shown = names.listing(view.place for view in extra)
            account.notes.append(f"left out, as the model has no such view: {shown}")
        return found
    if anonymous and len(views) == len(wanted):
        if len(set(expected.dims)) < len(wanted):  # Otherwise the widths confirm the order.
            pairs = (f"{view.place} as {name}" for view, name in zip(views, expected.names, strict=True))
            account.notes.append(f"matched the views by position: {', '.join(pairs)}")
        return dict(enumerate(views))
    by_width = {fits[0]: view for view in views if len(fits := _fitting(view, expected)) == 1}
    if not anonymous or len(by_width) < len(views):
        raise BenchError(
            f"the model needs the views {names.listing(expected.names, 20)}, but found "
            f"{names.listing((view.name for view in views), 20)}; name them alike, or name them in a card"
        )
    pairs = (f"{view.place} as {expected.names[i]}" for i, view in by_width.items())
    account.notes.append(f"matched the views by width: {', '.join(pairs)}")
    return dict(sorted(by_width.items()))


def _oriented(
    views: dict[int, Block], expected: Expected, layout: Layout, account: Account
) -> dict[int, Block]:
    def side(position: int, view: Block) -> str | None:
        i = list(views)[position]
        wanted = {names.key(name) for name in expected.features[i] or ()}
        for samples_in, axis in (("rows", view.columns), ("columns", view.rows)):
            if wanted and axis.names is not None and wanted <= set(map(names.key, axis.names.tolist())):
                return samples_in
        ignored = sum(entry.startswith(f"{view.name}:") for entry in layout.ignore)
        return _side_by_width(view, expected.dims[i] + ignored)

    return dict(zip(views, orient(list(views.values()), side, account), strict=True))


def _side_by_width(view: Block, width: int) -> str | None:
    size = np.prod(view.values.shape)
    in_rows, in_columns = (size == width * len(axis) for axis in (view.rows, view.columns))
    return None if in_rows and in_columns else "columns" if in_columns else "rows"


def _cut(whole: Block, expected: Expected, account: Account) -> list[Block]:
    """The views from one matrix that holds them side by side."""
    (whole,) = orient([whole], lambda _, view: _side_by_width(view, sum(expected.dims)), account)
    if len(whole.columns) != sum(expected.dims):
        raise BenchError(
            f"the model needs the views {names.listing(expected.names, 20)} with {list(expected.dims)} "
            f"features, but found only {whole.place}, with {len(whole.columns)}; give every view"
        )
    account.notes.append(f"cut {whole.place} into views of {list(expected.dims)} columns, in that order")
    ends = np.cumsum(expected.dims)
    return [whole.take_columns(slice(end - dim, end)) for end, dim in zip(ends, expected.dims, strict=True)]


def _model_columns(view: Block, i: int, expected: Expected, account: Account) -> Block:
    name, wanted, held = expected.names[i], expected.features[i], feature_names(view)
    encoder = expected.encoders[i]
    if (view.raw and view.raw.kind) != (encoder and encoder.kind):
        needs = (
            f"a column of {NOUNS[encoder.kind]}, called {encoder.column or name}" if encoder else "numbers"
        )
        raise BenchError(f"{view.place} cannot be the model's view {name}, which needs {needs}")
    if wanted and held:
        order = column_order(held, wanted, view.place, f"the model's view {name}")
        if extra := sorted(set(range(len(held))) - set(order)):
            account.notes.append(
                f"left out, as the model has no such column: {names.listing(held[j] for j in extra)}"
            )
        view = view.take_columns(order)
    if len(view.columns) != expected.dims[i]:
        raise BenchError(
            f"{view.place} has {len(view.columns)} features, "
            f"but the model's view {name} has {expected.dims[i]}; give the features that it was trained on"
        )
    return replace(view, name=name)
