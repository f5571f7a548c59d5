"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, TextIO

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?$)")


def set_texts(sets: Iterable[Iterable[bool]], class_names: Sequence[str]) -> list[str]:
    """Each prediction set as one cell."""
    return [" | ".join(compress(class_names, flags)) for flags in sets]


def write_csv(stream: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    csv.writer(stream, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
