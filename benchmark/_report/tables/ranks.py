"""Methods compared over datasets: ranks, wins and significance."""

import numpy as np

from benchmark._analysis import statistics
from benchmark._analysis.catalog import metric_named
from benchmark._analysis.numbers import counted, listed, mean
from benchmark._report.comparison import Comparison, compare
from benchmark._report.document import BLANK, Entry, Output, Table, with_places_by_column
from benchmark._report.ledger import Ledger
from benchmark._report.scope import Scope
from benchmark._report.spec.building import built
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.topic import Cast


def outputs(scope: Scope) -> list[Output]:
    rows = scope.principal_rows if len(scope.principal_rows) > 1 else scope.rows
    datasets = scope.present(scope.rows, scope.datasets)
    found: list[Output] = []
    for name in dict.fromkeys(["accuracy", "u_ece", scope.metric or "accuracy"]):
        ledger, metric = Ledger(scope), metric_named(name)
        if not (metric.better and (comparison := compare(ledger, rows, datasets, name))):
            continue
        found.append(_table(ledger, comparison))
        if statistics.friedman(comparison.independent):
            title = "Critical-difference diagram: {metric}"
            diagram = FigureSpec(
                name="critical-difference-{metric}",
                kind="ranks",
                caption=title,
                metric=[name],
                each=["metric"],
            )
            found += built(diagram, scope, Cast(rows, datasets))
    return found


def _table(ledger: Ledger, comparison: Comparison) -> Table:
    scope, metric, rows, ranks = ledger.scope, comparison.metric, comparison.rows, comparison.ranks
    chosen = [scope.row_for(name) for name in (scope.baseline, scope.ours, scope.lineup.subject)]
    base = next((rows.index(row) for row in chosen if row in rows), int(ranks.argmin()))
    leads = (comparison.independent[base] - comparison.independent).round(metric.digits)
    others, units = [i for i in range(len(rows)) if i != base], leads.shape[1]
    p_values = [statistics.wilcoxon(leads[i]) for i in others]
    tests = dict(zip(others, zip(p_values, statistics.holm(p_values), strict=True), strict=True))

    lines = []
    for i in np.argsort(ranks, kind="stable").tolist():
        marks = [mark for score in comparison.scores[i] for mark in ledger.marks(score)]
        against = [Entry(BLANK)] * 4
        if i != base:
            record = "/".join(str((np.sign(leads[i]) == sign).sum()) for sign in (1, 0, -1))
            verdict = "yes" if tests[i][1] < statistics.ALPHA else "no"
            against = [Entry(record), *(Entry(value=float(p), digits=4) for p in tests[i]), Entry(verdict)]
        overall = Entry(value=mean(comparison.means[i].tolist()), digits=metric.digits)
        lines.append(
            [Entry(scope.title(rows[i])).marked(*marks), Entry(value=float(ranks[i])), overall, *against]
        )

    baseline, notes = scope.title(rows[base]), [comparison.friedman_text, *comparison.notes]
    if statistics.least_wilcoxon(units, len(others)) >= statistics.ALPHA:
        notes.append(
            f"With {counted(units, 'independent dataset')} and {counted(len(others), 'comparison')}, not "
            "even a win on every dataset is significant."
        )
    return ledger.table(
        f"ranks-{metric.name.replace('_', '-')}",
        f"Ranks and tests: {metric.title}",
        f"Over {comparison.extent}: {listed(map(scope.dataset_title, comparison.datasets))}. Wins, ties and "
        f"losses are those of {baseline} against each row, on the printed digits. The test is Wilcoxon's "
        f"exact two-sided signed-rank test, with Holm's correction, at the {statistics.ALPHA} level.",
        ["Method", "Mean rank", "Mean", "Win/tie/loss", "Wilcoxon p", "Holm p", "Significant"],
        with_places_by_column(lines, [0, -1, metric.better, 0, 0, 0, 0]),
        notes=notes,
    )
