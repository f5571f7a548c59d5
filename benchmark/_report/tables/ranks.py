"""Methods compared over datasets: ranks, wins and significance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from benchmark._analysis import numbers, statistics
from benchmark._analysis.catalog import CLEAN, Metric, metric_named
from benchmark._analysis.rows import Row, splitting
from benchmark._errors import BenchError
from benchmark._report.document import BLANK, Chart, Entry, Output, with_places_by_column
from benchmark._report.figures.critical_difference import draw_ranks
from benchmark._report.figures.style import method_style
from benchmark._report.ledger import Ledger, counted, listed
from benchmark._report.scope import Scope


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    datasets: list[str]
    metric: Metric
    means: np.ndarray  # [rows, datasets]
    fewer_seeds: list[str]  # The datasets on which some row's seeds went unused.

    @cached_property
    def scores(self) -> np.ndarray:
        """The means as tables print them, with the sign that makes higher better."""
        shown = [[float(numbers.printed(mean, self.metric.digits)) for mean in line] for line in self.means]
        return self.metric.better * np.array(shown)

    @property
    def ranks(self) -> np.ndarray:
        return statistics.mean_ranks(self.scores)

    @property
    def critical_difference(self) -> float:
        return statistics.critical_difference(len(self.rows), len(self.datasets))

    @property
    def extent(self) -> str:
        return f"the {counted(len(self.datasets), 'dataset')} that all {len(self.rows)} methods finished"

    @property
    def friedman_text(self) -> str:
        result = statistics.friedman(self.scores)
        if result is None:
            return "The Friedman test needs three methods and two datasets."
        freedom = len(self.rows) - 1
        return f"Friedman test: χ² = {result[0]:.2f} with {freedom} degrees of freedom, p = {result[1]:.2g}."

    @property
    def diagram_caption(self) -> str:
        return (
            f"Mean ranks over {self.extent}; 1 is best. A bar joins methods that Nemenyi's test at the "
            f"{statistics.ALPHA} level does not tell apart. {self.friedman_text}"
        )

    def omissions(self, scope: Scope, datasets: Sequence[str]) -> list[str]:
        notes = []
        if left_out := [scope.dataset_title(d) for d in datasets if d not in self.datasets]:
            notes.append(f"Left out, as some method did not finish there: {listed(left_out)}.")
        if self.fewer_seeds:
            titles = listed(map(scope.dataset_title, self.fewer_seeds))
            notes.append(f"On {titles}, only the seeds that every method has are used.")
        return notes


def compare(
    scope: Scope, candidates: Sequence[Row], datasets: Sequence[str], metric: str, condition: str = CLEAN
) -> Comparison | None:
    """The rows that have the metric, on the datasets that all of them finished, over their shared seeds."""
    if len({splitting(row.protocol) for row in candidates}) > 1:
        raise BenchError("rows that split the data in different ways cannot be ranked together")
    values = {
        (r, d): scope.cell(r, d).values(scope.rule, metric, condition) for r in candidates for d in datasets
    }
    rows = [row for row in candidates if any(values[row, dataset] for dataset in datasets)]
    if len(rows) < 2:
        return None
    columns, fewer = {}, []
    for dataset in datasets:
        seeds = set.intersection(*(set(values[row, dataset]) for row in rows))
        cells = [scope.cell(row, dataset) for row in rows]
        if seeds and all(cell.comparable(condition) and not cell.failed_seeds for cell in cells):
            columns[dataset] = [numbers.mean([values[row, dataset][seed] for seed in seeds]) for row in rows]
            fewer += [dataset] * any(len(values[row, dataset]) > len(seeds) for row in rows)
    if not columns:
        return None
    return Comparison(rows, list(columns), metric_named(metric), np.array(list(columns.values())).T, fewer)


def outputs(scope: Scope) -> list[Output]:
    asked = [scope.metric] if scope.metric and metric_named(scope.metric).better else []
    rows = scope.principal_rows if len(scope.principal_rows) > 1 else scope.comparable_rows
    datasets = scope.present(scope.rows, scope.datasets)
    found = [
        compare(scope, rows, datasets, metric) for metric in dict.fromkeys(["accuracy", "u_ece", *asked])
    ]
    return [output for comparison in found if comparison for output in _of(scope, comparison, datasets)]


def _of(scope: Scope, comparison: Comparison, candidates: Sequence[str]) -> list[Output]:
    ledger, metric = Ledger(scope), comparison.metric
    rows, datasets, ranks = comparison.rows, comparison.datasets, comparison.ranks
    chosen = [scope.row_for(name) for name in (scope.baseline, scope.ours, scope.lineup.subject)]
    base = next((rows.index(row) for row in chosen if row in rows), int(ranks.argmin()))
    leads = (comparison.scores[base] - comparison.scores).round(metric.digits)
    others = [i for i in range(len(rows)) if i != base]
    p_values = [statistics.wilcoxon(leads[i]) for i in others]
    tests = dict(zip(others, zip(p_values, statistics.holm(p_values), strict=True), strict=True))

    lines = []
    for i in np.argsort(ranks, kind="stable").tolist():
        marks = [mark for dataset in datasets for mark in ledger.marks(rows[i], dataset, metric.name)]
        against = [Entry(BLANK)] * 4
        if i != base:
            record = "/".join(str((np.sign(leads[i]) == sign).sum()) for sign in (1, 0, -1))
            verdict = "yes" if tests[i][1] < statistics.ALPHA else "no"
            against = [Entry(record), *(Entry(value=float(p), digits=4) for p in tests[i]), Entry(verdict)]
        mean = Entry(value=numbers.mean(comparison.means[i].tolist()), digits=metric.digits)
        lines.append(
            [Entry(scope.title(rows[i])).marked(*marks), Entry(value=float(ranks[i])), mean, *against]
        )

    name, baseline = metric.name.replace("_", "-"), scope.title(rows[base])
    notes = [comparison.friedman_text, *comparison.omissions(scope, candidates)]
    if statistics.least_wilcoxon(len(datasets), len(others)) >= statistics.ALPHA:
        notes.append(
            f"With {counted(len(datasets), 'dataset')} and {counted(len(others), 'comparison')}, not even a "
            "win on every dataset is significant."
        )
    table = ledger.table(
        f"ranks-{name}",
        f"Ranks and tests: {metric.title}",
        f"Over {comparison.extent}: {listed(map(scope.dataset_title, datasets))}. Wins, ties and losses are "
        f"those of {baseline} against each row, on the printed digits. The test is Wilcoxon's two-sided "
        f"signed-rank test against {baseline}, with Holm's correction, at the {statistics.ALPHA} level.",
        ["Method", "Mean rank", "Mean", "Win/tie/loss", "Wilcoxon p", "Holm p", "Significant"],
        with_places_by_column(lines, [0, -1, metric.better, 0, 0, 0, 0]),
        notes=notes,
    )
    if statistics.friedman(comparison.scores) is None:
        return [table]
    ranked = [
        (scope.title(row), method_style(scope.lineup, row.method), float(rank))
        for row, rank in zip(rows, ranks, strict=True)
    ]
    chart = Chart(
        f"critical-difference-{name}",
        f"Critical-difference diagram: {metric.title}",
        ledger.caption(comparison.diagram_caption),
        partial(draw_ranks, ranked, comparison.critical_difference),
    )
    return [table, chart]
