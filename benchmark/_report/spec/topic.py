"""What one item of a spec shows, with every name looked up."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from benchmark._analysis.catalog import CLEAN, OF_PROMISES, metric_named
from benchmark._analysis.cells import in_protocol_order
from benchmark._analysis.filters import with_suites_spelt_out
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Fault
from benchmark._analysis.standings import Score, Standings
from benchmark._errors import BenchError, unknown
from benchmark._plugins import built_in, registry
from benchmark._protocol.naming import dataset_label, family_and_level
from benchmark._protocol.protocol import SEEDS
from benchmark._report import filling
from benchmark._report.ledger import Ledger
from benchmark._report.scope import Scope
from benchmark._report.spec import lookup
from benchmark._report.spec.schema import FigureSpec, Item
from benchmark._report.wording import is_standard

log = logging.getLogger("benchmark")

# Headings that `titles` can change.
MEAN, METHOD = "mean", "method"
AXES = {"datasets": "dataset", "scenarios": "scenario", "conditions": "condition", "metric": "metric"}
_MENDED_BY_A_RUN = {Fault.NOT_EVALUATED, Fault.OLDER_CONDITION, Fault.NOT_SHIPPED}


class NothingStored(BenchError):
    """The item has nothing to show. With `only_stored` it is left out."""


@dataclass(frozen=True)
class Cast:
    """What code may decide for an item, in place of its keys."""

    rows: Sequence[Row] | None = None
    datasets: Sequence[str] | None = None
    stub: Mapping[str, Sequence[str]] | None = None  # Title of a column of labels -> each row's text.
    breaks: Sequence[int] | None = None  # The rows that start a group.


class Topic:
    def __init__(self, item: Item, scope: Scope, cast: Cast) -> None:
        self.item, self.cast, self.results = item, cast, scope.results
        self._epochs = scope.options.epochs
        self.titles = self.by_name(item.titles)
        self.scope = scope.for_item(item.selection, self.titles)
        self.ledger = Ledger(self.scope, seeds=item.seeds)
        self.gaps: list[filling.Gap] = []
        self._asked: set[int] = set()
        self._finished: list[set[int]] = []  # The seeds of each cell that has too few to compete.
        self.metrics = _once(metric_named(name).name for name in item.metric or ["accuracy"])
        self.conditions = _once(lookup.condition_named(n, self.results) for n in item.conditions or [CLEAN])
        if isinstance(item, FigureSpec) and item.kind == "case":
            self.conditions = _once([CLEAN, *self.conditions])
        self.scenarios = _once(lookup.scenario_named(n, self.results) for n in item.scenarios or [CLEAN])
        datasets: list[tuple[str, str | None]] = [("all", None)]
        if cast.datasets is not None:
            datasets = [(name, None) for name in cast.datasets]
        elif item.datasets:
            datasets = [
                lookup.dataset_named(name, self.results) for name in with_suites_spelt_out(item.datasets)
            ]
        self._sought = self._sought_scenarios(datasets)
        self.rows = self._rows() if cast.rows is None else list(cast.rows)
        self.places = self._places(datasets)  # (dataset, scenario)
        if item.only_stored:
            self._keep_stored()
        else:
            for row in self.rows:
                self._check(row)
        self.ours = self._ours()
        if scope.for_paper:
            self.scope.epochs = self._shared_epochs()
        titles = Counter(map(self.scope.dataset_title, {dataset for dataset, _ in self.places}))
        if shared := [title for title, count in titles.items() if count > 1]:
            raise BenchError(f"two different datasets would have the title {shared[0]!r}: give each its own")

    @property
    def labels(self) -> list[str]:
        return [dataset_label(*place) for place in self.places]

    def rows_named(self, names: Sequence[str]) -> list[Row]:
        names = [
            each for name in names for each in (built_in.method_set(name) if name == "paper" else [name])
        ]
        rows = [self._shown_for(lookup.row_named(name, self.results)) for name in names]
        if repeated := [row.name for row in rows if rows.count(row) > 1]:
            raise BenchError(f"the row {repeated[0]} is listed twice")
        return rows

    @cached_property
    def standings(self) -> Standings:
        return self.ledger.standings(self.rows, self.labels, self.metrics, self.conditions)

    def title(self, name: str, default: str | None = None) -> str:
        return self.titles.get(
            name, self.scope.lineup.symbols.get(name, name) if default is None else default
        )

    def by_name(self, titles: Mapping[str, str]) -> dict[str, str]:
        return {self._name_of(text): title for text, title in titles.items()}

    def note_gap(self, score: Score, dataset: str, scenario: str) -> None:
        """Remember the cell if a command could give it a value, or let it compete."""
        cell, condition = score.cell, score.condition
        self._asked.update(score.asked or cell.asked)
        faults = cell.measured(score.rule, score.metric).faults.get(condition, {})
        is_unevaluated = condition not in cell.conditions and not is_standard(condition)
        lacks_seeds = score.same_split and score.seeds != score.asked
        if lacks_seeds:
            self._finished.append(set(score.seeds))
        is_behind = not cell.is_current(condition) or (
            lacks_seeds and not cell.seeds.keys() >= {*score.asked}
        )
        has_failed = cell.failed_seeds or not cell.seeds
        if has_failed or is_unevaluated or is_behind or faults.keys() & _MENDED_BY_A_RUN:
            self.gaps.append(filling.Gap(score.row, dataset, scenario, condition))

    def hints(self) -> list[str]:
        order = {row: position for position, row in enumerate(self.rows)}
        gaps = sorted(self.gaps, key=lambda gap: order.get(gap.row, len(order)))
        if not self.scope.for_paper:  # Nobody has asked for these cells, but rivals are wanted.
            gaps = [gap for gap in gaps if gap.row.method in self.results.shipped_methods]
        found = filling.hints(self.scope, gaps, self.ledger.seeds or in_protocol_order(self._asked) or SEEDS)
        if self._finished and (shared := in_protocol_order(set.intersection(*self._finished))):
            found.append(f"To rank the rows on fewer seeds, give --seeds {','.join(map(str, shared))}")
        return found

    def _ours(self) -> Row | None:
        """The row that stands out: the one that is named, or else the only one that adds tags to it."""
        if not (name := self.item.ours or self.scope.ours):
            return None
        named = self._shown_for(lookup.row_named(name, self.results))
        kin = [row for row in self.rows if row.method == named.method and {*named.tags} <= {*row.tags}]
        if len(kin) > 1:
            kin = [row for row in kin if row.changes == named.changes]
        return named if named in self.rows else kin[0] if len(kin) == 1 else None

    def _shared_epochs(self) -> int | None:
        """The length that every row with epochs was given, if there is one."""
        if isinstance(self.item, FigureSpec) and "epochs" in self.item.against.lower():
            return None
        lengths = {
            dict(row.settings).get("epochs")
            for row in self.rows
            if "epochs" in (lookup.settings_of(self.results, row.method) or ["epochs"])
        }
        return lengths.pop() if len(lengths) == 1 else None

    def _shown_for(self, row: Row) -> Row:
        """With --epochs, a row that names no length has that one."""
        if not self._epochs or "epochs" in dict(row.settings):
            return row
        known = lookup.settings_of(self.results, row.method)
        is_default = known and known.get("epochs", self._epochs) == self._epochs
        return row if is_default else row.with_settings({"epochs": self._epochs})

    def _sought_scenarios(self, datasets: Sequence[tuple[str, str | None]]) -> list[str]:
        """Those whose runs give the rows and the datasets, where the item names none."""
        item = self.item
        if isinstance(item, FigureSpec) and item.kind == "scenario" and not item.scenarios:
            family = item.against.strip().lower()
            if levels := [name for name in self.results.scenarios if family_and_level(name)[0] == family]:
                return levels
        return _once(name for _, own in datasets for name in (self.scenarios if own is None else [own]))

    def _rows(self) -> list[Row]:
        named = self.item.rows
        if named not in ([], ["all"], ["@unswept"]):
            return self.rows_named(named)
        promising = any(metric in OF_PROMISES for metric in self.metrics)
        rows = self.scope.ordered(
            row for name in self._sought for row in self.scope.rows_under(name, promising=promising)
        )
        if named == ["@unswept"]:
            rows = [row for row in rows if row in self.scope.unswept_rows or row not in self.scope.rows]
        if not rows:
            raise NothingStored('no stored run fits it, so name its rows, as in rows = ["my-method"]')
        return rows

    def _keep_stored(self) -> None:
        """Drop the datasets without a run. Under an added condition, also drop the rows that never met it."""
        item, scope = self.item, self.scope
        added = {name for name in self.conditions if not is_standard(name)}
        if isinstance(item, FigureSpec) and item.kind == "condition" and not item.levels:
            family = [name for name in self.results.conditions if family_and_level(name)[0] == item.against]
            added |= {name for name in family if not is_standard(name)}
        is_curve = isinstance(item, FigureSpec) and item.kind in ("scenario", "setting", "heatmap")

        def holds(row: Row, label: str) -> bool:
            return scope.has(row, label) and (
                not added or bool(added & scope.cell(row, label).conditions.keys())
            )

        if added:
            self.rows = [row for row in self.rows if any(holds(row, label) for label in self.labels)]
        if not is_curve:
            self.places = [p for p in self.places if any(holds(row, dataset_label(*p)) for row in self.rows)]
        cells = [scope.cell(row, label) for row in self.rows for label in self.labels]
        needed = item.needs and metric_named(item.needs).name
        if not cells or (needed and not any(cell.values(scope.rule, needed) for cell in cells)):
            raise NothingStored

    def _places(self, datasets: Sequence[tuple[str, str | None]]) -> list[tuple[str, str]]:
        places = []
        for dataset, scenario in datasets:
            for each in self._datasets_with_runs() if dataset == "all" else [dataset]:
                places += [(each, name) for name in (self.scenarios if scenario is None else [scenario])]
        narrowed = self.scope.loaded.filters.datasets
        if not (places := [place for place in places if not narrowed or place[0] in narrowed]):
            raise NothingStored("--datasets leaves it no dataset")
        return list(dict.fromkeys(places))

    def _datasets_with_runs(self) -> list[str]:
        def has_runs(dataset: str) -> bool:
            labels = [dataset_label(dataset, scenario) for scenario in self._sought]
            return bool(self.scope.present(self.rows, labels))

        return list(filter(has_runs, self.scope.datasets)) or self.scope.datasets

    def _check(self, row: Row) -> None:
        stored = self.results.rows_by_name
        others = [name for name, other in stored.items() if other.method == row.method and other != row]
        if self.scope.rule == "validation" and not (
            row.protocol.validation or self.scope.present([row], self.labels)
        ):
            held = [name for name in others if stored[name].protocol.validation]
            example = held[0] if held else replace(row, protocol=replace(row.protocol, validation=0.125)).name
            raise BenchError(
                f"{row.name} holds out no rows for the rule validation: name a row such as {example}"
            )
        is_base = isinstance(self.item, FigureSpec) and self.item.kind in ("setting", "heatmap")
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
        words = {MEAN, METHOD, *AXES.values(), *registry.conditions, *registry.scenarios}
        words |= {family_and_level(name)[0] for name in levelled}
        words |= {setting for method in results.methods for setting in lookup.settings_of(results, method)}
        if text.strip().lower() in words:
            return text.strip().lower()
        names = {
            *results.rows_by_name,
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
        return self._shown_for(row).name if row.tags else row.name


def _once(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
