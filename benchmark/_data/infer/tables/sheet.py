"""A table while its columns are given roles, by `ids` and `roles`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark._data import names
from benchmark._data.draft import Account, Block, Column
from benchmark._data.infer.tables.raw_cells import holds_prose
from benchmark._data.layout import Expected, Layout
from benchmark._data.readers.numbers import is_word, to_number
from benchmark._errors import BenchError


class Sheet:
    """The columns in `rest` have no role yet."""

    def __init__(
        self, table: Block, layout: Layout, account: Account, expected: Expected | None = None
    ) -> None:
        self.table, self.layout, self.account, self.expected = table, layout, account, expected
        self.rows = table.rows
        self.headings: list[str] = [] if table.columns.names is None else table.columns.names.tolist()
        self.rest = [j for j in range(len(table.columns)) if not layout.ignores(self.name(j))]
        trained_on = {names.key(n) for view in (expected.features if expected else ()) for n in view or ()}
        self.kept = set(self.find(lambda heading: names.key(heading) in trained_on))  # These take no role.
        self.remarks: list[int] = []  # Left out, as they hold only text.
        self.other_ids: list[int] = []  # Set aside as IDs. They may group the rows.
        self.has_raw = False  # Whether some of its columns are raw views.
        self.lost: list[str] = []  # What to say of each column of paths whose files are not there.

    def keep(self, listed: Sequence[str]) -> None:
        """A column that a card lists by name is a feature, whatever the name."""
        self.kept.update(self.find(lambda heading: heading in listed))

    def name(self, j: int) -> str:
        """What a card calls the column."""
        return self.headings[j] if self.headings and self.headings[j] else str(self.table.columns.numbers[j])

    def place(self, j: int) -> str:
        return f"{self.table.place}, {self.table.columns.at(j)}"

    def cells(self, j: int) -> list[str]:
        return self.table.values[:, j].tolist()

    def find(self, test: Callable[[str], bool]) -> list[int]:
        return [j for j in self.rest if test(self.headings[j])] if self.headings else []

    def find_role(self, test: Callable[[str], bool]) -> list[int]:
        """The columns that have a role's usual name, unless they are measurements that happen to."""
        return [j for j in self.find(test) if not self.is_feature(j)]

    def is_feature(self, j: int) -> bool:
        return j in self.kept or is_measurement(self.cells(j), self.table.decimal)

    def repeats(self, j: int) -> bool:
        """Whether the column could hold classes."""
        return 1 < len(set(self.cells(j))) <= len(self.rows) / 2 and not self.is_feature(j)

    def named(self, name: str | bool | None, by_number: bool = True) -> int | None:
        """The column that a card names, by heading or by number. `-1` is the last."""
        if not name or not isinstance(name, str):
            return None
        found = self.find(lambda heading: names.key(heading) == names.key(name))
        found = found or [j for j in self.rest if by_number and str(self.table.columns.numbers[j]) == name]
        if not found and by_number and names.is_from_the_end(name):
            found = [j for j in self.rest if j == len(self.table.columns) + int(name)]
        if len(found) > 1:
            raise BenchError(
                f"{self.table.place} has {len(found)} columns called {name!r}; rename all but one"
            )
        return found[0] if found else None

    def require(self, key: str, name: str) -> int:
        found = self.named(name)
        if found is None:
            raise BenchError(
                f"{self.table.place} has no column {name!r}, the card's {key}; {self.contents()}"
            )
        return found

    def contents(self) -> str:
        return f"its columns are {names.listing(self.headings)}" if self.headings else "it has no header"

    def pop(self, j: int) -> Column:
        self.rest.remove(j)
        return self.column(j)

    def column(self, j: int) -> Column:
        place = self.place(j) if len(self.table.columns) > 1 else self.table.place
        return Column(place, self.table.values[:, j], self.rows, self.name(j))

    def leave_out(self, columns: list[int], why: str) -> None:
        if columns:
            shown = names.listing(self.table.columns.at(j) for j in columns)
            self.account.notes.append(f"{self.table.place}: left out {shown}: {why}")
            self.rest = [j for j in self.rest if j not in columns]

    def require_features(self, columns: list[int]) -> None:
        if not (columns or self.has_raw):
            raise self.no_features()

    def no_features(self) -> BenchError:
        if self.lost:
            return BenchError(". ".join(self.lost))
        prose = [name for j, name in enumerate(self.headings) if holds_prose(name, self.cells(j))]
        as_text = f'make a view of text in a card ([[views]] with text = "{prose[0]}"), ' if prose else ""
        return BenchError(
            f"{self.table.place} has no feature columns ({self.contents()}); add some, {as_text}"
            f"or leave it out in a card: ignore = {names.quoted([Path(self.table.place).name])}"
        )

    def block(self, name: str, columns: list[int]) -> Block:
        if not columns:
            raise self.no_features()
        return replace(self.table.take_columns(columns), name=name, rows=self.rows)

    def is_unique(self, j: int) -> bool:
        return len(set(self.cells(j))) == len(self.rows)

    def is_text(self, j: int) -> bool:
        """Whether the column holds words. One that also holds fractions is a feature with faults in it."""
        cells = [cell for cell in self.cells(j)[:200] if cell]
        has_fraction = any(re.fullmatch(r"[+-]?\d*[.,]\d+", cell) for cell in cells)
        return not has_fraction and sum(map(is_word, cells)) > len(cells) / 2

    def leave_out_remarks(self) -> None:
        """Set aside named columns that hold words and not one number."""
        first = self.table.values[0].tolist()
        self.remarks = [
            j
            for j in self.find(bool)
            if (not first[j] or is_word(first[j]))
            and any(cells := self.cells(j))
            and all(is_word(cell) for cell in cells if cell)
            and len(cells) > 2
        ]
        self.leave_out(self.remarks, "it holds only text; code it as numbers to use it")

    def has_fractions(self, j: int) -> bool:
        numbers = [to_number(cell, self.table.decimal or ".") for cell in self.cells(j)[:200]]
        return sum(number is not None and number % 1 > 0 for number in numbers) > len(numbers) / 2


def is_measurement(cells: list[str], decimal: str | None) -> bool:
    """Whether these are numbers with fractions among them, which no class, group or split is."""
    numbers = [to_number(cell, decimal or ".") for cell in cells[:2000]]
    fractions = sum(number is not None and number % 1 > 0 for number in numbers)
    return fractions > numbers.count(None) and (fractions > 1 or len(cells) < 10)
