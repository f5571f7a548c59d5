"""What one item of a spec shows, with every name looked up."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.loading import Loaded
from benchmark._analysis.naming import dataset_label, family_and_level
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Fault
from benchmark._errors import BenchError, unknown
from benchmark._plugins import built_in, registry
from benchmark._protocol.protocol import SEEDS
from benchmark._report import filling
from benchmark._report.choices import ReportOptions
from benchmark._report.ledger import Ledger, listed
from benchmark._report.scope import Scope
from benchmark._report.spec import lookup
from benchmark._report.spec.schema import FigureSpec, ItemSpec, Shared, TableSpec
from benchmark._report.wording import is_standard

log = logging.getLogger("benchmark")

MEAN, METHOD = "mean", "method"  # Headings that `titles` can change.
_MENDED_BY_A_RUN = {Fault.NOT_EVALUATED, Fault.OLDER_CONDITION, Fault.NOT_SHIPPED}


class Topic:
    def __init__(
        self, item: ItemSpec, shared: Shared, loaded: Loaded, options: ReportOptions, drawn: dict[Row, int]
    ) -> None:
        """`drawn` numbers the rows of the spec's figures so far, so that a row looks the same in each."""
        self.item, self.results, self.drawn = item, loaded.results, drawn
        rule = item.selection or shared.selection or options.selection
        self.scope = Scope(loaded, replace(options, selection=rule))
        self.titles = self.by_name(shared.titles) | self.by_name(item.titles)
        self.scope.retitle(self.titles)
        self.ledger = Ledger(self.scope, brief=True)
        self.gaps: list[filling.Gap] = []
        self.metrics = _once(metric_named(name).name for name in item.metric or ["accuracy"])
        self.conditions = _once(
            lookup.condition_named(name, self.results) for name in item.conditions or [CLEAN]
        )
        self.scenarios = _once(
            lookup.scenario_named(name, self.results) for name in item.scenarios or [CLEAN]
        )
        groups = item.groups if isinstance(item, TableSpec) else []
        named = item.rows or [name for group in groups for name in group.rows] or shared.rows
        datasets = [
            lookup.dataset_named(name, self.results) for name in item.datasets or shared.datasets or ["all"]
        ]
        self._sought = self._sought_scenarios(datasets)
        self.rows = self._every_row() if named in ([], ["all"]) else self.rows_named(named)
        self.places = self._places(datasets)  # (dataset, scenario)
        for row in self.rows:
            self._check(row)

    def rows_named(self, names: Sequence[str]) -> list[Row]:
        names = [
            each for name in names for each in (built_in.method_set(name) if name == "paper" else [name])
        ]
        rows = [self._at_length(lookup.row_named(name, self.results)) for name in names]
        if repeated := [row.name for row in rows if rows.count(row) > 1]:
            raise BenchError(f"the row {repeated[0]} is listed twice")
        return rows

    def title(self, name: str, default: str | None = None) -> str:
        return self.titles.get(name, name if default is None else default)

    def by_name(self, titles: Mapping[str, str]) -> dict[str, str]:
        return {self._name_of(text): title for text, title in titles.items()}

    def note_gap(self, row: Row, dataset: str, scenario: str, condition: str) -> None:
        """Remember the cell if a command could give it values that it lacks."""
        cell = self.scope.cell(row, dataset_label(dataset, scenario))
        faults = {
            fault
            for name in self.metrics
            for fault in cell.measured(self.scope.rule, name).faults.get(condition, ())
        }
        is_unevaluated = condition not in cell.conditions and not is_standard(condition)
        if not cell.seeds or cell.failed_seeds or is_unevaluated or faults & _MENDED_BY_A_RUN:
            self.gaps.append(filling.Gap(row, dataset, scenario, condition))

    def hints(self) -> list[str]:
        seeds = self.scope.options.seeds or max(self.ledger.seed_sets(), key=len, default=SEEDS)
        return filling.hints(self.scope, self.gaps, seeds)

    def _at_length(self, row: Row) -> Row:
        """With --epochs, a row that names no length has that one."""
        epochs, known = self.scope.options.epochs, lookup.settings_of(self.results, row.method)
        if (
            epochs
            and "epochs" not in dict(row.settings)
            and (not known or known.get("epochs", epochs) != epochs)
        ):
            return row.with_settings({"epochs": epochs})
        return row

    def _sought_scenarios(self, datasets: Sequence[tuple[str, str | None]]) -> list[str]:
        """Those whose runs give the rows and the datasets, where the item names none."""
        item = self.item
        if isinstance(item, FigureSpec) and item.kind == "scenario" and not item.scenarios:
            family = item.against.strip().lower()
            if levels := [name for name in self.results.scenarios if family_and_level(name)[0] == family]:
                return levels
        return _once(name for _, own in datasets for name in (self.scenarios if own is None else [own]))

    def _every_row(self) -> list[Row]:
        rows = self.scope.ordered(row for name in self._sought for row in self.scope.rows_under(name))
        if not rows:
            raise BenchError('no stored run fits it, so name its rows, as in rows = ["my-method"]')
        return rows

    def _places(self, datasets: Sequence[tuple[str, str | None]]) -> list[tuple[str, str]]:
        places = []
        for dataset, scenario in datasets:
            for each in self._datasets_with_runs() if dataset == "all" else [dataset]:
                places += [(each, name) for name in (self.scenarios if scenario is None else [scenario])]
        narrowed = self.scope.loaded.filters.datasets
        if not (places := [place for place in places if not narrowed or place[0] in narrowed]):
            raise BenchError("--datasets leaves it no dataset")
        return list(dict.fromkeys(places))

    def _datasets_with_runs(self) -> list[str]:
        def has_runs(dataset: str) -> bool:
            labels = [dataset_label(dataset, scenario) for scenario in self._sought]
            return bool(self.scope.present(self.rows, labels))

        return list(filter(has_runs, self.scope.datasets)) or self.scope.datasets

    def _check(self, row: Row) -> None:
        stored = lookup.stored_rows(self.results)
        others = [name for name, other in stored.items() if other.method == row.method and other != row]
        if self.scope.rule == "validation" and not row.protocol.validation:
            held = [name for name in others if stored[name].protocol.validation]
            example = held[0] if held else replace(row, protocol=replace(row.protocol, validation=0.125)).name
            raise BenchError(
                f"{row.name} holds out no rows for the rule validation: name a row such as {example}"
            )
        is_base = isinstance(self.item, FigureSpec) and self.item.kind == "setting"
        if (
            others
            and not is_base
            and not any(self.scope.cell(row, label).runs for label in self.results.labels)
        ):
            log.warning("warning: %s: %s has no run, unlike %s", self.item.name, row.name, listed(others[:3]))

    def _name_of(self, text: str) -> str:
        """What a key of `titles` stands for."""
        results = self.results
        lookups: list[Callable[[str], str]] = [
            self._row_name,
            self._dataset_label,
            lambda name: lookup.condition_named(name, results),
            lambda name: lookup.scenario_named(name, results),
            lambda name: metric_named(name).name,
        ]
        for look_up in lookups:
            with suppress(BenchError):
                return look_up(text)
        levelled = [*results.conditions, *results.scenarios]
        words = {MEAN, METHOD, *registry.conditions, *registry.scenarios}
        words |= {family_and_level(name)[0] for name in levelled}
        words |= {setting for method in results.methods for setting in lookup.settings_of(results, method)}
        if text.strip().lower() in words:
            return text.strip().lower()
        names = {
            *lookup.stored_rows(results),
            *results.methods,
            *results.datasets,
            *results.metrics,
            *levelled,
            *words,
        }
        raise unknown("name in titles", text, names)

    def _dataset_label(self, text: str) -> str:
        dataset, scenario = lookup.dataset_named(text, self.results)
        return dataset_label(dataset, scenario or "")

    def _row_name(self, text: str) -> str:
        row = lookup.row_named(text, self.results)
        return self._at_length(row).name if row.tags else row.name


def _once(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
