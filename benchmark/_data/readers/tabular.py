"""What readers of tables return: rows of cells that are still text."""

from typing import NamedTuple

import numpy as np

from benchmark._data.readers.numbers import is_number

CELL_COST = 2  # As text, a cell takes the room of two numbers.
LINE_COST = 30


class Record(NamedTuple):
    """One row of a file."""

    line: int
    cells: np.ndarray
    filled: int  # How many cells are not empty.
    end: int  # The length without trailing empty cells.

    @classmethod
    def of(cls, line: int, texts: list[str] | np.ndarray) -> "Record":
        cells = np.array(texts, dtype=np.dtypes.StringDType())
        filled = np.flatnonzero(cells != "")
        return cls(line, cells, len(filled), int(filled.max(initial=-1)) + 1)

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def starts_with_text(self) -> bool:
        return not is_number(next(cell for cell in self.cells.tolist() if cell))


class RawTable(NamedTuple):
    records: list[Record]  # The rows that hold anything.
    gaps: list[int]  # The lines whose cells are all empty.
    delimiter: str = ""
    guessed_encoding: str = ""  # A code page, where neither the file nor a card gave one.
