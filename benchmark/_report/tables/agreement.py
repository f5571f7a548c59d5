"""Whether the order of the methods on some datasets holds on others."""

import numpy as np

from benchmark._analysis import standings, statistics
from benchmark._analysis.numbers import listed, printed
from benchmark._report.comparison import Comparison, compare
from benchmark._report.document import Entry, Line, Table
from benchmark._report.ledger import Ledger
from benchmark._report.scope import Scope


def tables(old: Scope, new: Scope) -> list[Table]:
    """The scopes differ in their datasets alone."""
    ledger, lines, notes = Ledger(old), [], []
    rows = [row for row in new.rows_under("", "released") if not row.tags]
    for metric in ("accuracy", "u_ece"):
        if not (before := compare(ledger, rows, old.present(rows, old.datasets), metric)):
            continue
        singles = [[dataset] for dataset in new.datasets]
        found = [compare(ledger, before.rows, some, metric) for some in (*singles, new.datasets)]
        distinct = {tuple(after.datasets): after for after in found if after}
        own = [line for after in distinct.values() if (line := _line(old, before, after))]
        lines += own
        notes += _yardstick(old, before) if own else []
    if not lines:
        return []
    about = (
        "Spearman's ρ between the methods' mean ranks on the other datasets and on these, at their default "
        "settings. Its 95% interval is Bonett and Wright's. That takes the methods for an independent "
        "sample, which related ones are not, and it does not cover another choice of datasets."
    )
    header = ["Metric", "Datasets", "Methods", "ρ", "From", "To"]
    return [ledger.table("order", "Does the order hold?", about, header, lines, stub=2, notes=notes)]


def _line(scope: Scope, before: Comparison, after: Comparison) -> Line:
    shared = before.independent[[before.rows.index(row) for row in after.rows]]
    found = statistics.spearman(standings.mean_ranks(shared), after.ranks)
    if found is None:
        return []
    return [
        Entry(before.metric.title),
        Entry(listed(map(scope.dataset_title, after.datasets))),
        Entry(value=len(after.rows), digits=0),
        *(Entry(value=value) for value in found),
    ]


def _yardstick(scope: Scope, before: Comparison) -> list[str]:
    """How well each of the old datasets agrees with the rest."""
    merits = before.independent
    pairs = [(np.delete(merits, i, 1), merits[:, [i]]) for i in range(merits.shape[1]) if merits.shape[1] > 1]
    found = [each[0] for pair in pairs if (each := statistics.spearman(*map(standings.mean_ranks, pair)))]
    sentence = (
        f"{before.metric.title}: the other datasets are {listed(map(scope.dataset_title, before.datasets))}."
    )
    if found:
        least, median, most = map(printed, np.quantile(found, [0, 0.5, 1]).tolist())
        sentence += f" Between one of those and the rest, ρ is {least} to {most}, with a median of {median}."
    return [sentence]
