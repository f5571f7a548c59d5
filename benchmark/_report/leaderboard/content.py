"""All that the leaderboard can show, as plain data. Things refer to each other by position, never by name.

`rows[r].cells[scenario][dataset][rule][metric][condition]` is `[state, mean, spread]` over seeds, cut short
where there is no spread or no mean. `states[state]` holds the seeds, the marks, the word for a gap, and
whether the entry competes, which `_analysis.standings` decides. `rows[r].configs[scenario][dataset]` is a
position in `configs`. Whatever the reader can choose has a `name`, for the address, and a `title`.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Generic, TypeVar

from benchmark._analysis import marks, tuned_rows
from benchmark._analysis.catalog import CLEAN, OF_PROMISES, Metric
from benchmark._analysis.cells import Cell
from benchmark._analysis.numbers import printed
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._analysis.standings import Score, Standings
from benchmark._protocol.naming import dataset_label
from benchmark._report.leaderboard import descriptions
from benchmark._report.scope import Scope

_SETTINGS = {"best": "Tuned if any", "released": "As released", "all": "Both"}

T = TypeVar("T", bound=Hashable)


class _Numbering(dict[T, int], Generic[T]):
    """Gives each new key the next position."""

    def __missing__(self, key: T) -> int:
        self[key] = len(self)
        return self[key]


def content(scope: Scope, rows: Sequence[Row], usual: Collection[Row]) -> dict[str, Any]:
    """A row that is not `usual` is shown only under the metrics of promises."""
    results, datasets, rule = scope.results, scope.datasets, scope.rule
    scenarios = ["", *results.scenarios]
    cells = {
        (row, scenario, dataset): cell
        for row in rows
        for scenario in scenarios
        for dataset in datasets
        if (cell := results.cell(row, dataset, scenario)).runs
    }
    scenarios = [name for name in scenarios if any(name == key[1] for key in cells)] or [""]
    rules = [r for r in marks.RULES if r == rule or any(_has(cell, r) for cell in cells.values())]
    metrics = _with_values(results, list(cells.values()), rules)
    conditions = results.conditions or [CLEAN]
    labels = [[dataset_label(dataset, scenario) for dataset in datasets] for scenario in scenarios]
    names, everywhere = [metric.name for metric in metrics], [label for line in labels for label in line]
    standings = {
        name: Standings(results, rows, everywhere, name, names, conditions, scope.options.seeds)
        for name in rules
    }
    entries = _Entries(standings, metrics, conditions)
    configs = _Numbering[tuple[tuple[str, str], ...]]()
    own = [key for key, cell in cells.items() if not cell.shipped]
    first = next((name for name in scenarios if any(name == key[1] for key in own)), scenarios[0])

    def positions(keys: Sequence[tuple[Row, str, str]], scenario: str) -> list[int]:
        used = {dataset for _, under, dataset in keys if under == scenario}
        return [i for i, dataset in enumerate(datasets) if dataset in used]

    opening = positions(own or list(cells), first)  # Those where the user's rows can be ranked.
    apart = [datasets.index(name) for name in scope.apart]
    return {
        "rows": [
            {
                "name": row.name,
                "title": scope.title(row),
                "tuned": bool(row.protocol.trials),
                "usual": row in usual,
                "promises": bool(row.protocol.promise),
                "own": len(own) < len(cells) and any(row == key[0] for key in own),
                "cells": [[entries.of(row, label) for label in line] for line in labels],
                "configs": [
                    [configs[descriptions.settings_of(results.cell(row, label))] for label in line]
                    for line in labels
                ],
                **descriptions.of_method(results.methods[row.method]),
            }
            for row in rows
        ],
        "configs": list(configs),
        "states": [
            {"word": word, "seeds": seeds, "current": current, "competes": competes, "marks": numbers}
            for word, seeds, current, competes, numbers in entries.states
        ],
        "pairs": [_pairs(scope, rows, line) for line in labels],
        "settings": [{"name": name, "title": title} for name, title in _SETTINGS.items()],
        "marks": [asdict(mark) for mark in entries.marks],
        "datasets": [{"name": name, "title": scope.dataset_title(name)} for name in datasets],
        "apart": apart,
        "scenarios": [
            _damage("scenario", name or CLEAN) | {"datasets": positions(list(cells), name)}
            for name in scenarios
        ],
        "conditions": [_damage("condition", name) for name in conditions],
        "rules": [{"name": name, "title": name, "about": marks.RULES[name]} for name in rules],
        "metrics": [
            {
                "name": m.name,
                "title": m.title,
                "better": m.better,
                "digits": m.digits,
                "ofPromises": m.name in OF_PROMISES,
                "about": descriptions.of_metric(m, scope.options.bins),
            }
            for m in metrics
        ],
        "accuracy": names.index("accuracy"),
        "seconds": names.index("seconds"),
        "timing": _timing(list(cells.values())),
        "start": {
            "metric": names.index("accuracy"),
            "condition": 0,
            "rule": rules.index(rule),
            "settings": list(_SETTINGS).index(scope.options.settings or "best"),
            "scenario": scenarios.index(first),
            "datasets": [i for i in opening if i not in apart] or opening,
        },
    }


def _damage(kind: str, name: str) -> dict[str, Any]:
    return {"name": name, "title": name, "about": descriptions.of_damage(kind, name)}


def _pairs(scope: Scope, rows: Sequence[Row], labels: Sequence[str]) -> list[dict[str, Any]]:
    """Those of `tuned_rows`, in one scenario. A tuned row that the user named is always shown."""
    present = [row for row in rows if scope.present([row], labels)]
    return [
        {
            "plain": rows.index(pair.plain),
            "tuned": rows.index(pair.tuned),
            "named": scope.is_named(pair.tuned),
            "needsPlain": sorted(map(labels.index, pair.needs_plain)),
            "barsTuned": sorted(map(labels.index, pair.bars_tuned)),
        }
        for pair in tuned_rows.pairs(scope.results, present, labels)
    ]


class _Entries:
    def __init__(
        self, standings: Mapping[str, Standings], metrics: Sequence[Metric], conditions: Sequence[str]
    ) -> None:
        """`standings` are by selection rule."""
        self._standings, self._metrics, self._conditions = standings, metrics, conditions
        self.marks = _Numbering[marks.Mark]()
        self.states = _Numbering[tuple[str, tuple[int, ...], bool, bool, tuple[int, ...]]]()

    def of(self, row: Row, label: str) -> list[Any] | None:
        found = [self._under(rule, row, label) for rule in self._standings]
        return found if any(found) else None

    def _under(self, rule: str, row: Row, label: str) -> list[list[list[float]]] | None:
        standings = self._standings[rule]
        first = standings.score(row, label)
        cell = first.cell
        if not (cell.runs and _has(cell, rule)):
            return None
        method = cell.runs[0].record.method
        found = [*descriptions.notes_on(method, first.samples), *marks.cell_marks(row, cell, rule)]
        common = [self.marks[descriptions.spelt_out(mark, method)] for mark in found]
        known: dict[Hashable, int] = {}  # Most metrics share their states.
        lines: list[list[list[float]]] = []
        for metric in self._metrics:
            own_marks = metric.name if marks.has_value_marks(cell, rule, metric.name) else None
            seeds = cell.measured(rule, metric.name).values
            lines.append([])
            for condition in self._conditions:
                score = standings.score(row, label, metric.name, condition)
                key = own_marks, condition, tuple(seeds.get(condition, ())), score.asked, score.barred
                if key not in known:
                    known[key] = self._state(score, common)
                lines[-1].append([known[key], *_summary(score, metric)])
        return lines

    def _state(self, score: Score, common: Sequence[int]) -> int:
        gap = score.gap if score.mean is None else None
        own = [gap] if gap else score.value_marks()
        numbers = (*common, *(self.marks[mark] for mark in own if mark.sentence))
        is_current = score.cell.is_current(score.condition)
        return self.states[gap.word if gap else "", score.seeds, is_current, score.competes, numbers]


def _summary(score: Score, metric: Metric) -> list[float]:
    """The mean keeps every bit, since the page averages it further. The spread is only printed."""
    if score.mean is None:
        return []
    if score.spread is None or metric.name in ("parameters", "flops"):
        return [score.mean]
    return [score.mean, float(printed(score.spread, metric.digits))]


def _has(cell: Cell, rule: str) -> bool:
    return rule != "validation" or any(
        rule in run.rules or run.record.protocol.validation for run in cell.runs
    )


def _with_values(results: Results, cells: Sequence[Cell], rules: Sequence[str]) -> list[Metric]:
    return [
        metric
        for name, metric in results.metrics.items()
        if name in ("accuracy", "seconds")
        or not metric.builtin
        or any(cell.measured(rule, name).values for rule in rules for cell in cells)
    ]


def _timing(cells: Sequence[Cell]) -> str:
    used = sorted({run.hardware for cell in cells for run in cell.finished})
    if len(used) < 2:
        return "".join(f"Timed on {hardware}." for hardware in used)
    return f"Times come from different hardware, so compare them with care: {'; '.join(used)}."
