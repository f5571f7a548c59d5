"""Fitting new samples to the views and columns that a saved model was trained on."""

from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.dataset import DataOptions, Dataset, Unlabelled
from benchmark._data.draft import Account, Axis, Block, Part
from benchmark._data.infer import align
from benchmark._data.infer.orient import orient
from benchmark._data.infer.samples import Samples, gather, join_ids, join_views, named_rows
from benchmark._data.layout import Expected
from benchmark._data.limits import Budget
from benchmark._errors import BenchError


def assemble_unlabelled(
    parts: list[Part], expected: Expected, options: DataOptions, account: Account
) -> Unlabelled:
    budget = Budget()
    pieces = [_samples(part, expected, options, account, budget) for part in parts]
    views = join_views(pieces, account)
    return Unlabelled(
        tuple(view.values for view in views), join_ids(pieces), tuple(dict.fromkeys(account.notes))
    )


def from_dataset(dataset: Dataset, expected: Expected) -> Unlabelled:
    views = []
    features = dataset.feature_names or [None] * len(dataset.views)
    for name, values, held in zip(dataset.view_names, dataset.views, features, strict=True):
        columns = replace(Axis.plain("column", values.shape[1]), names=np.array(held) if held else None)
        views.append(
            Block(
                name, f"{dataset.name}, view {name}", values, Axis.plain("row", len(values)), columns, "rows"
            )
        )
    return assemble_unlabelled([Part(views=views)], expected, DataOptions(), Account())


def _samples(
    part: Part, expected: Expected, options: DataOptions, account: Account, budget: Budget
) -> Samples:
    views = part.views
    if len({tuple(position for position, _ in view.rows.gaps) for view in views}) > 1:
        # Empty rows in different places are samples that lack a view, if counting them evens the lengths.
        lengths = {len(view.rows) + len(view.rows.gaps) for view in views}
        views = [align.with_gaps(view, max(lengths)) for view in views] if len(lengths) == 1 else views
    if len(views) == 1 < len(expected.dims):
        views = _cut(views[0], expected, account)
    else:
        views = _in_model_order(views, expected, account)
        views = _oriented(views, expected, account)
    views = [_model_columns(view, i, expected, account) for i, view in enumerate(views)]
    samples = named_rows(views[0].rows, part.ids, views[0].place)
    return gather(views[0].place, samples, views, {}, options, account, budget)


def _in_model_order(views: list[Block], expected: Expected, account: Account) -> list[Block]:
    held = {names.key(view.name): view for view in views}
    wanted = [names.key(name) for name in expected.names]
    if set(wanted) <= set(held) and len(held) == len(views):
        if extra := [view.place for name, view in held.items() if name not in wanted]:
            account.notes.append(f"left out, as the model has no such view: {names.listing(extra)}")
        return [held[name] for name in wanted]
    anonymous = any(all(map(names.is_generic_view, side)) for side in (held, wanted))
    if len(views) != len(wanted) or not anonymous:
        raise BenchError(
            f"the model needs the views {names.listing(expected.names, 20)}, but found "
            f"{names.listing((view.name for view in views), 20)}; name them alike, or name them in a card"
        )
    if len(set(expected.dims)) < len(wanted):  # Otherwise the widths confirm the order.
        pairs = (f"{view.place} as {name}" for view, name in zip(views, expected.names, strict=True))
        account.notes.append(f"matched the views by position: {', '.join(pairs)}")
    return views


def _oriented(views: list[Block], expected: Expected, account: Account) -> list[Block]:
    def side(i: int, view: Block) -> str | None:
        wanted = {names.key(name) for name in expected.features[i] or ()}
        for samples_in, axis in (("rows", view.columns), ("columns", view.rows)):
            if wanted and axis.names is not None and wanted <= set(map(names.key, axis.names.tolist())):
                return samples_in
        return _side_by_width(view, expected.dims[i])

    return orient(views, side, account)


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
    if view.pick:
        view = view.take_columns(align.pick_columns(view.columns, view.pick, view.place))
    name, wanted, held = expected.names[i], expected.features[i], align.feature_names(view)
    if wanted and held:
        order = align.column_order(held, wanted, view.place, f"the model's view {name}")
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
