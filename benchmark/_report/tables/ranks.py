"""Methods compared over datasets: ranks, wins and significance."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from benchmark._analysis import statistics
from benchmark._analysis.catalog import metric_named
from benchmark._analysis.rows import Row
from benchmark._report.document import BLANK, Entry, Output, with_places_by_column
from benchmark._report.figures.critical_difference import critical_difference_chart
from benchmark._report.figures.style import method_style
from benchmark._report.scope import Scope
from benchmark._report.sheet import Sheet, counted, listed, marks_of


@dataclass(frozen=True)
class _Comparison:
    rows: list[Row]
    datasets: list[str]
    means: np.ndarray  # [rows, datasets], rounded as tables print them.
    fewer_seeds: list[str]  # The datasets on which some row's seeds went unused.


def outputs(scope: Scope) -> list[Output]:
    asked = [scope.metric] if scope.metric and metric_named(scope.metric).better else []
    return [
        output for metric in dict.fromkeys(["accuracy", "u_ece", *asked]) for output in _of(scope, metric)
    ]


def _comparison(scope: Scope, metric: str) -> _Comparison | None:
    """The rows that have the metric, on the datasets that all of them finished, over their shared seeds."""
    candidates = scope.principal_rows if len(scope.principal_rows) > 1 else scope.comparable_rows
    values = {(r, d): scope.cell(r, d).values(scope.rule, metric) for r in candidates for d in scope.datasets}
    rows = [row for row in candidates if any(values[row, dataset] for dataset in scope.datasets)]
    if len(rows) < 2:
        return None
    columns, fewer = {}, []
    for dataset in scope.datasets:
        seeds = set.intersection(*(set(values[row, dataset]) for row in rows))
        cells = [scope.cell(row, dataset) for row in rows]
        if seeds and not any(cell.failed_seeds or cell.older_data for cell in cells):
            columns[dataset] = [fmean(values[row, dataset][seed] for seed in seeds) for row in rows]
            fewer += [dataset] * any(len(values[row, dataset]) > len(seeds) for row in rows)
    if not columns:
        return None
    return _Comparison(
        rows, list(columns), np.array(list(columns.values())).T.round(metric_named(metric).digits), fewer
    )


def _of(scope: Scope, metric: str) -> list[Output]:
    comparison = _comparison(scope, metric)
    if comparison is None:
        return []
    sheet, described = Sheet(scope), metric_named(metric)
    rows, datasets = comparison.rows, comparison.datasets
    scores = described.better * comparison.means
    ranks = statistics.mean_ranks(scores)
    chosen = [scope.row_for(name) for name in (scope.baseline, scope.ours, scope.lineup.subject)]
    base = next((rows.index(row) for row in chosen if row in rows), int(ranks.argmin()))
    leads = (scores[base] - scores).round(described.digits)
    others = [i for i in range(len(rows)) if i != base]
    p_values = [statistics.wilcoxon(leads[i]) for i in others]
    tests = dict(zip(others, zip(p_values, statistics.holm(p_values), strict=True), strict=True))

    lines = []
    for i in np.argsort(ranks, kind="stable").tolist():
        marks = [mark for dataset in datasets for mark in marks_of(rows[i], sheet.cell(rows[i], dataset))]
        against = [Entry(BLANK)] * 4
        if i != base:
            record = "/".join(str((np.sign(leads[i]) == sign).sum()) for sign in (1, 0, -1))
            verdict = "yes" if tests[i][1] < statistics.ALPHA else "no"
            against = [Entry(record), *(Entry(value=float(p), digits=4) for p in tests[i]), Entry(verdict)]
        mean = Entry(value=float(comparison.means[i].mean()), digits=described.digits)
        lines.append(
            [Entry(scope.title(rows[i])).marked(*marks), Entry(value=float(ranks[i])), mean, *against]
        )

    name, baseline = metric.replace("_", "-"), scope.title(rows[base])
    over = f"the {counted(len(datasets), 'dataset')} that all {len(rows)} methods finished"
    table = sheet.table(
        f"ranks-{name}",
        f"Ranks and tests: {described.title}",
        f"Over {over}: {listed(map(scope.dataset_title, datasets))}. Wins, ties and losses are those of "
        f"{baseline} against each row, on the printed digits. The test is Wilcoxon's two-sided signed-rank "
        f"test against {baseline}, with Holm's correction, at the {statistics.ALPHA} level.",
        ["Method", "Mean rank", "Mean", "Win/tie/loss", "Wilcoxon p", "Holm p", "Significant"],
        with_places_by_column(lines, [0, -1, described.better, 0, 0, 0, 0]),
        notes=[_friedman_text(scores), *_limits(scope, comparison)],
    )
    if statistics.friedman(scores) is None:
        return [table]
    difference = statistics.critical_difference(len(rows), len(datasets))
    about = (
        f"Mean ranks over {over}; 1 is best. A bar joins methods that Nemenyi's test at the "
        f"{statistics.ALPHA} level does not tell apart. {_friedman_text(scores)}"
    )
    chart = critical_difference_chart(
        f"critical-difference-{name}",
        f"Critical-difference diagram: {described.title}",
        sheet.caption(about),
        [
            (scope.title(row), method_style(scope.lineup, row.method), float(rank))
            for row, rank in zip(rows, ranks, strict=True)
        ],
        difference,
    )
    return [table, chart]


def _friedman_text(scores: np.ndarray) -> str:
    result = statistics.friedman(scores)
    if result is None:
        return "The Friedman test needs three methods and two datasets."
    return (
        f"Friedman test: χ² = {result[0]:.2f} with {len(scores) - 1} degrees of freedom, p = {result[1]:.2g}."
    )


def _limits(scope: Scope, comparison: _Comparison) -> Sequence[str]:
    notes = []
    if left_out := [scope.dataset_title(d) for d in scope.datasets if d not in comparison.datasets]:
        notes.append(f"Left out, as some method did not finish there: {listed(left_out)}.")
    if comparison.fewer_seeds:
        titles = listed(map(scope.dataset_title, comparison.fewer_seeds))
        notes.append(f"On {titles}, only the seeds that every method has are used.")
    datasets, tests = len(comparison.datasets), len(comparison.rows) - 1
    if tests * 2.0 ** (1 - datasets) >= statistics.ALPHA:
        notes.append(
            f"With {counted(datasets, 'dataset')} and {counted(tests, 'comparison')}, not even a win on "
            "every dataset is significant."
        )
    return notes
