"""Excel workbooks."""

import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from benchmark._data.limits import Budget, check_expansion
from benchmark._data.readers.archive import check_archive
from benchmark._data.readers.tabular import CELL_COST, LINE_COST, RawTable, Record
from benchmark._data.readers.values import reading
from benchmark._errors import BenchError

_CELL_BYTES = 16  # In memory, before its text.
_ROW_BYTES = 100


def read_workbook(path: Path, budget: Budget) -> dict[str, RawTable | None]:
    """The sheets that hold anything, by name. A hidden one is None."""
    with reading("an Excel workbook", path.name), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of styles and extensions, which hold no data.
        with zipfile.ZipFile(path) as archive:
            check_archive(path, archive)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
            reader = _SheetReader(path, budget)
            grids = {s.title: reader.grid(s) if s.sheet_state == "visible" else None for s in book.worksheets}
    return {name: grid for name, grid in grids.items() if grid is None or grid.records}


class _SheetReader:
    def __init__(self, path: Path, budget: Budget) -> None:
        self.path, self.budget = path, budget
        self.packed, self.unpacked = path.stat().st_size, 0

    def grid(self, sheet: Any) -> RawTable:
        sheet.reset_dimensions()  # Some writers declare a wrong size, which would cut the sheet short.
        rows: list[dict[int, str]] = []
        blanks: set[tuple[int, int]] = set()
        for line, row in enumerate(sheet.iter_rows(), 1):
            stored = [cell for cell in row if cell is not EMPTY_CELL]
            texts = {cell.column: text for cell in stored if (text := _text(cell))}
            # A formula whose result is the empty text has another type.
            blanks.update(
                (line, cell.column) for cell in stored if cell.value is None and cell.data_type == "n"
            )
            self.charge(1, len(row), sum(map(len, texts.values())))
            rows.append(texts)
        if blanks:
            self.check_formulas(sheet.title, blanks)
        width = max((max(row) for row in rows if row), default=0)
        self.charge(0, sum(width - max(row) for row in rows if row), 0)
        columns = range(1, width + 1)
        records = [Record.of(i, [row.get(j, "") for j in columns]) for i, row in enumerate(rows, 1) if row]
        first = records[0].line if records else 0
        return RawTable(records, [i for i, row in enumerate(rows, 1) if not row and i > first])

    def charge(self, rows: int, cells: int, letters: int) -> None:
        """A far cell, or a long text used many times, expands far more than the archive declares."""
        self.unpacked += _ROW_BYTES * rows + _CELL_BYTES * cells + letters
        check_expansion(self.unpacked, self.packed, self.path.name)
        self.budget.spend(LINE_COST * rows + CELL_COST * cells, self.path.name)

    def check_formulas(self, title: str, blanks: set[tuple[int, int]]) -> None:
        """A program that writes a formula stores no result, which would pass for an empty cell."""
        with closing(openpyxl.load_workbook(self.path, read_only=True, keep_links=False)) as book:
            book[title].reset_dimensions()
            for cell in (cell for row in book[title].iter_rows() for cell in row):
                if cell.data_type == "f" and (cell.row, cell.column) in blanks:
                    raise BenchError(
                        f"{self.path.name}, sheet {title}, cell {cell.coordinate} is a formula with no "
                        "stored result; open the workbook in a spreadsheet program and save it"
                    )


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # A code that is shown as 007.
    return str(cell.value).strip()
