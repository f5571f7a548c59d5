"""Which columns of a table are IDs, labels and features, and which features make a view."""

import re
from collections import Counter
from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer import align, labels
from benchmark._data.layout import Expected, Layout
from benchmark._data.readers.numbers import is_word, parse_numbers, to_number
from benchmark._errors import BenchError


class Sheet:
    """A table whose columns are being given roles. Those in `rest` have none yet."""

    def __init__(self, table: Block, layout: Layout, account: Account) -> None:
        self.table, self.layout, self.account = table, layout, account
        self.headings: list[str] = [] if table.columns.names is None else table.columns.names.tolist()
        self.rest = [
            j for j in range(len(table.columns)) if not (self.headings and layout.ignores(self.headings[j]))
        ]
        self.rows = table.rows
        if not self.headings:
            self.rest = [j for j in self.rest if str(table.columns.numbers[j]) not in layout.ignore]

    def place(self, j: int) -> str:
        return f"{self.table.place}, {self.table.columns.at(j)}"

    def cells(self, j: int) -> list[str]:
        return self.table.values[:, j].tolist()

    def find(self, test: Callable[[str], bool]) -> list[int]:
        return [j for j in self.rest if test(self.headings[j])] if self.headings else []

    def named(self, name: str | None) -> int | None:
        """The column that a card names, by heading or by number."""
        if not name:
            return None
        found = self.find(lambda heading: names.key(heading) == names.key(name))
        found = found or [j for j in self.rest if str(self.table.columns.numbers[j]) == name]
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

    def take(self, j: int | None) -> Column | None:
        return None if j is None else self.pop(j)

    def pop(self, j: int) -> Column:
        self.rest.remove(j)
        return Column(
            self.place(j) if len(self.table.columns) > 1 else self.table.place,
            self.table.values[:, j],
            self.rows,
        )

    def leave_out(self, columns: list[int], why: str) -> None:
        if columns:
            shown = names.listing(self.table.columns.at(j) for j in columns)
            self.account.notes.append(f"{self.table.place}: left out {shown}: {why}")
            self.rest = [j for j in self.rest if j not in columns]

    def block(self, name: str, columns: list[int]) -> Block:
        if not columns:
            raise BenchError(f"{self.table.place} has no feature columns; {self.contents()}")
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
        self.leave_out(
            [j for j in called if j != chosen],
            "an ID is not a feature. If its samples must stay on one side of a split, "
            'say group = "..." in a card',
        )
        if chosen is not None:
            self.account.reading.append(f"{'index' if automatic else 'names of rows'}: {self.place(chosen)}")
            if self.layout.id is not False:
                self.rows = replace(
                    self.rows, names=np.array(self.cells(chosen), dtype=str), automatic=automatic
                )

    def best_id(self, called: list[int], known: Set[str]) -> int | None:
        def is_plain(j: int) -> bool:
            return names.key(self.headings[j]) in ("id", "sampleid")

        # A column called `id` is the ID even if it repeats, which is then reported.
        candidates = [j for j in called if is_plain(j) or self.is_unique(j) or known & set(self.cells(j))]
        return max(candidates, key=lambda j: (len(known & set(self.cells(j))), is_plain(j)), default=None)

    def looks_like_ids(self, j: int, known: Set[str]) -> bool:
        cells = self.cells(j)
        heading = self.headings[j] if self.headings else ""
        if names.is_label(heading) or names.is_split(heading) or len(set(cells)) < 0.8 * len(cells):
            return False
        if self.is_text(j):
            siblings = self.find(lambda other: _stem(other) == _stem(heading)) if _stem(heading) else []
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
        remarks = [
            j
            for j in self.find(bool)
            if (not first[j] or is_word(first[j]))
            and any(cells := self.cells(j))
            and all(is_word(cell) for cell in cells if cell)
            and len(cells) > 2
        ]
        self.leave_out(remarks, "it holds only text; code it as numbers to use it")

    def has_fractions(self, j: int) -> bool:
        numbers = [to_number(cell, self.table.decimal or ".") for cell in self.cells(j)[:200]]
        return sum(number is not None and number % 1 > 0 for number in numbers) > len(numbers) / 2

    def take_labels(self, named: str | None) -> Column | None:
        if named:
            return self.take(self.require("labels", named))
        found = self.find(lambda heading: names.key(heading) in ("label", "labels"))
        found = found or self.find(names.is_label_column) or self.find(names.is_label)
        if len(found) > 1:
            raise BenchError(
                f"{self.table.place}: {names.listing(self.table.columns.at(j) for j in found)} could each "
                "be the "
                'labels; rename one, or choose in a card: label_column = "..."'
            )
        if found:
            return self.take(found[0])
        coded = self.find(lambda heading: names.is_label_column(_first_word(heading)))
        return self.take_one_hot(coded) if len(coded) > 1 else None

    def take_one_hot(self, columns: list[int]) -> Column:
        block = self.block("labels", columns)
        values = parse_numbers(block.values, block.decimal or ".", block.at)
        column = labels.label_column(self.table.place, values)
        self.rest = [j for j in self.rest if j not in columns]
        if len(column.values) != len(self.rows):  # One row per class.
            return replace(column, rows=block.columns)
        if (headings := align.feature_names(block)) and labels.one_hot_axis(values) == 1:
            prefix = f"{_first_word(headings[0])}_"
            column = replace(
                column, values=np.array([h.removeprefix(prefix) for h in headings])[column.values]
            )
        return replace(column, rows=self.rows)

    def take_split(self) -> Column | None:
        if self.layout.split:
            return self.take(self.named(self.layout.split))
        return self.take(next(iter(self.find(names.is_split)), None))


