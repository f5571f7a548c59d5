"""Telling a table's title, header and data apart."""

import re
from collections.abc import Sequence, Set
from itertools import pairwise
from statistics import median_high

from benchmark._data import names
from benchmark._data.infer.align import is_counting
from benchmark._data.infer.tables.raw_cells import is_blank, kind_of_paths
from benchmark._data.layout import TextFormat
from benchmark._data.readers.numbers import is_number
from benchmark._data.readers.tabular import Record
from benchmark._encode.items import kind_of
from benchmark._errors import BenchError

_TOP = 30  # A header is looked for in this many rows.
_LEFT = 200  # This many columns are enough to tell text from numbers.


def find_header(
    records: list[Record], form: TextFormat, ids: Set[str], place: str, raw: Set[str]
) -> tuple[Record | None, list[Record]]:
    """The header, if there is one, and the rows of data. Titles above them are dropped."""
    sample = records[len(records) // 2 :][-_TOP:]
    width = median_high(record.filled for record in sample)
    for i, record in enumerate(records[:_TOP] if raw and form.header is not False else ()):
        if record.filled >= width and not raw.isdisjoint(map(names.key, record.cells.tolist())):
            return record, records[i + 1 :]
    numeric = [j for j in range(min(width, _LEFT)) if _mostly_numbers([record.cell(j) for record in sample])]
    start = 0
    if form.skip_lines is None:
        if form.header is not False and (named := _named_header(records, width)) is not None:
            return records[named], records[named + 1 :]
        while start < min(_TOP, len(records) - 1) and _is_title(
            records[start], records[start + 1], width, numeric
        ):
            start += 1
    first, rest = records[start], records[start + 1 :]
    has_header = form.header
    if has_header is None:
        has_header = _named_header(records[start:], width) == 0 or _is_header(
            first, rest, numeric, ids, place
        )
    return (first, rest) if has_header else (None, [first, *rest])


def are_row_names(records: list[Record]) -> bool:
    """Whether the first cells are all different, and are words or whole numbers."""
    first = [record.cell(0) for record in records]
    return len(set(first)) == len(first) and all(cell.isdecimal() or not is_number(cell) for cell in first)


def counting_runs(cells: Sequence[str]) -> list[int]:
    """[5, 1] for `0,1,2,3,4,0`, the header that pandas gives matrices side by side. Otherwise empty."""
    cells = cells if cells[0] else cells[1:]
    starts = [*(i for i, cell in enumerate(cells) if cell == "0"), len(cells)]
    runs = [end - start for start, end in pairwise(starts) if is_counting(cells[start:end], 0)]
    return runs if len(runs) > 1 and sum(runs) == len(cells) and runs.count(1) < 2 else []


def _is_joined_numbering(first: Record, rest: list[Record], place: str) -> bool:
    runs = counting_runs(first.cells[: first.end].tolist())
    if not runs:
        return False
    columns = [[record.cell(j) for record in rest[:_TOP]] for j in range(min(first.end, _LEFT))]
    whole = sum(sum(cell.lstrip("-").isdecimal() for cell in cells) > len(cells) / 2 for cells in columns)
    if whole < len(columns) / 2 or max(runs) > 4 or not first.cell(0):
        return True
    if max(runs) > 2:
        raise BenchError(
            f"{place}, line {first.line} could be a header of numbers, or a sample; "
            "say which in a card: header = true or header = false"
        )
    return False


def _mostly_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) > len(cells) / 2


