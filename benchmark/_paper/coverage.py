"""Which of the stored rows and datasets each of the paper's tables and figures shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from benchmark._analysis.loading import Loaded
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import Row
from benchmark._paper import paper, planning
from benchmark._report.choices import ReportOptions
from benchmark._report.scope import Scope


class PaperScope(Scope):
    """It shows methods as released. `named_items` are those of `items` that were named outright."""

    def __init__(
        self, loaded: Loaded, options: ReportOptions, items: Sequence[str], named_items: Sequence[str]
    ) -> None:
        self.items, self.named_items = items, named_items
        super().__init__(loaded, replace(options, settings="released"), paper.LINEUP)

    def plain(self, method: str, datasets: Sequence[str] | None = None, tuned: bool = False) -> Row | None:
        """The method with its default settings: at full length if it was so run, or else shortened."""
        rows = self.family(method, [{}], datasets, tuned)
        return rows[0] if rows else None

    def family(
        self,
        method: str,
        variants: Sequence[Mapping[str, Any]],
        datasets: Sequence[str] | None = None,
        tuned: bool = False,
    ) -> list[Row]:
        """A row for each variant, all of one length and protocol. Empty unless there is a comparison."""
        names = self.datasets if datasets is None else datasets
        bases = {
            Row.of(method, {k: v for k, v in row.settings if k == "epochs"}, row.protocol)
            for row in self.results.rows
            if row.method == method
            and self.has_usual_split(row)
            and not (row.protocol.calibrated or row.protocol.promise)
            and bool(row.protocol.trials) == tuned
        }

        def is_comparison(base: Row) -> bool:
            rows = [base.with_settings(settings) for settings in variants]
            configs = [
                {self.cell(row, name).runs[0] for row in rows if self.has(row, name)} for name in names
            ]
            return any(len(found) >= min(2, len(variants)) for found in configs)

        usable = [base for base in bases if self.loaded.filters.admits(base) and is_comparison(base)]
        if not usable:
            return []
        best = max(usable, key=lambda base: self.merit(base, names))
        return [best.with_settings(settings) for settings in variants]

    @cached_property
    def ablation_rows(self) -> list[Row]:
        """A row for each variant of Table 4, or none."""
        settings = [variant.settings for variant in paper.ITEMS["table4"].variants]
        wanted = self.wanted("table4")
        return self.family(paper.METHOD, settings, wanted) or self.family(paper.METHOD, settings)

    def omissions(self, item: str, rows: Sequence[Row], datasets: Sequence[str]) -> list[str]:
        """A note of the paper's methods and datasets that the table does not show."""
        shown, present = {row.method for row in rows}, self.present(rows, datasets)
        absent = [self.method_title(method) for method in paper.ITEMS[item].methods if method not in shown]
        absent += [self.dataset_title(name) for name in paper.ITEMS[item].datasets if name not in present]
        return [f"The paper's table also has {listed(absent)}."] if absent else []

    def wanted(self, item: str) -> list[str]:
        """The datasets that `bench reproduce` would run for the item, under this report's filter."""
        return planning.datasets_of(item, self.loaded.filters.datasets, self.items)

    def item_datasets(self, item: str, rows: Iterable[Row]) -> list[str]:
        """The item's datasets. If `rows` have none of them, those that they do have stand in."""
        rows, wanted = list(rows), self.wanted(item)
        is_half = paper.ITEMS[item].continues or paper.ITEMS[item].continued_in
        return wanted if is_half or self.present(rows, wanted) else self.present(rows, self.datasets)

    def candidates(self, item: str) -> list[str]:
        """The datasets with runs, the item's own first."""
        return [name for name in dict.fromkeys([*self.wanted(item), *self.datasets]) if name in self.datasets]

    def examples(self, item: str, rows: Iterable[Row]) -> list[str]:
        """The datasets of a figure: the named ones, or as many as it has in the paper."""
        most = len(self.loaded.filters.datasets or paper.ITEMS[item].datasets)
        return self.present(rows, self.candidates(item))[:most]

    def item_rows(self, item: str, newcomers: bool = False) -> list[Row]:
        """A row for each of the item's methods that was run, on its datasets if possible.

        `newcomers` adds every method that is neither in the paper nor a mere point of reference.
        """
        named = self.named_methods or ["paper"]
        extra = [self.ours.partition("[")[0]] if self.ours else []
        if newcomers:
            extra += [
                m
                for m, info in self.results.methods.items()
                if m not in paper.METHODS and info.group != "reference"
            ]
        rows = []
        for method in planning.methods_of(item, [*named, *extra]):
            row = self.plain(method, self.wanted(item)) or self.plain(method)
            if row is None and (method not in paper.METHODS or method in named):
                row = self.row_for(method)
            rows += [row] if row else []
        return self.ordered(rows)
