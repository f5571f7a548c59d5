"""Numbers as tables spell them."""

import math
import re
import unicodedata
from collections.abc import Callable

import numpy as np

from benchmark._errors import BenchError

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?"}
_WORDS = {
    "true": 1.0,
    "false": 0.0,
    "inf": math.inf,
    "+inf": math.inf,
    "-inf": -math.inf,
    "infinity": math.inf,
    "-infinity": -math.inf,
}
_SPELLINGS = {
    point: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{gap} ']\d{{3}})+)([{point}]\d*)?|[{point}]\d+)(e[+-]?\d+)?"
    )
    for point, gap in (".,", ",.")
}


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's value: NaN if it is empty, and None if it is not a number."""
    text = unicodedata.normalize("NFKC", cell).lower().replace("\u2212", "-")
    if text in _MISSING:
        return math.nan
    if _SPELLINGS[decimal].fullmatch(text):
        return float(re.sub(r"[, ']" if decimal == "." else r"[. ']", "", text).replace(",", "."))
    return _WORDS.get(text)


def is_number(cell: str) -> bool:
    """Whether the cell is a number, or a gap among numbers, with either decimal mark."""
    return to_number(cell, ".") is not None or to_number(cell, ",") is not None


def is_word(cell: str) -> bool:
    """True for `s01` and `cat`; False for a number, even one spelt like `(0.5)`, `12 kg` or `40%`."""
    return not (
        is_number(cell) or re.fullmatch(r"[^\w#]*\d+([.,]\d+\D{0,6}|\s*[%)-]| \D{1,6})|[$€£<>~]\s*\d+", cell)
    )


def parse_numbers(cells: np.ndarray, decimal: str, at: Callable[[int, int], str]) -> np.ndarray:
    values = np.empty(cells.shape)
    for i, row in enumerate(cells):
        text = row.tolist()
        line = "".join(text)
        # Python reads `1_0` as 10, and a point is not a decimal mark beside decimal commas.
        if "_" not in line and (decimal == "." or "." not in line):
            try:
                values[i] = [float(cell.replace(decimal, ".") or "nan") for cell in text]
                continue
            except ValueError:
                pass
        for j, cell in enumerate(text):
            number = to_number(cell, decimal)
            if number is None:
                fix = (
                    f"the rest of the file has {decimal!r} as its decimal mark, so write it that way"
                    if is_number(cell)
                    else "correct it, or leave the column out with ignore = [...] in a card"
                )
                if len(cell.split()) > 2:
                    fix += '. To make it a view of text, give a card [[views]] with text = "COLUMN"'
                raise BenchError(f"{at(i, j)}: {cell[:60]!r} is not a number; {fix}")
            values[i, j] = number
    return values


def guess_decimal(cells: np.ndarray, delimiter: str, at: Callable[[int, int], str]) -> str:
    """The table's decimal mark, going by the cells that make sense with only one of the two."""
    rows, columns = np.nonzero(np.strings.find(cells, ",") >= 0)
    if not len(rows) and delimiter != ";":
        return "."
    points = np.nonzero(np.strings.find(cells, ".") >= 0)
    votes = {".": 0, ",": 0}
    doubtful: dict[str, tuple[int, int]] = {}
    for mark, (found_rows, found_columns) in ((",", (rows, columns)), (".", points)):
        step = max(len(found_rows) // 5000, 1)
        for i, j in zip(found_rows[::step].tolist(), found_columns[::step].tolist(), strict=True):
            readable = [decimal for decimal in votes if to_number(cells[i, j], decimal) is not None]
            if len(readable) == 1:
                votes[readable[0]] += step
            elif readable:
                doubtful.setdefault(mark, (i, j))
    if any(votes.values()) or not doubtful:
        return "," if votes[","] > votes["."] else "."
    if delimiter == ";" and set(doubtful) == {","}:
        return ","
    i, j = doubtful.get(",") or doubtful["."]
    if "," not in doubtful and (np.strings.find(cells[:, j], ".") >= 0).all():
        return "."  # Fixed to three decimals; a column of counts would have some below a thousand.
    raise BenchError(
        f"{at(i, j)}: {cells[i, j]!r} could be a fraction or thousands; say which in a card: "
        'decimal = "," or decimal = "."'
    )
