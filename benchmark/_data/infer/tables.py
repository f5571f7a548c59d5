"""Delimited text, as people save it, to a grid of cells that are still text."""

import csv
import re
from collections import Counter
from collections.abc import Set
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark._data.draft import Axis, Block
from benchmark._data.infer.header import Record, find_header, is_counting
from benchmark._data.layout import TextFormat
from benchmark._data.limits import Budget
from benchmark._data.readers.numbers import guess_decimal, is_number
from benchmark._data.readers.text import decode
from benchmark._errors import BenchError

TEXT = np.dtypes.StringDType()
_CELL_COST = 2  # As text, a cell takes the room of two numbers.
_LINE_COST = 30


def read_table(
    path: Path,
    place: str,
    form: TextFormat,
    budget: Budget,
    *,
    ids: Set[str] = frozenset(),
    holds_labels: bool = False,
    beside_semicolons: bool = False,
) -> Block:
    """The table under its header, with the header as the columns' names.

    `ids` are sample IDs from another file, by which a header of numbers can be recognised.
    """
    text = _text(path, place, form, budget)
    declared = re.match(r'"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE)
    skip = form.skip_lines or int(bool(declared))
    text = "".join(text.split("\n", skip)[skip:])
    delimiter = form.delimiter or (declared[1] if declared else _delimiter(text, place, beside_semicolons))
    budget.spend(_CELL_COST * text.count(delimiter) + _LINE_COST * text.count("\n"), place)
    records, gaps = _records(text, delimiter, skip, place)
    words = ("line", "column")
    if holds_labels and 0 < len(records) <= 3 < len(records[0].cells) and _same_length(records):
        turned = np.stack([record.cells for record in records], axis=1)
        records = [Record.of(i, cells) for i, cells in enumerate(turned, 1) if (cells != "").any()]
        words, gaps = ("column", "row"), []
    if not records:
        raise BenchError(f"{place} is empty; save the data in it")
    header, body = find_header(records, form, ids)
    gaps = [line for line in gaps if not header or line > header.line]
    if holds_labels and gaps and all(len(record.cells) == 1 for record in body):  # pandas writes NaN as "".
        body = sorted(body + [Record.of(line, np.array([""], TEXT)) for line in gaps], key=lambda r: r.line)
    if not body:
        raise BenchError(f"{place} has a header but no rows; save the data under it")
    table = _grid(place, header, body, words)
    positions = np.searchsorted(table.rows.numbers, gaps).tolist()
    table = replace(table, rows=replace(table.rows, gaps=tuple(zip(positions, gaps, strict=True))))
    if form.decimal or (delimiter != ";" and ("," not in text or (delimiter == "," and '"' not in text))):
        return replace(table, decimal=form.decimal)
    return replace(table, decimal=guess_decimal(table.values, delimiter, table.at))


def read_list(path: Path, place: str, form: TextFormat, budget: Budget) -> list[str]:
    """The names in a file that has one on each line, or all on one."""
    text = _text(path, place, form, budget)
    records, _ = _records(text, form.delimiter or _delimiter(text, place, False), 0, place)
    return records[0].cells.tolist() if len(records) == 1 else [record.cells[-1] for record in records]


def _text(path: Path, place: str, form: TextFormat, budget: Budget) -> str:
    budget.spend(path.stat().st_size // 8, place)
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BenchError(f"{place} is a workbook or an archive, not text; save it as CSV")
    try:
        text = decode(data, form.encoding)
    except BenchError as error:
        raise BenchError(f"{place}: {error}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BenchError(
            f"{place}, line {line} has a NUL character, so it is damaged or not text; save it again"
        )
    return text.rstrip("\x1a")


def _delimiter(text: str, place: str, beside_semicolons: bool) -> str:
    lines = [line for line in text.split("\n", 200)[:200] if line.strip(" \t,;")][:60]
    for delimiter in "\t;|,":
        # Titles come first, so the later lines decide.
        counts = [
            re.sub(r'"[^"]*"', "", line).strip(" ").count(delimiter) for line in lines[len(lines) // 2 :]
        ]
        if sum(map(bool, counts)) > len(counts) / 2:
            break
    else:
        fields = lines[-1].split() if lines else []
        numeric = (
            len(fields) > 1 and all(map(is_number, fields[1:])) and (len(fields) > 2 or is_number(fields[0]))
        )
        return " " if numeric else "\t"
    if delimiter == "," and all(
        re.fullmatch(r"\s*-?\d+(,\d+([eE][+-]?\d+)?)?\s*", line) for line in lines[1:]
    ):
        one_heading = "," not in lines[0]
        if one_heading and beside_semicolons:
            return ";"
        if one_heading or (beside_semicolons and not re.search(r"[^\d,\s-]", lines[0])):
            raise BenchError(
                f"{place}: {lines[-1].strip()!r} could be two columns, or one with a decimal comma; "
                "say which in "
                f'a card, under [files."{place}"]: delimiter = "," for two, or ";" for one'
            )
    return delimiter


def _records(text: str, delimiter: str, skipped: int, place: str) -> tuple[list[Record], list[int]]:
    """The rows that hold anything, and the line numbers of those with only empty cells."""
    if delimiter == " ":
        text = re.sub(r"(?m)^ +| +$", "", text)
    lines = text.split("\n")
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    records, gaps = [], []
    line = skipped + 1
    try:
        for fields in reader:
            cells = [field.strip() for field in fields]
            if any(cells):
                records.append(Record.of(line, np.array(cells, dtype=TEXT)))
            elif len(fields) > 1 or (fields and lines[reader.line_num - 1].strip() == '""'):
                gaps.append(line)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BenchError(f"{place}, line {line}: {error}; look for a quote that is never closed") from None
    return records, gaps


def _same_length(records: list[Record]) -> bool:
    return len({len(record.cells) for record in records}) == 1


def _grid(place: str, header: Record | None, body: list[Record], words: tuple[str, str]) -> Block:
    usual = Counter(len(record.cells) for record in body).most_common(1)[0][0]
    used = min(usual, max(record.end for record in body))
    headings = [" ".join(cell.split()) for cell in header.cells.tolist()] if header else []
    if header and len(headings) == usual - 1 and header.end == used - 1 and _are_row_names(body):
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
        automatic = is_counting(headings, 0) or is_counting(headings[1:], 0)
        columns = replace(columns, names=np.array(headings, dtype=str), automatic=automatic)
    table = Block(place, place, cells, rows, columns)
    unnamed = np.array([not heading for heading in headings] or [True] * width)
    spacers = unnamed & (cells == "").all(0)
    if not header:  # Then only a margin is sure to be no feature.
        spacers = np.logical_and.accumulate(spacers)
    return table.take_columns(~spacers) if spacers.any() else table


def _are_row_names(body: list[Record]) -> bool:
    first = [record.cells[0] for record in body]
    return len(set(first)) == len(first) and all(cell.isdecimal() or not is_number(cell) for cell in first)
