"""Which column of a table names its rows."""

import re
from collections.abc import Set
from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Axis
from benchmark._data.infer import labels
from benchmark._data.infer.tables.sheet import Sheet
from benchmark._data.readers.numbers import is_word


def take_ids(sheet: Sheet, known: Set[str] = frozenset(), silent: Set[int] = frozenset()) -> None:
    """Name the rows, and set aside every column that identifies samples.

    `known` are another file's IDs. The `silent` columns have another use, so no note leaves them out.
    """
    layout, headings = sheet.layout, sheet.headings
    group = sheet.named(layout.group)
    reserved = {group, sheet.named(layout.labels), *sheet.kept}
    called = [j for j in sheet.find(names.is_id) if j not in reserved and not sheet.has_fractions(j)]
    counters = [
        j for j in sheet.find(names.is_row_counter) if (headings[j] or j == 0) and not sheet.has_fractions(j)
    ]
    chosen = sheet.named(layout.id)
    if chosen is None:
        chosen = _best_id(sheet, called, known)
    if chosen is None:
        chosen = _by_content(sheet, [j for j in sheet.rest if j not in counters], reserved, known)
    automatic = False
    if chosen is None and counters:
        automatic = all(cell.isdecimal() for cell in sheet.cells(counters[0]))
        chosen = counters[0] if sheet.is_unique(counters[0]) or not automatic else None
    sheet.rest = [j for j in sheet.rest if j == group or j not in (chosen, *counters)]
    sheet.leave_out([j for j in called if j != chosen and j not in silent], "an ID is not a feature")
    sheet.other_ids = [j for j in called if j != chosen or not _is_plain_id(sheet, j)]
    sheet.other_ids += [j for j in counters if j != chosen and not sheet.is_unique(j)]
    if chosen is not None:
        sheet.account.reading.append(f"{'index' if automatic else 'names of rows'}: {sheet.place(chosen)}")
        if layout.id is not False:
            ids = np.array(sheet.cells(chosen), dtype=str)
            sheet.rows = replace(sheet.rows, names=ids, automatic=automatic)


def ids_of(rows: Axis | None) -> frozenset[str]:
    """The IDs that a person chose."""
    return frozenset(() if rows is None or rows.names is None or rows.automatic else rows.names.tolist())


def _by_content(sheet: Sheet, columns: list[int], reserved: Set[int | None], known: Set[str]) -> int | None:
    """A column of the `known` IDs, wherever it is, or else a first column that looks like IDs."""
    first = sheet.table.values[0].tolist()
    for j in columns:
        is_known = j not in reserved and first[j] in known and is_word(first[j])
        if is_known and len(known & set(sheet.cells(j))) > len(sheet.rows) / 2:
            return j
    if len(columns) > 1 and columns[0] not in reserved and _looks_like_ids(sheet, columns[0], known):
        return columns[0]
    return None


def _is_plain_id(sheet: Sheet, j: int) -> bool:
    return names.key(sheet.headings[j]) in ("id", "sampleid")


def _best_id(sheet: Sheet, called: list[int], known: Set[str]) -> int | None:
    # A column called `id` is the ID even if it repeats.
    found = [j for j in called if _is_plain_id(sheet, j) or sheet.is_unique(j) or known & set(sheet.cells(j))]
    return max(found, key=lambda j: (len(known & set(sheet.cells(j))), _is_plain_id(sheet, j)), default=None)


def _looks_like_ids(sheet: Sheet, j: int, known: Set[str]) -> bool:
    cells = sheet.cells(j)
    heading = sheet.headings[j] if sheet.headings else ""
    if names.is_label(heading) or names.is_split(heading) or len(set(cells)) < 0.8 * len(cells):
        return False
    if sheet.is_text(j):
        siblings = (
            sheet.find(lambda other: names.stem(other) == names.stem(heading)) if names.stem(heading) else []
        )
        return len(siblings) < 2
    if not all(re.fullmatch(r"[0-9]{1,18}(\.0*)?|[0-9]\.[0-9]+e\+[0-9]{1,2}", cell) for cell in cells):
        return False
    if not sheet.is_unique(j) or sheet.has_fractions(j) or heading[-1:].isdigit():
        return False
    numbers = [int(labels.spelling(cell)) for cell in cells]
    shared = len(known & {*cells, *map(str, numbers)}) > len(cells) / 2 > 3
    consecutive = max(numbers) - min(numbers) == len(cells) - 1
    ascending = numbers == sorted(numbers) and sheet.has_fractions(sheet.rest[-1])
    if shared or (len(cells) >= 8 and (consecutive or ascending)):
        sheet.account.notes.append(f"took {sheet.place(j)} for IDs, as it numbers the rows")
        return True
    return False
