"""Which columns of a table are the labels, the groups and a split."""

from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Column
from benchmark._data.infer import labels, stored_split
from benchmark._data.infer.features import feature_names
from benchmark._data.infer.grouping import MANY_GROUPS
from benchmark._data.infer.tables.sheet import Sheet
from benchmark._data.readers.numbers import is_word, parse_numbers
from benchmark._errors import BenchError

_MAX_PARTS = 10  # A column of more different numbers is no split, whatever it is called.


def take_labels(sheet: Sheet, named: str | None) -> Column | None:
    if named:
        return sheet.pop(sheet.require("labels", named))
    found = sheet.find(lambda heading: names.key(heading) in ("label", "labels"))
    found = found or sheet.find(names.is_label_column) or sheet.find(names.is_label)
    found = [j for j in found if not sheet.is_feature(j)] or found
    if len(found) > 1:
        raise BenchError(
            f"{sheet.table.place}: {names.listing(sheet.table.columns.at(j) for j in found)} could each "
            'be the labels; rename one, or choose in a card: label_column = "..."'
        )
    if found:
        column = sheet.pop(found[0])
        for j in sheet.find_role(lambda h: names.is_other_labels(h) or names.is_label_column(h)):
            other = (sheet.table.columns.at(j), sheet.table.values[:, j])
            sheet.account.notes += labels.other_labels_note(*other, column, "label_column", sheet.headings[j])
        return column
    coded = sheet.find(lambda heading: names.is_label_column(names.first_word(heading)))
    return take_one_hot(sheet, coded) if len(coded) > 1 else None


def take_one_hot(sheet: Sheet, columns: list[int]) -> Column:
    block = sheet.block("labels", columns)
    values = parse_numbers(block.values, block.decimal or ".", block.at)
    column = labels.label_column(sheet.table.place, values)
    sheet.rest = [j for j in sheet.rest if j not in columns]
    if len(column.values) != len(sheet.rows):  # One row per class.
        return replace(column, rows=block.columns)
    if (headings := feature_names(block)) and labels.one_hot_axis(values) == 1:
        prefix = f"{names.first_word(headings[0])}_"
        column = replace(column, values=np.array([h.removeprefix(prefix) for h in headings])[column.values])
    return replace(column, rows=sheet.rows)


def no_labels(sheet: Sheet, key: str) -> BenchError:
    return BenchError(
        f"{sheet.table.place} has no column called label ({sheet.contents()}); rename the column, "
        f'or name it in a card: {key} = "..."'
    )


def take_groups(sheet: Sheet, by_number: bool = True) -> list[Column]:
    """The column that a card names, or else all that are named like a group or an ID."""
    carded = sheet.named(sheet.layout.group, by_number)
    usual = [
        j
        for j in sheet.find(names.is_group)
        if j not in sheet.kept
        and j != carded
        # Subjects may be numbered 1.01, 1.02 within a site, but measurements seldom repeat.
        and (not sheet.is_feature(j) or len(set(sheet.cells(j))) <= len(sheet.rows) / 2)
    ]
    sheet.leave_out(usual, "it is named like a group, and so is not a feature")
    if sheet.layout.group is not None:
        return [] if carded is None else [sheet.pop(carded)]
    return [sheet.column(j) for j in sorted(sheet.other_ids + usual)]


def unnamed_groups(sheet: Sheet) -> list[Column]:
    """The remaining columns of many words that repeat. Only the labels can show that one is a group."""
    if sheet.layout.group is not None:
        return []
    words = [j for j in sheet.rest if is_word(sheet.table.values[0, j]) and sheet.is_text(j)]
    return [sheet.column(j) for j in words if MANY_GROUPS <= len(set(sheet.cells(j))) < len(sheet.rows)]


def take_splits(sheet: Sheet, by_number: bool = True) -> list[Column]:
    """The column that a card names, or else all that look like a split."""
    layout = sheet.layout
    reserved = {sheet.named(layout.label_column or layout.labels), *sheet.find(names.is_label), *sheet.kept}
    top = sheet.table.values[:3].T.tolist()
    worded = [j for j in sheet.rest if j not in reserved and any(map(names.part_hinted, top[j]))]
    found = [j for j in worded if stored_split.holds_parts(sheet.cells(j))]
    if not found:
        called = sheet.find_role(names.is_split)
        found = [j for j in called if len(set(sheet.cells(j))) <= _MAX_PARTS or sheet.is_text(j)]
        found += [j for j in sheet.find_role(names.is_side) if len(set(sheet.cells(j))) == 2]
    if not layout.split:
        return [sheet.pop(j) for j in found]
    carded = sheet.named(layout.split, by_number)
    sheet.leave_out([j for j in found if j != carded], "it looks like another split")
    return [] if carded is None else [sheet.pop(carded)]
