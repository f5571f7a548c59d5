"""Which columns of a table are IDs, labels, groups, a split and features."""

import re
from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Block, Column
from benchmark._data.infer import align, labels, stored_split
from benchmark._data.layout import Expected, Layout
from benchmark._data.readers.numbers import is_word, parse_numbers, to_number
from benchmark._errors import BenchError

_MAX_PARTS = 10  # A column of more different numbers is no split, whatever it is called.


class Sheet:
    """A table whose columns are being given roles. Those in `rest` have none yet."""

    def __init__(
        self, table: Block, layout: Layout, account: Account, expected: Expected | None = None
    ) -> None:
        self.table, self.layout, self.account = table, layout, account
        self.trained_on = {
            names.key(n) for view in (expected.features if expected else ()) for n in view or ()
        }
        self.remarks: list[int] = []
        self.other_ids: list[int] = []
        self.headings: list[str] = [] if table.columns.names is None else table.columns.names.tolist()
        self.rest = [
            j for j in range(len(table.columns)) if not (self.headings and layout.ignores(self.headings[j]))
        ]
        self.rows = table.rows
        if not self.headings:
            self.rest = [j for j in self.rest if not layout.ignores(str(table.columns.numbers[j]))]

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
        trained_on = bool(self.headings) and names.key(self.headings[j]) in self.trained_on
        return trained_on or is_measurement(self.cells(j), self.table.decimal)

    def repeats(self, j: int) -> bool:
        """Whether the column could hold classes."""
        return 1 < len(set(self.cells(j))) <= len(self.rows) / 2 and not self.is_feature(j)

    def could_be_labels(self) -> list[str]:
        """The names of columns that could hold classes, and of rows that hold only words."""
        found = [self.headings[j] for j in self.remarks + self.find(bool) if self.repeats(j)]
        top = zip(
            [] if self.rows.names is None else self.rows.names.tolist(),
            self.table.values[:, 1:4],
            strict=False,
        )
        return [name for name, cells in top if len(cells) > 2 and all(map(is_word, cells.tolist()))] or found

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

    def listed(self, headings: Sequence[str]) -> set[int]:
        return set(self.find(lambda heading: heading in headings))

    def require(self, key: str, name: str) -> int:
        found = self.named(name)
        if found is None:
            raise BenchError(
                f"{self.table.place} has no column {name!r}, the card's {key}; {self.contents()}"
            )
        return found

    def contents(self) -> str:
        return f"its columns are {names.listing(self.headings)}" if self.headings else "it has no header"

    def take(self, j: int | None) -> Column | None:
        return None if j is None else self.pop(j)

    def pop(self, j: int) -> Column:
        self.rest.remove(j)
        return self.column(j)

    def column(self, j: int) -> Column:
        return Column(
            self.place(j) if len(self.table.columns) > 1 else self.table.place,
            self.table.values[:, j],
            self.rows,
            self.headings[j] if self.headings else str(self.table.columns.numbers[j]),
        )

    def leave_out(self, columns: list[int], why: str) -> None:
        if columns:
            shown = names.listing(self.table.columns.at(j) for j in columns)
            self.account.notes.append(f"{self.table.place}: left out {shown}: {why}")
            self.rest = [j for j in self.rest if j not in columns]

    def take_groups(self, by_number: bool = True, features: Set[int] = frozenset()) -> list[Column]:
        """The column that a card names, or else all that may group the rows. `features` never do."""
        carded = self.named(self.layout.group, by_number)
        usual = [
            j
            for j in self.find(names.is_group)
            if j not in features
            and j != carded
            and names.key(self.headings[j]) not in self.trained_on
            # Subjects may be numbered 1.01, 1.02 within a site, but measurements seldom repeat.
            and (not self.is_feature(j) or len(set(self.cells(j))) <= len(self.rows) / 2)
        ]
        self.leave_out(usual, "it is named like a group, and so is not a feature")
        if self.layout.group is not None:
            return [] if carded is None else [self.pop(carded)]
        return [self.column(j) for j in sorted(self.other_ids + usual)]

    def require_features(self, columns: list[int]) -> None:
        if not columns:
            raise BenchError(
                f"{self.table.place} has no feature columns ({self.contents()}); "
                f"add some, or leave it out in a card: ignore = {names.quoted([Path(self.table.place).name])}"
            )

    def block(self, name: str, columns: list[int]) -> Block:
        self.require_features(columns)
        return replace(self.table.take_columns(columns), name=name, rows=self.rows)

    def take_ids(self, known: Set[str] = frozenset(), features: Set[int] = frozenset()) -> None:
        """Name the rows, and set aside every column that identifies samples. `features` never do."""
        reserved = {self.named(self.layout.group), self.named(self.layout.labels), *features}
        whole = [
            j
            for j in self.find(lambda h: names.is_id(h) or names.is_row_counter(h))
            if not self.has_fractions(j)
        ]
        counters = [
            j for j in whole if names.is_row_counter(self.headings[j]) and (self.headings[j] or j == 0)
        ]
        called = [j for j in whole if j not in reserved and names.is_id(self.headings[j])]
        chosen = self.named(self.layout.id) if isinstance(self.layout.id, str) else None
        if chosen is None:
            chosen = self.best_id(called, known)
        others = [j for j in self.rest if j not in counters]
        if chosen is None and known:  # A column of another file's IDs, wherever it is and whatever its name.
            first = self.table.values[0].tolist()
            words = [j for j in others if first[j] in known and is_word(first[j]) and j not in reserved]
            chosen = next((j for j in words if len(known & set(self.cells(j))) > len(self.rows) / 2), None)
        if (
            chosen is None
            and len(others) > 1
            and others[0] not in reserved
            and self.looks_like_ids(others[0], known)
        ):
            chosen = others[0]
        automatic = False
        if chosen is None and counters:
            automatic = all(cell.isdecimal() for cell in self.cells(counters[0]))
            chosen = counters[0] if self.is_unique(counters[0]) or not automatic else None
        self.rest = [
            j for j in self.rest if j not in counters and (j != chosen or j == self.named(self.layout.group))
        ]
        self.leave_out([j for j in called if j != chosen], "an ID is not a feature")
        self.other_ids = [j for j in called if j != chosen or not self.is_plain_id(j)]
        if chosen is not None:
            self.account.reading.append(f"{'index' if automatic else 'names of rows'}: {self.place(chosen)}")
            if self.layout.id is not False:
                self.rows = replace(
                    self.rows, names=np.array(self.cells(chosen), dtype=str), automatic=automatic
                )

    def is_plain_id(self, j: int) -> bool:
        return names.key(self.headings[j]) in ("id", "sampleid")

    def best_id(self, called: list[int], known: Set[str]) -> int | None:
        # A column called `id` is the ID even if it repeats.
        found = [j for j in called if self.is_plain_id(j) or self.is_unique(j) or known & set(self.cells(j))]
        return max(found, key=lambda j: (len(known & set(self.cells(j))), self.is_plain_id(j)), default=None)

    def looks_like_ids(self, j: int, known: Set[str]) -> bool:
        cells = self.cells(j)
        heading = self.headings[j] if self.headings else ""
        if names.is_label(heading) or names.is_split(heading) or len(set(cells)) < 0.8 * len(cells):
            return False
        if self.is_text(j):
            siblings = (
                self.find(lambda other: names.stem(other) == names.stem(heading))
                if names.stem(heading)
                else []
            )
            return len(siblings) < 2
        if not all(re.fullmatch(r"[0-9]{1,18}(\.0*)?|[0-9]\.[0-9]+e\+[0-9]{1,2}", cell) for cell in cells):
            return False
        if not self.is_unique(j) or self.has_fractions(j) or heading[-1:].isdigit():
            return False
        numbers = [int(labels.spelling(cell)) for cell in cells]
        shared = len(known & {*cells, *map(str, numbers)}) > len(cells) / 2 > 3
        consecutive = max(numbers) - min(numbers) == len(cells) - 1
        ascending = numbers == sorted(numbers) and self.has_fractions(self.rest[-1])
        if shared or (len(cells) >= 8 and (consecutive or ascending)):
            self.account.notes.append(f"took {self.place(j)} for IDs, as it numbers the rows")
            return True
        return False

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

    def take_labels(self, named: str | None) -> Column | None:
        if named:
            return self.take(self.require("labels", named))
        found = self.find(lambda heading: names.key(heading) in ("label", "labels"))
        found = found or self.find(names.is_label_column) or self.find(names.is_label)
        found = [j for j in found if not self.is_feature(j)] or found
        if len(found) > 1:
            raise BenchError(
                f"{self.table.place}: {names.listing(self.table.columns.at(j) for j in found)} could each "
                'be the labels; rename one, or choose in a card: label_column = "..."'
            )
        if found:
            column = self.pop(found[0])
            for j in self.find_role(lambda h: names.is_other_labels(h) or names.is_label_column(h)):
                other = (self.table.columns.at(j), self.table.values[:, j])
                self.account.notes += labels.other_labels_note(
                    *other, column, "label_column", self.headings[j]
                )
            return column
        coded = self.find(lambda heading: names.is_label_column(names.first_word(heading)))
        return self.take_one_hot(coded) if len(coded) > 1 else None

    def take_one_hot(self, columns: list[int]) -> Column:
        block = self.block("labels", columns)
        values = parse_numbers(block.values, block.decimal or ".", block.at)
        column = labels.label_column(self.table.place, values)
        self.rest = [j for j in self.rest if j not in columns]
        if len(column.values) != len(self.rows):  # One row per class.
            return replace(column, rows=block.columns)
        if (headings := align.feature_names(block)) and labels.one_hot_axis(values) == 1:
            prefix = f"{names.first_word(headings[0])}_"
            column = replace(
                column, values=np.array([h.removeprefix(prefix) for h in headings])[column.values]
            )
        return replace(column, rows=self.rows)

    def take_split(self, by_number: bool = True) -> Column | None:
        return stored_split.one_of(self.pop_splits(by_number), self.layout, self.account)

    def pop_splits(self, by_number: bool = True) -> list[Column]:
        """The column that a card names, or else all that look like a split. None is a feature."""
        reserved = {self.named(self.layout.label_column or self.layout.labels), *self.find(names.is_label)}
        top = self.table.values[:3].T.tolist()
        found = [
            j
            for j in self.rest
            if any(map(names.part_named, top[j]))
            and j not in reserved
            and stored_split.holds_parts(self.cells(j))
        ] or [
            j
            for j in self.find_role(names.is_split)
            if len(set(self.cells(j))) <= _MAX_PARTS or self.is_text(j)
        ]
        if not self.layout.split:
            return [self.pop(j) for j in found]
        carded = self.named(self.layout.split, by_number)
        self.leave_out([j for j in found if j != carded], "it looks like another split")
        return [] if carded is None else [self.pop(carded)]