def upright(table: Block, layout: Layout) -> Block:
    """The table with samples in rows, if a row of labels shows that they are in columns."""
    wanted = names.key(layout.label_column or layout.labels or "label")
    headings = [] if table.columns.names is None else table.columns.names.tolist()
    first = table.values[:, 0].tolist()
    if wanted in map(names.key, headings) or [names.key(cell) for cell in first].count(wanted) != 1:
        return table
    return replace(_flipped(table), samples_in="rows")


def _flipped(table: Block) -> Block:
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


def part_from_table(table: Block, layout: Layout, account: Account, expected: Expected | None) -> Part:
    """A single table that holds every view, and the labels."""
    turned = upright(table, layout)
    table = _flipped(table) if turned is table and layout.samples_in == "columns" else turned
    sheet = Sheet(replace(table, samples_in="rows"), layout, account)
    if isinstance(layout.id, str) and not expected:
        sheet.require("id", layout.id)
    listed = _listed_views(sheet, expected)
    sheet.take_ids(
        features={j for columns in listed.values() for j in columns if _is_listed_by_name(sheet, j, expected)}
    )
    part = Part()
    label_name = layout.label_column or layout.labels
    if expected:
        sheet.take(sheet.named(label_name))
        sheet.take(sheet.named(layout.group))
        sheet.take_split()
        wanted = {j for columns in listed.values() for j in columns}
        unwanted = set(sheet.find(names.is_label)) - wanted
        sheet.rest = [j for j in sheet.rest if j not in unwanted]
    else:
        part.labels = sheet.take_labels(label_name)
        if part.labels is None:
            raise BenchError(
                f"{table.place} has no column called label ({sheet.contents()}); rename the column, "
                "or name it "
                'in a card: labels = "..."'
            )
        part.groups = sheet.take(sheet.require("group", layout.group)) if layout.group else None
        part.split = sheet.take(sheet.require("split", layout.split)) if layout.split else sheet.take_split()
    rest = set(sheet.rest)
    views = {name: [j for j in columns if j in rest] for name, columns in listed.items()}
    if not views:
        views = _views_by_prefix(sheet) if align.feature_names(table) else {"view1": sheet.rest}
    part.views = [sheet.block(name, columns) for name, columns in views.items()]
    return part


def _is_listed_by_name(sheet: Sheet, j: int, expected: Expected | None) -> bool:
    listed = [name for view in sheet.layout.views for name in view.columns]
    return bool(sheet.headings) and (sheet.headings[j] in listed or bool(expected and not sheet.layout.views))


