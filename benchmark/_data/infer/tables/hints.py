"""What to tell a user whose files or sheets do not add up to views and labels."""

from pathlib import Path

from benchmark._data import names
from benchmark._data.draft import Part
from benchmark._data.infer import labels
from benchmark._data.infer.tables.sheet import Sheet
from benchmark._data.readers.numbers import is_word
from benchmark._errors import BenchError


def where_labels_may_be(part: Part, tables: list[Sheet]) -> str:
    narrow = min(part.views, key=lambda view: len(view.columns))
    columns = [name for sheet in tables for name in _could_be_labels(sheet)]
    if not len(narrow.columns) or (len(narrow.columns) == 1 and len(columns) == len(set(columns))):
        return f'if they are in {narrow.place}, say in a card: labels = "{narrow.place}"'
    for name in (*dict.fromkeys(columns), "-1", "1") if columns or tables[1:] else ():
        found = [(sheet, sheet.named(name)) for sheet in tables]
        cells = [sheet.table.values[:, j] for sheet, j in found if j is not None and sheet.repeats(j)]
        if len(cells) == len(tables) and all(labels.same_classes(cells[0], other) for other in cells):
            where = {"-1": "the last column", "1": "the first column"}.get(name, name)
            return f'if {where} holds them, say in a card: label_column = "{name}"'
    if columns := [name for name in columns if not name.isdecimal()]:
        likely = max(columns, key=columns.count)
        return f'if {likely} holds them, say in a card: label_column = "{likely}"'
    return 'call their file labels.csv, or name it in a card: labels = "..."'


def check_none_lists_features(tables: list[Sheet], part: Part) -> None:
    """Refuse a table that has a line for each feature of another, and so none for each sample."""
    counts = {len(column.values) for column in (part.labels, *part.label_copies) if column}
    for view in (sheet for sheet in tables if len(sheet.rows) in counts):
        features = {view.headings[j] for j in view.find(is_word)}
        for sheet in tables:
            is_other_length = len(sheet.rows) != len(view.rows) != len(sheet.rest)
            columns = range(min(len(sheet.table.columns), 4)) if is_other_length else ()
            is_own_labels = part.labels is not None and len(sheet.rows) == len(part.labels.values)
            if not is_own_labels and any(
                len(features & set(sheet.cells(j))) > len(sheet.rows) / 2 for j in columns
            ):
                raise BenchError(
                    f"{sheet.table.place} lists the features of {view.table.place}, not samples; "
                    f"say in a card: ignore = {names.quoted([Path(sheet.table.place).name])}"
                )


def _could_be_labels(sheet: Sheet) -> list[str]:
    """The names of columns that could hold classes, and of rows that hold only words."""
    found = [sheet.headings[j] for j in sheet.remarks + sheet.find(bool) if sheet.repeats(j)]
    top = zip(
        [] if sheet.rows.names is None else sheet.rows.names.tolist(),
        sheet.table.values[:, 1:4],
        strict=False,
    )
    return [name for name, cells in top if len(cells) > 2 and all(map(is_word, cells.tolist()))] or found
