"""From a draft to a dataset: orient, align and check each part, then join the parts."""

from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.draft import Account, Part
from benchmark._data.infer import align, labels, raw_views
from benchmark._data.infer.features import chosen_features, feature_names
from benchmark._data.infer.giveaways import check_features
from benchmark._data.infer.grouping import find_groups
from benchmark._data.infer.joining import join_ids, join_views, report_gaps, without_empty_features
from benchmark._data.infer.orient import orient, side_by_count
from benchmark._data.infer.samples import Samples, gather, named_rows
from benchmark._data.infer.stored_split import sides_of
from benchmark._data.layout import Layout
from benchmark._data.limits import Budget
from benchmark._errors import BenchError


def assemble(parts: list[Part], layout: Layout, options: DataOptions, account: Account) -> Dataset:
    budget = Budget()
    pieces = [_labelled(part, layout, options, account, budget) for part in parts]
    views = [without_empty_features(view, account) for view in join_views(pieces, options, account)]
    report_gaps(views, account)
    labelled = [piece.labels for piece in pieces if piece.labels]
    place = " + ".join(column.place for column in labelled)
    text = np.concatenate([column.values for column in labelled])
    classes, class_names = labels.encode(text, place, layout.rename_labels)
    if not layout.keep_labels:
        labels.check_numbering(labelled, class_names)
    labels.check_classes(classes, class_names, place, pieces[0].rows if len(pieces) == 1 else None)
    account.reading.append(f"labels: {place}")
    if len(views) == 1 and not (layout.views or views[0].raw):
        account.notes.append(
            f"found only one view ({views[0].place}); "
            "a card's [[views]] with columns = [...] can cut it into several"
        )
    items = raw_views.items_of(views, account)
    views = raw_views.by_content(views, items)
    raw_views.check_no_labels(views, items, classes, layout)
    groups = find_groups(pieces, views, items, classes, layout, account)
    if numbers := [view for view in views if not view.raw]:
        check_features(numbers, classes, groups, layout)
    given_test, given_validation = _stored_split(pieces, layout, account)
    unread = tuple(dict.fromkeys(account.unread_splits)) if given_test is None else ()
    if unread:
        account.notes.append(f"{names.listing(unread)} may hold a split, in a form that is not read")
    views, raw = raw_views.encoded(views, items, options, account)
    features = tuple(feature_names(view) for view in views)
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
        given_validation=given_validation,
        unread_splits=unread,
        raw=raw,
        notes=tuple(dict.fromkeys(account.notes)),
        reading=tuple(dict.fromkeys(account.reading)),
    )


def _labelled(part: Part, layout: Layout, options: DataOptions, account: Account, budget: Budget) -> Samples:
    assert part.labels is not None
    place = part.labels.place
    samples = named_rows(part.labels.rows, part.ids, place)
    views = [align.with_gaps(view, len(samples)) for view in part.views]
    views = orient(views, lambda _, view: side_by_count(view, samples), account)
    views = [chosen_features(view, layout) for view in views]
    text = labels.label_text(part.labels, layout.rename_labels)
    wanted = np.ones(len(text), dtype=bool)
    if layout.keep_labels:
        exact = set(map(labels.as_written, layout.keep_labels))
        loose = {labels.spelling(name) for name in exact - set(text)}  # 7 keeps `007`, if there is no `7`.
        wanted = np.isin(text, ["", *exact]) | np.isin(labels.as_text(text), list(loose))
        account.reading.append(f"kept {wanted.sum()} of {len(text)} samples, as keep_labels says")
    part = replace(
        part,
        views=views,
        labels=replace(part.labels, values=text, rows=samples),
        groups=[*part.groups, *(column for view in views for column in view.groups)],
    )
    piece = gather(place, samples, part, layout, options, account, budget, wanted)
    _check_copies(piece, layout)
    return piece


def _check_copies(piece: Samples, layout: Layout) -> None:
    """Labels and splits that several files hold must agree."""
    pairs = [
        (piece.labels, copy, labels.label_text(copy, layout.rename_labels)) for copy in piece.label_copies
    ]
    pairs += [(piece.splits[0], copy, labels.as_text(copy.values)) for copy in piece.splits[1:]]
    for first, copy, text in pairs:
        assert first is not None
        if not labels.same_classes(text[text != ""], first.values[text != ""]):
            raise BenchError(
                f"{copy.place} disagrees with {first.place}, so their rows may not correspond; "
                "put them in one order or add an ID column, rename it if it is a feature, "
                "or leave it out with ignore = [...] in a card"
            )


def _stored_split(
    pieces: list[Samples], layout: Layout, account: Account
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Flags for the test part and the validation part. A split with only one of them tests on it."""
    if len(pieces) > 1:
        order = ("train", "validation", "test") if len(pieces) > 2 else ("train", "test")
        sides = np.repeat(np.array(order, dtype="U10"), [len(piece.rows) for piece in pieces])
        if pieces[0].splits:  # The training file may mark its own validation rows.
            marked = np.flatnonzero(sides_of(pieces[0].splits[0], layout) != "train")
            sides[marked] = "validation"
    elif pieces[0].splits:
        column = pieces[0].splits[0]
        sides = sides_of(column, layout)
        if len(set(sides)) == 1 and not (layout.split or layout.test_values):
            account.notes.append(f"{column.place} puts every sample on one side, so it is no split")
            return None, None
        if len(set(sides)) == 1 or "train" not in sides:
            raise BenchError(
                f"{column.place} needs a training part and another; mark some train and some test"
            )
    else:
        return None, None
    test, validation = sides == "test", sides == "validation"
    if not test.any():
        test, validation = validation, test
    held_out = f", {validation.sum()} validation" if validation.any() else ""
    account.reading.append(
        f"stored split: {(sides == 'train').sum()} training{held_out} and {test.sum()} test samples"
    )
    return test, validation if validation.any() else None
