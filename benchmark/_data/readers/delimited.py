"""CSV and its relatives, plain or gzipped."""

import csv
import gzip
import re
from pathlib import Path

from benchmark._data.layout import TextFormat
from benchmark._data.limits import Budget, check_expansion
from benchmark._data.readers.numbers import is_number
from benchmark._data.readers.tabular import CELL_COST, LINE_COST, RawTable, Record
from benchmark._data.readers.text import decode
from benchmark._data.readers.values import reading
from benchmark._errors import BenchError


def read_delimited(
    path: Path, place: str, form: TextFormat, budget: Budget, beside_semicolons: bool
) -> RawTable:
    text, encoding = _text(path, place, form, budget)
    declared = re.match(r'"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE)
    skip = form.skip_lines or int(bool(declared))
    text = "".join(text.split("\n", skip)[skip:])
    budget.spend(LINE_COST * text.count("\n"), place)
    delimiter = form.delimiter or (declared[1] if declared else _delimiter(text, place, beside_semicolons))
    budget.spend(CELL_COST * text.count(delimiter), place)
    lines = (re.sub(r"(?m)^ +| +$", "", text) if delimiter == " " else text).split("\n")
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    is_certain = form.encoding or encoding.lower().startswith(("utf", "ascii"))
    grid = RawTable([], [], delimiter, "" if is_certain else encoding)
    line = skip + 1
    try:
        for fields in reader:
            if (
                len(spanned := lines[line - skip - 1 : reader.line_num]) > 1
            ):  # A stray quote would swallow rows.
                list(csv.reader(spanned, reader.dialect, strict=True))
            if any(cells := [field.strip() for field in fields]):
                grid.records.append(Record.of(line, cells))
            elif len(fields) > 1 or (fields and lines[reader.line_num - 1].strip() == '""'):
                grid.gaps.append(line)
            line = skip + reader.line_num + 1
    except csv.Error as error:
        fix = "look for a quote that is never closed, or shorten its text"
        raise BenchError(f"{place}, line {line}: {error}; {fix}") from None
    return grid


def has_semicolons(path: Path) -> bool:
    with reading("a table", path.name), (gzip.open if _is_gzipped(path) else open)(path, "rb") as file:
        return file.read(1 << 14).count(b";") > 3


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _bytes(path: Path, place: str, budget: Budget) -> bytes:
    packed = path.stat().st_size
    if not _is_gzipped(path):
        budget.spend(packed // 8, place)
        return path.read_bytes()
    with reading("a gzip file", place), gzip.open(path) as file:
        while chunk := file.read(1 << 20):  # gzip declares no size, so a first pass measures it.
            check_expansion(file.tell(), packed, place)
            budget.spend(len(chunk) // 8, place)
        file.seek(0)
        return file.read()


def _text(path: Path, place: str, form: TextFormat, budget: Budget) -> tuple[str, str]:
    data = _bytes(path, place, budget)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BenchError(
            f"{place} is a workbook or an archive, not text; correct its suffix, or save it as CSV"
        )
    try:
        text, encoding = decode(data, form.encoding)
    except BenchError as error:
        raise BenchError(f"{place}: {error}") from None
    text = re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BenchError(
            f"{place}, line {line} has a NUL character, so it is damaged or not text; save it again"
        )
    return text.lstrip("\ufeff").rstrip("\x1a"), encoding


def _delimiter(text: str, place: str, beside_semicolons: bool) -> str:
    lines = [line for line in text.split("\n", 200)[:200] if line.strip(" \t,;")][:60]
    unquoted = re.sub(r'(?m)(^|(?<=[,;\t|]))"([^"]|"")*+"', '""', "\n".join(lines)).split("\n")
    counts = {mark: [re.sub(r'"[^"]*"', "", line).count(mark) for line in unquoted] for mark in "\t;|,"}
    is_even = any(len(set(each)) == 1 and each[0] for each in counts.values())
    for delimiter in counts:
        each = counts[delimiter]
        later = each[len(each) // 2 :]  # Titles come first, so the later lines decide.
        is_in_sentences = is_even and not each[0]  # Another divides every line, and the first one too.
        if sum(map(bool, later)) > len(later) / 2 and not is_in_sentences:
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
                f'say which in a card, under [files."{place}"]: delimiter = "," for two, or ";" for one'
            )
    return delimiter