def _listed_views(sheet: Sheet, expected: Expected | None) -> dict[str, list[int]]:
    """The views whose columns a card or a saved model lists."""
    table, views = sheet.table, {}
    for view in sheet.layout.views:
        views[view.name] = (
            align.pick_columns(table.columns, view.columns, table.place)
            if view.columns
            else sheet.find(partial(_has_prefix, view.source or view.name))
        )
        if not views[view.name]:
            raise BenchError(
                f"{table.place} has no columns that start with {view.name!r} ({sheet.contents()}); "
                "list the view's columns in the card: columns = [...]"
            )
    if views or not (expected and all(expected.features) and sheet.headings):
        return views
    wanted = [name for features in expected.features for name in features or ()]
    held = Counter(map(names.key, sheet.headings))
    if len(set(wanted)) < len(wanted) or not any(names.key(name) in held for name in wanted):
        return {}
    _check_headings_differ(sheet, sheet.find(bool))
    named = sheet.find(bool)
    for name, features in zip(expected.names, expected.features, strict=True):
        order = align.column_order(
            [sheet.headings[j] for j in named], features or (), table.place, f"the model's view {name}"
        )
        views[name] = [named[i] for i in order]
    return views


def _check_headings_differ(sheet: Sheet, columns: list[int]) -> None:
    seen: dict[str, int] = {}
    for j in columns:
        if (other := seen.setdefault(sheet.headings[j], j)) != j:
            raise BenchError(
                f"{sheet.place(j)} has the same name as {sheet.table.columns.at(other)}; rename or delete one"
            )


def _has_prefix(prefix: str, heading: str) -> bool:
    """`x` starts `x1` and `x_a`; `x1` starts `x1_a` but not `x10_a`."""
    end = r"$|[\W_]" if prefix[-1:].isdigit() else r"$|[\W_\d]"
    return bool(re.match(rf"{re.escape(names.fold(prefix))}({end})", names.fold(heading)))


def _first_word(heading: str) -> str:
    if numbered := re.match(r"(view|modality)[\s_.\-]\d+(?=[\s_.\-:]\S)", names.fold(heading)):
        return numbered[0]
    word = re.split(r"[\s_.\-:/\[(]+", names.fold(heading))[0]
    return word if word != names.fold(heading) else word.rstrip("0123456789")


def _stem(heading: str) -> str | None:
    """`gene_expr_12` -> `gene_expr`, `image_3_4` -> `image`, `view_2_7` -> `view_2`, `age` -> None."""
    text = re.sub(r"[\s_.\-:/\[\]()]+", "_", names.fold(heading)).strip("_")
    if not text[-1:].isdigit():
        return None
    generic = re.match(r"([^\W\d_]+)_?\d+(?=_)", text)
    if generic and (names.is_generic_view(generic[1]) or "_" not in generic[0]):
        return generic[0]
    return text.rstrip("0123456789_")


def _views_by_prefix(sheet: Sheet) -> dict[str, list[int]]:
    sheet.leave_out(
        sheet.find(lambda heading: names.is_label_column(heading) or _first_word(heading) == "label"),
        "it is named like a label",
    )
    sheet.leave_out(
        sheet.find(names.is_group), 'to keep its groups whole in a split, say group = "..." in a card'
    )
    _check_headings_differ(sheet, sheet.find(bool))
    sizes = Counter(_first_word(sheet.headings[j]) for j in sheet.rest)
    alone = [
        j for j in sheet.rest if sizes[_first_word(sheet.headings[j])] == 1 and not _stem(sheet.headings[j])
    ]
    sheet.leave_out([j for j in alone if sheet.is_text(j)], "it holds text, and no view has its prefix")
    strays = [j for j in sheet.rest if j in alone or not _first_word(sheet.headings[j])]
    if strays:
        raise BenchError(
            f"{sheet.table.place}: {names.listing((sheet.table.columns.at(j) for j in strays), 4)} "
            f"{'share' if len(strays) > 1 else 'shares'} no prefix with other columns; "
            "name columns like audio_1, audio_2, image_1, "
            "or use a card to list each view's columns or to ignore = [...] some"
        )
    families: dict[str, list[int]] = {}
    for j in sheet.rest:
        families.setdefault(_first_word(sheet.headings[j]), []).append(j)
    views = {}
    for word, columns in families.items():
        stems = {j: _stem(sheet.headings[j]) for j in columns}
        counts = Counter(stems.values())
        if len(counts) == 1 or None in counts or min(counts.values()) == 1:
            views[word] = columns
            continue
        views |= {str(stem): [j for j in columns if stems[j] == stem] for stem in counts}
        if not names.is_generic_view(word):
            sheet.account.notes.append(
                f'took {names.listing(counts)} for separate views; views = ["{word}", '
                "...] in a card joins them"
            )
    if not views:
        raise BenchError(f"{sheet.table.place} has no feature columns; {sheet.contents()}")
    return views
