"""Which columns of a table are pictures, sound or text."""

import os
from collections.abc import Set
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Block, Mention, Part
from benchmark._data.infer.tables.ids import take_ids
from benchmark._data.infer.tables.raw_cells import (
    are_file_names,
    holds_prose,
    is_blank,
    kind_of_paths,
    path_columns,
)
from benchmark._data.infer.tables.sheet import Sheet
from benchmark._data.layout import Expected, Layout, ViewSpec, raw_views
from benchmark._data.readers.paths import Finder, missing_files
from benchmark._encode.items import NOUNS
from benchmark._errors import BenchError


def raw_wanted(layout: Layout, expected: Expected | None, trained: Part | None) -> list[ViewSpec] | None:
    """A later part of a split has the raw views of the `trained` one, even if a column is empty."""
    if trained and not expected:
        return [replace(view.raw, name=view.name) for view in trained.views if view.raw]
    return raw_views(layout, expected)


def take_raw_and_ids(
    sheet: Sheet, folder: Path, wanted: list[ViewSpec] | None, known: Set[str] | None = None
) -> list[Block]:
    """The table's raw views: those `wanted` that it has or, with None, all that it seems to have.

    This also names the rows. In one table among several, `known` are the IDs so far. There a column of paths
    may be a view, and match the rows too.
    """
    layout = sheet.layout
    roles = (layout.id, layout.group, layout.split, layout.label_column or layout.labels)
    reserved = {sheet.named(name) for name in roles}
    paths = {
        j: kind for j, kind in path_columns(sheet.table).items() if j in sheet.rest and j not in reserved
    }
    if wanted is not None:
        spare = paths if known is None else {}
        views = [(j, view) for view in wanted if (j := _column_of(sheet, view, spare, wanted)) is not None]
    elif any(_exist(sheet, j, folder) for j in paths):
        links = [j for j in paths if "://" in _filled(sheet, j)[0] and not _exist(sheet, j, folder)]
        sheet.account.notes += [f"{sheet.place(j)} holds URLs, so it is no view" for j in links]
        kinds = paths | dict.fromkeys(_sentences(sheet, reserved), "text")
        found = sorted((j, kind) for j, kind in kinds.items() if j not in links)
        views = [(j, ViewSpec.of(kind, sheet.name(j), sheet.name(j))) for j, kind in found]
    else:
        views = []
        for j in paths:
            sheet.lost.append(missing_files(sheet.place(j), _filled(sheet, j), folder))
            sheet.account.notes.append(f"{sheet.place(j)} names files that are not there, so it is no view")
    raw = {j for j, _ in views} | (paths.keys() | _sentences(sheet, reserved) if views else set())
    keys = set() if known is None else {j for j in paths if _may_match_rows(sheet, j, known)}
    sheet.rest = [j for j in sheet.rest if j not in raw or j in keys | reserved]
    sheet.has_raw = bool(views)
    sheet.kept -= raw
    take_ids(sheet, known or frozenset(), silent=raw)
    sheet.rest = [j for j in sheet.rest if j not in raw or j in reserved]
    sheet.other_ids = [j for j in sheet.other_ids if j not in raw]
    return [_block(sheet, j, view, folder) for j, view in views]


def _filled(sheet: Sheet, j: int) -> list[str]:
    return [cell for cell in sheet.cells(j) if not is_blank(cell)]


def _exist(sheet: Sheet, j: int, folder: Path) -> bool:
    return any(map(os.path.isfile, map(Finder(folder).find, _filled(sheet, j))))


def _may_match_rows(sheet: Sheet, j: int, known: Set[str]) -> bool:
    cells = _filled(sheet, j)
    return not known.isdisjoint(cells) if known else len(cells) == len(sheet.rows)


def _sentences(sheet: Sheet, reserved: Set[int | None]) -> list[int]:
    free = [j for j in sheet.rest if j not in reserved] if sheet.headings else []
    return [j for j in free if holds_prose(sheet.headings[j], sheet.cells(j))]


def _column_of(sheet: Sheet, view: ViewSpec, paths: dict[int, str], wanted: list[ViewSpec]) -> int | None:
    """New samples may also have it under the view's name, or as their only column of that kind."""
    j = sheet.named(view.column, by_number=not (sheet.expected and sheet.headings))
    if j is not None or not sheet.expected:
        return j
    alike = [j for j, kind in paths.items() if kind == view.kind]
    if len(alike) == 1 == [other.kind for other in wanted].count(view.kind):
        sheet.account.notes.append(f"took {sheet.place(alike[0])} for the model's view {view.name}")
        return alike[0]
    return sheet.named(view.name, by_number=False)


def _block(sheet: Sheet, j: int, view: ViewSpec, folder: Path) -> Block:
    """One column, of each cell's number among the account's mentions, so that it lines up like any view."""
    mentions, numbers = sheet.account.mentions, []
    for row, cell in enumerate(sheet.cells(j)):
        if is_blank(cell):
            numbers.append("")
        else:
            mentions.append(Mention(cell, folder, sheet.place(j), sheet.rows.at(row)))
            numbers.append(str(len(mentions)))
    if view.kind == "text" and (kind := kind_of_paths(sheet.cells(j))):
        raise BenchError(
            f"{sheet.place(j)} holds the paths of {NOUNS[kind]}, not text; "
            f'say {kind} = "{sheet.name(j)}" in the card'
        )
    if view.kind == "text" and are_file_names(sheet.cells(j)):
        raise BenchError(f"{sheet.place(j)} holds the names of files; put the texts themselves in its cells")
    return replace(
        sheet.block(view.name, [j]),
        place=sheet.place(j),
        values=np.array(numbers, dtype=sheet.table.values.dtype)[:, None],
        samples_in="rows",
        raw=replace(view, **{view.kind: sheet.name(j)}),  # type: ignore[arg-type]
    )


def is_copy(view: Block, other: Block, account: Account) -> bool:
    """Whether two tables list the same files, as a way to match their rows."""
    if not (view.raw and other.raw) or view.raw.kind == "text":
        return False
    one, two = (
        [account.mentions[int(number) - 1].text if number else "" for number in block.values[:, 0].tolist()]
        for block in (view, other)
    )
    if len(set(one) & set(two) - {""}) <= len(set(one) - {""}) / 2:
        return False
    if one != two and (view.rows.names is None or other.rows.names is None):
        raise BenchError(
            f"{view.place} and {other.place} list their files differently; put the rows in one order, "
            "or give both tables a column id"
        )
    return True


def with_own_names(views: list[Block]) -> list[Block]:
    """A column `audio` beside `audio_1` and `audio_2` becomes the view `audio_raw`."""
    taken, named = {names.key(view.name) for view in views if not view.raw}, []
    for view in views:
        while view.raw and names.key(view.name) in taken:
            view = replace(view, name=f"{view.name}_raw")
        taken.add(names.key(view.name))
        named.append(view)
    return named


def in_order(views: list[Block], layout: Layout) -> list[Block]:
    """As a card lists them. Without one, they stay as they are."""
    listed = [view.name for view in layout.views]

    def position(view: Block) -> int:
        return next((listed.index(name) for name in (view.name, view.place) if name in listed), len(listed))

    return sorted(views, key=position) if any(view.raw for view in views) else views