def is_measurement(cells: list[str], decimal: str | None) -> bool:
    """Whether these are numbers with fractions among them, which no class, group or split is."""
    numbers = [to_number(cell, decimal or ".") for cell in cells[:2000]]
    fractions = sum(number is not None and number % 1 > 0 for number in numbers)
    return fractions > numbers.count(None) and (fractions > 1 or len(cells) < 10)


def upright(
    table: Block,
    label_name: str | None,
    ids: Set[str] = frozenset(),
    samples_in: str | None = None,
    by_number: bool = True,
) -> Block:
    """The table with samples in rows, if a row that is no feature shows that they are in columns."""
    wanted = names.key(label_name or "label")
    headings = [] if table.columns.names is None else table.columns.names.tolist()
    first = table.values[:, 0].tolist()
    keys = [names.key(cell) for cell in first]
    counts = Counter(keys)
    in_columns = samples_in == "columns" or len(ids & set(headings)) > max(len(headings) / 2, 2)
    has_labels = any(map(names.is_label_column, headings)) and counts[wanted] != 1
    if not in_columns and (has_labels or wanted in map(names.key, headings)):
        return table

    def is_no_feature(i: int) -> bool:
        is_counted = in_columns and by_number and str(table.rows.numbers[i]) == wanted
        if keys[i] == wanted or (is_counted and is_word(first[i])):
            return True
        if names.is_label_column(first[i]) or names.is_group(first[i]) or names.is_split(first[i]):
            return samples_in != "rows" and not is_measurement(table.values[i, 1:].tolist(), table.decimal)
        return in_columns and all(is_word(cell) for cell in table.values[i, :4].tolist())

    if any(counts[key] == 1 and is_no_feature(i) for i, key in enumerate(keys)):
        return replace(flipped(table), samples_in="rows")
    return table


def flipped(table: Block) -> Block:
    body = table.take_columns(slice(1, None))
    cells, headings, lines = body.values.T, table.values[:, 0].tolist(), table.rows.numbers
    if body.columns.names is not None:
        cells = np.column_stack([body.columns.names.astype(cells.dtype), cells])
        headings, lines = (
            ["" if body.columns.automatic else "id", *headings],
            np.insert(lines, 0, lines[0] - 1),
        )
    columns = Axis(table.rows.word, lines, np.array(headings, dtype=str))
    return replace(table, values=cells, rows=Axis(table.columns.word, body.columns.numbers), columns=columns)
