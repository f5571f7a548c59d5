"""A table that holds every view and the labels: which of its columns make a view."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmark._data import names
from benchmark._data.draft import Account, Block, Column, Part
from benchmark._data.infer import stored_split
from benchmark._data.infer.features import column_order, feature_names, lacks_all, pick_columns
from benchmark._data.infer.tables import roles
from benchmark._data.infer.tables.raw_columns import in_order, raw_wanted, take_raw_and_ids, with_own_names
from benchmark._data.infer.tables.sheet import Sheet
from benchmark._data.infer.tables.turning import flipped, upright
from benchmark._data.layout import Expected, Layout
from benchmark._errors import BenchError


def part_from_table(
    table: Block,
    folder: Path,
    layout: Layout,
    account: Account,
    expected: Expected | None,
    trained: Part | None = None,
) -> Part:
    """A single table that holds every view, and the labels. Its paths are relative to `folder`.

    If it is a later part of a split, `trained` is the first. It may then lack some of that one's views.
    """
    wanted, may_lack = raw_wanted(layout, expected, trained), bool(expected or trained)
    turned = table if wanted else upright(table, layout.label_column or layout.labels)
    table = flipped(table) if turned is table and layout.samples_in == "columns" else turned
    sheet = Sheet(replace(table, samples_in="rows"), layout, account, expected)
    if isinstance(layout.id, str) and not expected:
        sheet.require("id", layout.id)
    for view in () if may_lack else wanted or ():
        sheet.require(view.kind, view.column)
    of_numbers = expected.of_numbers() if expected else None
    listed = _listed_views(sheet, of_numbers, may_lack)
    sheet.keep([name for view in layout.views for name in view.columns])
    raw = take_raw_and_ids(sheet, folder, wanted)
    if expected:
        _drop_roles(sheet, {j for columns in listed.values() for j in columns})
    part = Part() if expected else _take_roles(sheet)
    rest = set(sheet.rest)
    views = {name: [j for j in columns if j in rest] for name, columns in listed.items()}
    is_all_raw = not of_numbers.names if of_numbers else bool(raw and layout.views)
    if not (views or is_all_raw or (raw and not sheet.rest)):
        views = _views_by_prefix(sheet, part.labels) if feature_names(table) else {"view1": sheet.rest}
    part.views = [sheet.block(name, columns) for name, columns in views.items()]
    if raw:
        part.views = in_order(with_own_names([*raw, *part.views]), layout)
    elif not part.views:
        raise BenchError(
            f"{table.place} lacks the column {names.listing(view.column for view in wanted or ())} "
            f"({sheet.contents()}); name the columns alike"
        )
    used = {j for columns in views.values() for j in columns}
    spare: dict[str, list[int]] = {}
    for j in sheet.rest if sheet.headings else ():
        spare.setdefault(names.first_word(sheet.headings[j]), []).extend([] if j in used else [j])
    part.masks = [
        sheet.block(word, found) for word, found in spare.items() if found and layout.is_mask(word, "")
    ]
    if expected and len(part.views) < len(expected.names):
        sheet.leave_out([j for j in sheet.rest if j not in used], "the model has no such column")
    return part


def _take_roles(sheet: Sheet) -> Part:
    layout = sheet.layout
    part = Part(labels=roles.take_labels(sheet, layout.label_column or layout.labels))
    if part.labels is None:
        raise roles.no_labels(sheet, "labels")
    if layout.group:
        sheet.require("group", layout.group)
    splits = [sheet.pop(sheet.require("split", layout.split))] if layout.split else roles.take_splits(sheet)
    part.splits = stored_split.one_of(splits, layout, sheet.account)
    part.groups = roles.take_groups(sheet) + roles.unnamed_groups(sheet)
    return part


def _drop_roles(sheet: Sheet, wanted: set[int]) -> None:
    """New samples need no labels, groups or split."""
    layout = sheet.layout
    for name in (layout.label_column or layout.labels, layout.group):
        if (j := sheet.named(name)) is not None and not (sheet.headings and sheet.is_feature(j)):
            sheet.pop(j)
    roles.take_groups(sheet, by_number=False)
    roles.take_splits(sheet)
    unwanted = set(sheet.find(names.is_label)) - wanted
    sheet.rest = [j for j in sheet.rest if j not in unwanted]


def _listed_views(sheet: Sheet, expected: Expected | None, may_lack: bool) -> dict[str, list[int]]:
    """The views whose columns a card or a saved model lists."""
    table, views = sheet.table, {}
    for view in (view for view in sheet.layout.views if not view.kind):
        if may_lack and view.columns and lacks_all(table.columns, view.columns):
            continue
        views[view.name] = (
            pick_columns(table.columns, view.columns, table.place)
            if view.columns
            else sheet.find(partial(_has_prefix, view.source or view.name))
        )
        if may_lack and not views[view.name]:
            del views[view.name]
        elif not views[view.name]:
            raise BenchError(
                f"{table.place} has no columns that start with {view.name!r} ({sheet.contents()}); "
                "list the view's columns in the card: columns = [...]"
            )
    if views or not (expected and all(expected.features) and sheet.headings):
        return views
    wanted = [name for features in expected.features for name in features or ()]
    held = Counter(map(names.key, sheet.headings))
    if len(set(wanted)) < len(wanted) or not any(names.key(name) in held for name in wanted):
        return {}
    _check_headings_differ(sheet, sheet.find(bool))
    named = sheet.find(bool)
    for name, features in zip(expected.names, expected.features, strict=True):
        if not any(names.key(feature) in held for feature in features or ()):
            continue  # The whole view is missing, which is told later.
        order = column_order(
            [sheet.headings[j] for j in named], features or (), table.place, f"the model's view {name}"
        )
        views[name] = [named[i] for i in order]
    return views


def _check_headings_differ(sheet: Sheet, columns: list[int]) -> None:
    seen: dict[str, int] = {}
    for j in columns:
        if (other := seen.setdefault(sheet.headings[j], j)) != j:
            raise BenchError(
                f"{sheet.place(j)} has the same name as {sheet.table.columns.at(other)}; rename or delete one"
            )


def _has_prefix(prefix: str, heading: str) -> bool:
    """`x` starts `x1` and `x_a`; `x1` starts `x1_a` but not `x10_a`."""
    end = r"$|[\W_]" if prefix[-1:].isdigit() else r"$|[\W_\d]"
    return bool(re.match(rf"{re.escape(names.fold(prefix))}({end})", names.fold(heading)))


def _is_long(sheet: Sheet, labels: Column | None) -> bool:
    """Whether one column of values stands beside a sample's column and a feature's, which cross."""
    repeating = [sheet.cells(j) for j in range(min(len(sheet.headings), 8)) if sheet.repeats(j)]
    if sum(map(sheet.is_feature, sheet.rest)) > 1 or len(set(zip(*repeating, strict=True))) < len(sheet.rows):
        return False
    keys = [cells for cells in repeating if len(set(cells)) > 2]
    if labels is None:
        return len(keys) > 1
    classes = labels.values.tolist()
    # A sample has one label on all its lines.
    return any(
        len(set(zip(cells, classes, strict=True))) == len(set(cells)) > len(set(classes)) for cells in keys
    )


def _views_by_prefix(sheet: Sheet, labels: Column | None) -> dict[str, list[int]]:
    def is_like_labels(heading: str) -> bool:
        return (
            names.is_label_column(heading)
            or names.is_other_labels(heading)
            or names.first_word(heading) == "label"
        )

    sheet.leave_out(sheet.find(is_like_labels), "it is named like a label")
    sheet.leave_out(
        sheet.find(lambda heading: names.is_group(heading) or names.is_split(heading)),
        "no view has its prefix; to use it, list it in a card: columns = [...]",
    )
    _check_headings_differ(sheet, sheet.find(bool))
    sizes = Counter(names.first_word(sheet.headings[j]) for j in sheet.rest)
    alone = [
        j
        for j in sheet.rest
        if sizes[names.first_word(sheet.headings[j])] == 1 and not names.stem(sheet.headings[j])
    ]
    sheet.leave_out([j for j in alone if sheet.is_text(j)], "it holds text, and no view has its prefix")
    strays = [j for j in sheet.rest if j in alone or not names.first_word(sheet.headings[j])]
    if strays and len(sheet.rest) <= 3 and _is_long(sheet, labels):
        raise BenchError(
            f"{sheet.table.place} looks like long format, with one value on each line; pivot it "
            "(pandas: DataFrame.pivot) to one line per sample, with columns like audio_1, audio_2, image_1"
        )
    if strays:
        raise BenchError(
            f"{sheet.table.place}: {names.listing((sheet.table.columns.at(j) for j in strays), 4)} "
            f"{'share' if len(strays) > 1 else 'shares'} no prefix with other columns; "
            "name columns like audio_1, audio_2, image_1. Or use a card: [[views]] with columns = [...] "
            'lists the features, ignore = [...] leaves some out, and group = "..." names the groups'
        )
    families: dict[str, list[int]] = {}
    for j in sheet.rest:
        families.setdefault(names.first_word(sheet.headings[j]), []).append(j)
    views = {}
    for word, columns in families.items():
        stems = {j: names.stem(sheet.headings[j]) for j in columns}
        counts = Counter(stems.values())
        if len(counts) == 1 or None in counts or min(counts.values()) == 1:
            views[word] = columns
            continue
        views |= {str(stem): [j for j in columns if stems[j] == stem] for stem in counts}
        if not names.is_generic_view(word):
            sheet.account.notes.append(
                f'took {names.listing(counts)} for separate views; views = ["{word}", '
                "...] in a card joins them"
            )
    sheet.require_features(sheet.rest)
    return views
