"""From rows of cells to a table with a header, without the titles and margins around it."""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import replace

import numpy as np

from benchmark._data.draft import Axis, Block
from benchmark._data.infer.align import is_counting
from benchmark._data.infer.tables.header import are_row_names, counting_runs, find_header
from benchmark._data.layout import TextFormat, ViewSpec
from benchmark._data.names import key
from benchmark._data.readers.numbers import guess_decimal, is_word
from benchmark._data.readers.tabular import RawTable, Record
from benchmark._errors import BenchError


def table_from(
    grid: RawTable,
    place: str,
    form: TextFormat,
    ids: Set[str] = frozenset(),
    holds_labels: bool = False,
    raw: Iterable[ViewSpec] = (),
) -> Block:
    """The table under its header, with the header as the columns' names.

    `ids` are sample IDs from another file, by which a header of numbers can be recognised. Likewise a header
    over text is known by the column of one of the `raw` views.
    """
    records, gaps = grid.records, grid.gaps
    words = ("line", "column")
    widths = {len(record.cells) for record in records}
    if holds_labels and len(widths) == 1 and len(records) <= 3 < min(widths):  # They run along the lines.
        turned = np.stack([record.cells for record in records], axis=1).tolist()
        records = [Record.of(i, cells) for i, cells in enumerate(turned, 1) if any(cells)]
        words, gaps = ("column", "row"), []
    if not records:
        raise BenchError(f"{place} is empty; save the data in it")
    header, body = find_header(
        records, form, ids, place, {key(view.column) for view in raw if is_word(view.column)}
    )
    if not body:
        raise BenchError(f"{place} has a header but no rows; save the data under it")
    gaps = [line for line in gaps if not header or line > header.line]
    if holds_labels and gaps and all(len(record.cells) == 1 for record in body):  # pandas writes NaN as "".
        inner = [line for line in gaps if grid.delimiter or body[0].line < line < body[-1].line]
        body = sorted(body + [Record.of(line, [""]) for line in inner], key=lambda record: record.line)
    table = _rectangle(place, header, body, words)
    positions = np.searchsorted(table.rows.numbers, gaps).tolist()
    table = replace(table, rows=replace(table.rows, gaps=tuple(zip(positions, gaps, strict=True))))
    return replace(table, decimal=form.decimal or guess_decimal(table.values, grid.delimiter, table.at))


def _rectangle(place: str, header: Record | None, body: list[Record], words: tuple[str, str]) -> Block:
    usual = Counter(len(record.cells) for record in body).most_common(1)[0][0]
    used = min(usual, max(record.end for record in body))
    headings = [" ".join(cell.split()) for cell in header.cells.tolist()] if header else []
    if header and len(headings) == usual - 1 and header.end == used - 1 and are_row_names(body):
        headings.insert(0, "")  # R gives row names no heading.
    elif header:
        del headings[max(header.end, min(used, len(headings))) :]
    width = len(headings) or used
    for record in body:
        if record.end > width or len(record.cells) < width:
            raise BenchError(
                f"{place}, {words[0]} {record.line} has "
                f"{record.end if record.end > width else len(record.cells)} cells, "
                f"but {f'the header ({words[0]} {header.line}) has' if header else 'most have'} {width}; "
                "correct it. A card can set skip_lines, header and delimiter, if they were misjudged"
            )
    cells = np.stack([record.cells[:width] for record in body])
    rows = Axis(words[0], np.array([record.line for record in body]))
    columns = Axis.plain(words[1], width)
    if header:
        headings[0] = headings[0].removeprefix("#").strip()  # As numpy.savetxt writes a header.
        if counting_runs(headings):  # A card means these columns by their places.
            headings = [heading and str(j) for j, heading in enumerate(headings, 1)]
            automatic = True
        else:
            automatic = is_counting(headings, 0) or is_counting(headings[1:], 0)
        columns = replace(columns, names=np.array(headings, dtype=str), automatic=automatic)
    table = Block(place, place, cells, rows, columns)
    unnamed = np.array([not heading for heading in headings] or [True] * width)
    spacers = unnamed & (cells == "").all(0)
    if not header:  # Then only a margin is sure to be no feature.
        spacers = np.logical_and.accumulate(spacers)
    return table.take_columns(~spacers) if spacers.any() else table