def _named_header(records: list[Record], width: int) -> int | None:
    """The fullest row near the top that has a heading such as `id` or `label`."""
    best = None
    for i, record in enumerate(records[:_TOP]):
        cells = [cell for cell in record.cells.tolist() if cell]
        later = records[i + 1 : i + 500]
        headings = [
            j
            for j in {*range(min(record.end, _LEFT)), record.end - 1}
            if not is_number(cell := record.cells[j])
            and (names.is_id(cell) or names.is_label(cell))
            and all(other.cell(j) != cell for other in (*records[:i], *later))  # `case` may be a class.
        ]
        # In a table with samples in columns, `label` starts a row of repeating values.
        varied = len(set(cells)) > 0.9 * len(cells) or (i == 0 and not _mostly_numbers(cells))
        is_data = any(map(kind_of, cells[:_LEFT])) and best is not None  # A caption may end like `my ID`.
        if headings and varied and not is_data and record.filled >= width - 1 and (later or i == 0):
            if best is None or (record.filled >= records[best].filled and not any(map(is_number, cells))):
                best = i
        elif record.filled > 2 and record.filled >= width and _mostly_numbers(cells):
            break  # The data has begun.
    # Only text may be passed over to reach it.
    return best if best is not None and all(record.starts_with_text() for record in records[:best]) else None


def _is_title(record: Record, following: Record, width: int, numeric: list[int]) -> bool:
    if not record.starts_with_text() or (
        not record.cell(0) and record.end >= width and record.filled >= width - 1
    ):
        return False
    if record.filled < width - 1 and (record.filled <= width / 2 or len(record.cells) < width - 1):
        return True
    if record.filled == 1 < width:
        return True
    return _has_text_over(following, numeric) and (
        record.filled < following.filled or record.cell(0).startswith("#") or width == 1
    )


def _has_text_over(record: Record, numeric: list[int]) -> bool:
    cells = [cell for j in numeric if (cell := record.cell(j))]
    return sum(not is_number(cell) for cell in cells) > len(cells) / 2


def _is_header(first: Record, rest: list[Record], numeric: list[int], ids: Set[str], place: str) -> bool:
    cells = first.cells[: first.end].tolist()
    if not rest:
        return not any(map(is_number, cells))
    if _has_text_over(first, numeric) or _heads_paths(first, rest):
        return True
    if len(set(cells)) < len(cells):
        return _is_joined_numbering(first, rest, place)
    if len(ids & set(cells)) > max(len(cells) / 2, 2) and len(cells) > len(ids) / 2:
        return True
    if are_row_names(rest) and (
        not cells[0] or names.is_feature_heading(cells[0]) or (len(cells) > 4 and is_counting(cells[1:], 0))
    ):
        return True
    if _is_numbering(cells if is_number(cells[0]) else cells[1:], rest):
        return True
    # Among words, a heading is one that its column never repeats although the others repeat.
    for j in set(range(min(first.end, _LEFT))) - set(numeric):
        below = [record.cell(j) for record in rest]
        if cells[j] not in below and len(set(below)) <= len(below) / 2:
            return True
    return False


def _heads_paths(first: Record, rest: list[Record]) -> bool:
    """Whether a name stands over paths, in a row without a number."""
    cells = first.cells[:_LEFT].tolist()
    return not any(cell and is_number(cell) for cell in cells) and any(
        not (is_blank(cell) or kind_of(cell)) and kind_of_paths(record.cell(j) for record in rest[:_TOP])
        for j, cell in enumerate(cells)
    )


def _is_numbering(cells: list[str], rest: list[Record]) -> bool:
    """Whether whole numbers number the columns, as pandas' 0, 1, 2 or a spectrum's wavelengths do."""
    if not cells or not all(re.fullmatch(r"[0-9]{1,18}", cell) for cell in cells):
        return False
    below = [
        cell for record in rest[:_TOP] for cell in record.cells[:_LEFT].tolist() if cell and is_number(cell)
    ]
    fractions = sum(not cell.lstrip("-").isdecimal() for cell in below) > 0.8 * len(below)
    if is_counting(cells, 0) or (len(cells) > 2 and is_counting(cells, 1)):
        return fractions or len(cells) > 4
    return fractions and len(cells) > 4 and all(int(a) < int(b) for a, b in pairwise(cells))
