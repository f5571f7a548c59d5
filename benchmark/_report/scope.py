"""Which rows and datasets a report covers, in what order and under what titles."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from benchmark._analysis import tuned_rows
from benchmark._analysis.catalog import metric_named
from benchmark._analysis.cells import Cell
from benchmark._analysis.filters import resolve_dataset, resolve_row
from benchmark._analysis.loading import Loaded
from benchmark._analysis.rows import STANDARD, Row, protocol_tags
from benchmark._analysis.sweeps import Sweep
from benchmark._data import cards, suites
from benchmark._errors import BenchError, unknown
from benchmark._protocol.naming import dataset_and_scenario, dataset_label
from benchmark._report.choices import ReportOptions
from benchmark._report.lineup import Lineup

_GROUPS = ("trusted", "non-trusted", "reference", "ours")


class Scope:
    def __init__(
        self, loaded: Loaded, options: ReportOptions, lineup: Lineup | None = None, for_paper: bool = False
    ) -> None:
        """`for_paper` means a user's manuscript, whose captions are brief and whose floats stand alone."""
        self.for_paper = for_paper
        self.drawn: dict[Row, int] = {}  # The rows of its figures so far, which look the same in each.
        self.epochs: int | None = None  # A length that an item's caption gives in place of its rows' titles.
        self.settings = options.settings or ("best" if options.reference else "all")
        self.loaded, self.options, self.lineup = loaded, options, lineup or Lineup()
        self.results, self.rule = loaded.results, options.selection
        self.ours = resolve_row(options.ours, self.results) if options.ours else None
        self.baseline = resolve_row(options.baseline, self.results) if options.baseline else None
        self.metric = metric_named(options.metric).name if options.metric else None
        self.named_methods = [name.partition("[")[0] for name in loaded.filters.methods]
        self._titles = {self._renamed(name): title for name, title in options.rename.items()}

    # Titles

    def for_item(self, rule: str | None, titles: Mapping[str, str]) -> "Scope":
        """Under another rule, with more titles. Their keys are spelt as in the records."""
        scope = copy.copy(self)
        if rule and rule != self.rule:
            scope = Scope(self.loaded, replace(self.options, selection=rule), self.lineup, self.for_paper)
            scope.datasets = self.datasets
        scope.drawn, scope._titles = self.drawn, self._titles | dict(titles)
        return scope

    def _renamed(self, name: str) -> str:
        with suppress(BenchError):
            return resolve_row(name, self.results, [*self.lineup.order, *self.loaded.stored])
        with suppress(BenchError):
            return resolve_dataset(name, self.results)
        raise unknown("name in --rename", name, [*self.results.methods, *self.results.datasets])

    def method_title(self, method: str) -> str:
        methods = self.results.methods
        title = methods[method].title if method in methods else self.lineup.titles.get(method, method)
        is_shared = sum(info.title == title for info in methods.values()) > 1
        return self._titles.get(method, f"{title} ({method})" if is_shared else title)

    def title(self, row: Row, in_full: bool = False) -> str:
        if row.tags and row.name in self._titles:
            return self._titles[row.name]
        tags = [tag for tag in row.tags if in_full or tag != f"epochs={self.epochs}"]
        return self.method_title(row.method) + (f" [{', '.join(tags)}]" if tags else "")

    def dataset_title(self, label: str) -> str:
        dataset, scenario = (label, None) if label in self.results.datasets else dataset_and_scenario(label)
        if scenario:
            return self._titles.get(label, f"{self.dataset_title(dataset)} [{scenario}]")
        described = self.results.datasets.get(dataset) or cards().get(dataset)
        title = described.title if described else dataset
        is_shared = sum(info.title == title for info in self.results.datasets.values()) > 1
        return self._titles.get(dataset, f"{title} ({dataset})" if is_shared and title != dataset else title)

    def setting_title(self, setting: str) -> str:
        return self._titles.get(setting, self.lineup.symbols.get(setting, setting))

    # Datasets

    @cached_property
    def datasets(self) -> list[str]:
        return [name for name in self.every_dataset if name not in self.apart]

    @cached_property
    def apart(self) -> list[str]:
        """Those of the second suite, which enter no mean or rank with the first's unless they are named.

        A manuscript keeps those on which the user has runs.
        """
        stored = self.every_dataset
        if self.loaded.filters.datasets or {*stored}.isdisjoint(suites()["all"]):
            return []
        kept = {run.record.dataset.name for run in self.results.runs if self.for_paper and not run.shipped}
        return [name for name, card in cards().items() if card.suite and name in stored and name not in kept]

    def on(self, datasets: Sequence[str]) -> "Scope":
        scope = Scope(self.loaded, self.options, self.lineup, self.for_paper)
        scope.datasets, scope.drawn = list(datasets), self.drawn
        return scope

    @cached_property
    def every_dataset(self) -> list[str]:
        """Those with a run: as they were named, or else the built-in ones and then the user's own."""
        stored = self.results.datasets
        order = dict.fromkeys([*self.loaded.filters.datasets, *cards(), *sorted(stored)])
        return [name for name in order if name in stored]

    def present(self, rows: Iterable[Row], datasets: Iterable[str]) -> list[str]:
        rows = list(rows)
        return [dataset for dataset in datasets if any(self.has(row, dataset) for row in rows)]

    # Rows

    def has(self, row: Row, dataset: str) -> bool:
        """Whether the row was run there, for the report's selection rule."""
        could = self.rule != "validation" or row.protocol.validation > 0
        return any(could if run.failed else self.rule in run.rules for run in self.cell(row, dataset).runs)

    def cell(self, row: Row, dataset: str) -> Cell:
        return self.results.cell(row, dataset)

    def group(self, method: str) -> int:
        if self.ours and method == self.ours.partition("[")[0]:
            return len(_GROUPS)
        info = self.results.methods.get(method)
        return _GROUPS.index(info.group if info and info.group in _GROUPS else "ours")

    def group_breaks(self, rows: Sequence[Row]) -> list[int]:
        return [
            i for i in range(1, len(rows)) if self.group(rows[i].method) != self.group(rows[i - 1].method)
        ]

    def ordered(self, rows: Iterable[Row]) -> list[Row]:
        """By group, then as in the lineup, then the plain method before its variants."""
        order = self.lineup.order

        def position(row: Row) -> tuple[Any, ...]:
            rank = order.index(row.method) if row.method in order else len(order)
            settings = [(name, isinstance(value, str), value) for name, value in row.settings]
            variant = (bool(row.changes), settings, protocol_tags(row.protocol))
            return self.group(row.method), rank, row.method, bool(row.tags) and row.name == self.ours, variant

        return sorted(set(rows), key=position)

    def is_named(self, row: Row) -> bool:
        return row.name in (*self.loaded.filters.methods, self.ours, self.baseline)

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of the main tables, which hold clean runs alone."""
        return self.rows_under("")

    def rows_under(self, scenario: str, settings: str | None = None, promising: bool = False) -> list[Row]:
        """The rows with a run in the scenario, or only those `promising` something.

        Shipped ablations, sweeps and promises are left to their own tables.
        """
        labels = [dataset_label(dataset, scenario) for dataset in self.datasets]

        def is_own(row: Row) -> bool:
            return any(not run.shipped for label in labels for run in self.cell(row, label).runs)

        def belongs(row: Row) -> bool:
            is_aside = row.changes or (row.protocol.promise and not promising)
            return not is_aside or self.is_named(row) or is_own(row)

        wanted = [row for row in self._admitted if row.protocol.promise or not promising]
        rows = self.ordered(row for row in wanted if self.present([row], labels) and belongs(row))
        hidden = tuned_rows.hidden(self.results, rows, labels, settings or self.settings)
        return [row for row in rows if row not in hidden or (row.tags and self.is_named(row))]

    @cached_property
    def _admitted(self) -> list[Row]:
        stored = [row for row, _, _ in self.results.distinct_cells if self.is_named(row)]
        return [row for row in (*self.results.rows, *stored) if self.loaded.filters.admits(row)]

    @cached_property
    def sweeps(self) -> list[Sweep]:
        return [sweep for sweep in self.results.sweeps if self.swept_datasets(sweep)]

    def swept_datasets(self, sweep: Sweep) -> list[str]:
        """The datasets with at least half of the points. Fewer are ordinary runs that lie on its grid."""
        enough = max(min(2, len(sweep.rows)), len(sweep.rows) / 2)
        return [name for name in self.datasets if sum(self.has(row, name) for row in sweep.rows) >= enough]

    @cached_property
    def unswept_rows(self) -> list[Row]:
        """The rows of the further tables, which would drown in the points of sweeps."""
        points = {row for sweep in self.sweeps for row in sweep.rows if row.changes} - {*self.principal_rows}
        return [row for row in self.rows if row not in points or self.is_named(row)]

    @cached_property
    def principal_rows(self) -> list[Row]:
        """One row for each method, and any that the user named."""
        rows = self.rows
        if self.settings == "all" and self.results.shipped_methods:
            rows = self.rows_under("", "best")
        best = {row.method: row for row in sorted(rows, key=lambda row: self.merit(row, self.datasets))}
        return self.ordered([*best.values(), *(row for row in rows if row.tags and self.is_named(row))])

    def row_for(self, name: str | None) -> Row | None:
        """The principal row of a method, or the row of that exact name."""
        found = [row for row in self.principal_rows if name in (row.name, row.method)]
        return min(found, key=lambda row: row.name != name, default=None)

    def is_shortened(self, row: Row) -> bool:
        return any(run.record.shortened for name in self.datasets for run in self.cell(row, name).runs[:1])

    def merit(self, row: Row, datasets: Sequence[str]) -> tuple[Any, ...]:
        """Prefers the usual split, default settings, full length, the standard protocol and more datasets."""
        epochs = dict(row.settings).get("epochs", 0)
        plainness = (
            self.has_usual_split(row),
            not row.changes,
            not self.is_shortened(row),
            not epochs,
            -len(protocol_tags(row.protocol)),
        )
        return *plainness, len(self.present([row], datasets)), epochs, row.name

    def has_usual_split(self, row: Row) -> bool:
        return _splitting(row) == self._usual_splitting

    @cached_property
    def _usual_splitting(self) -> tuple[str, int]:
        """Each dataset's own split if any row has it, and otherwise the most used."""
        used, standard = Counter(map(_splitting, self.rows)), (STANDARD.split, STANDARD.folds)
        return standard if standard in used or not used else used.most_common(1)[0][0]


def _splitting(row: Row) -> tuple[str, int]:
    return row.protocol.split, row.protocol.folds
