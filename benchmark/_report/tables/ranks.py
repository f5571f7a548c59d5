"""Methods compared over datasets: ranks, wins and significance."""

from itertools import combinations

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
    named = [rows.index(row) for row in chosen if row in rows]
    base, merits = named[0] if named else int(ranks.argmin()), comparison.independent
    # A baseline that is picked for winning stands for every pair that could have been shown.
    pairs = [pair for pair in combinations(range(len(rows)), 2) if base in pair or not named]
    p_values = [statistics.wilcoxon((merits[i] - merits[j]).round(metric.digits)) for i, j in pairs]
    tests = dict(
        zip(map(frozenset, pairs), zip(p_values, statistics.holm(p_values), strict=True), strict=True)
    )

    lines = []
    for i in np.argsort(ranks, kind="stable").tolist():
        marks = [mark for score in comparison.scores[i] for mark in ledger.marks(score)]
        against = [Entry(BLANK)] * 4
        if i != base:
            signs, (p, adjusted) = np.sign(merits[base] - merits[i]), tests[frozenset((base, i))]
            against = [
                Entry("/".join(str((signs == sign).sum()) for sign in (1, 0, -1))),
                Entry(value=p, digits=4),
                Entry(value=float(adjusted), digits=4),
                Entry("yes" if adjusted < statistics.ALPHA else "no"),
            ]
        overall = Entry(value=mean(comparison.means[i].tolist()), digits=metric.digits)
        lines.append(
            [Entry(scope.title(rows[i])).marked(*marks), Entry(value=float(ranks[i])), overall, *against]
        )

    baseline, notes = scope.title(rows[base]), [comparison.friedman_text, *comparison.notes]
    if len(pairs) >= len(rows):
        notes.append(f"{baseline} was picked as the best ranked, so the correction is for all pairs of rows.")
    if statistics.least_wilcoxon(units := merits.shape[1], len(pairs)) >= statistics.ALPHA:
        notes.append(
            f"With {counted(units, 'independent dataset')} and {counted(len(pairs), 'comparison')}, not "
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
