"""All that the leaderboard can show, as plain data. Things refer to each other by position, never by name.

`rows[r].cells[scenario][dataset][rule][metric][condition]` is `[state, mean, spread]` over seeds, cut short
where there is no spread or no mean. `states[state]` holds the seeds, the marks, and the word for a gap.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any, Generic, TypeVar

from benchmark._analysis import marks
from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.cells import Cell, in_protocol_order
from benchmark._analysis.numbers import mean, spread
from benchmark._analysis.results import Results
from benchmark._analysis.rows import STANDARD, Row, splitting

T = TypeVar("T", bound=Hashable)


class _Numbering(dict[T, int], Generic[T]):
    """Gives each new key the next position."""

    def __missing__(self, key: T) -> int:
        self[key] = len(self)
        return self[key]


def content(
    results: Results, rows: Mapping[Row, str], datasets: Mapping[str, str], rule: str, bins: int
) -> dict[str, Any]:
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
    entries = _Entries(rules, metrics, conditions)
    own = [key for key, cell in cells.items() if not cell.runs[0].shipped]
    first = next((name for name in scenarios if any(name == key[1] for key in own)), scenarios[0])
    usual, names = _usual_splitting(list(rows)), [metric.name for metric in metrics]

    def positions(keys: Sequence[tuple[Row, str, str]], scenario: str) -> list[int]:
        used = {dataset for _, under, dataset in keys if under == scenario}
        return [i for i, dataset in enumerate(datasets) if dataset in used]

    return {
        "rows": [
            {
                "name": row.name,
                "title": title,
                "own": len(own) < len(cells) and any(row == key[0] for key in own),
                "sameSplit": splitting(row.protocol) == usual,
                "cells": [[entries.of(row, cells.get((row, s, d))) for d in datasets] for s in scenarios],
            }
            for row, title in rows.items()
        ],
        "states": [
            {"word": word, "seeds": seeds, "comparable": comparable, "marks": numbers}
            for word, seeds, comparable, numbers in entries.states
        ],
        "marks": [asdict(mark) for mark in entries.marks],
        "datasets": [{"name": name, "title": title} for name, title in datasets.items()],
        "scenarios": [
            {"title": name or CLEAN, "datasets": positions(list(cells), name)} for name in scenarios
        ],
        "conditions": [{"title": name} for name in conditions],
        "rules": [{"name": name, "title": name, "about": marks.RULES[name]} for name in rules],
        "metrics": [
            {
                "name": m.name,
                "title": m.title,
                "better": m.better,
                "digits": m.digits,
                "about": m.caption(bins),
            }
            for m in metrics
        ],
        "accuracy": names.index("accuracy"),
        "seconds": names.index("seconds"),
        "timing": _timing(list(cells.values())),
        "start": {
            "rule": rules.index(rule),
            "scenario": scenarios.index(first),
            "datasets": positions(own or list(cells), first),  # Those where the user's rows can be ranked.
        },
    }


class _Entries:
    def __init__(self, rules: Sequence[str], metrics: Sequence[Metric], conditions: Sequence[str]) -> None:
        self._rules, self._metrics, self._conditions = rules, metrics, conditions
        self.marks = _Numbering[marks.Mark]()
        self.states = _Numbering[tuple[str, tuple[int, ...], bool, tuple[int, ...]]]()

    def of(self, row: Row, cell: Cell | None) -> list[Any] | None:
        if cell is None:
            return None
        return [self._under(row, cell, rule) if _has(cell, rule) else None for rule in self._rules]

    def _under(self, row: Row, cell: Cell, rule: str) -> list[list[list[float]]]:
        common = [self.marks[mark] for mark in marks.cell_marks(row, cell, rule)]

        @cache
        def state(metric: str, condition: str, seeds: tuple[int, ...]) -> int:
            gap = None if seeds else marks.why_empty(cell, rule, metric, condition)
            own = [gap] if gap else marks.value_marks(cell, rule, metric, condition)
            numbers = (*common, *(self.marks[mark] for mark in own if mark.sentence))
            return self.states[
                gap.word if gap else "", in_protocol_order(seeds), cell.comparable(condition), numbers
            ]

        lines, unmarked = [], None
        for metric in self._metrics:
            found, name = cell.measured(rule, metric.name).values, metric.name
            if not marks.has_value_marks(cell, rule, name):
                name = unmarked = unmarked or name  # Such metrics share their states.
            seeds = [found.get(condition, {}) for condition in self._conditions]
            pairs = zip(self._conditions, seeds, strict=True)
            lines.append([[state(name, c, tuple(values)), *_summary(values, metric)] for c, values in pairs])
        return lines


def _summary(values: Mapping[int, float], metric: Metric) -> list[float]:
    """The mean keeps every bit, since the page averages it further. The spread is only printed."""
    if not values:
        return []
    deviation = None if metric.name == "parameters" else spread(values.values())
    shown = [] if deviation is None else [round(deviation, metric.digits)]
    return [mean(values.values()), *shown]


def _has(cell: Cell, rule: str) -> bool:
    return rule != "validation" or cell.runs[0].record.protocol.validation > 0


def _with_values(results: Results, cells: Sequence[Cell], rules: Sequence[str]) -> list[Metric]:
    return [
        metric
        for name, metric in results.metrics.items()
        if name in ("accuracy", "seconds")
        or not metric.builtin
        or any(cell.measured(rule, name).values for rule in rules for cell in cells)
    ]


def _usual_splitting(rows: Sequence[Row]) -> tuple[str, int]:
    used = Counter(splitting(row.protocol) for row in rows)
    return splitting(STANDARD) if splitting(STANDARD) in used or not used else used.most_common(1)[0][0]


def _timing(cells: Sequence[Cell]) -> str:
    used = sorted({run.hardware for cell in cells for run in cell.finished})
    if len(used) < 2:
        return "".join(f"Timed on {hardware}." for hardware in used)
    return f"Times come from different hardware, so compare them with care: {'; '.join(used)}."
