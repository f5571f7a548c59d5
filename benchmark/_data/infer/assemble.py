"""From a draft to a dataset: orient, align and check each part, then join the parts."""

from dataclasses import replace

import numpy as np

from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.draft import Account, Part
from benchmark._data.infer import align, labels
from benchmark._data.infer.orient import orient, side_by_count
from benchmark._data.infer.samples import Samples, gather, join_ids, join_views, named_rows
from benchmark._data.infer.stored_split import test_rows
from benchmark._data.layout import Layout
from benchmark._data.limits import Budget
from benchmark._errors import BenchError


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
            f"found only one view ({views[0].place}); "
            "a card's [[views]] with columns = [...] can cut it into several"
        )
    groups = _groups(pieces, account)
    given_test = _given_test(pieces, groups, layout, account)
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
        groups=groups,
        given_test=given_test,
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
        exact = set(map(labels.as_written, layout.keep_labels))
        loose = {labels.spelling(name) for name in exact - set(text)}  # 7 keeps `007`, if there is no `7`.
        wanted = np.isin(text, ["", *exact]) | np.isin(labels.as_text(text), list(loose))
        account.reading.append(f"kept {wanted.sum()} of {len(text)} samples, as keep_labels says")
    present = {role: column for role, column in columns.items() if column}
    piece = gather(
        part.labels.place,
        samples,
        replace(part, views=views),
        present,
        layout,
        options,
        account,
        budget,
        wanted,
    )
    for copy in (column for role, column in piece.columns.items() if role.startswith("copy")):
        text = labels.label_text(copy, layout.rename_labels)
        if not labels.same_classes(text[text != ""], piece.columns["labels"].values[text != ""]):
            raise BenchError(
                f"{copy.place} disagrees with {part.labels.place}, so their rows may not correspond; "
                "put them in one order or add an ID column, rename it if it is a feature, "
                "or leave it out with ignore = [...] in a card"
            )
    return piece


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
    pieces: list[Samples], groups: np.ndarray | None, layout: Layout, account: Account
) -> np.ndarray | None:
    if len(pieces) > 1:
        # The parts come in the order train, validation, test.
        test = np.concatenate([np.full(len(piece.rows), piece is pieces[-1]) for piece in pieces])
        if len(pieces) > 2:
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
