"""How much of the method's lead is routing, and how much is capacity and tuning."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from benchmark._analysis.differences import difference, less
from benchmark._analysis.numbers import listed, mean
from benchmark._analysis.rows import Row
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._paper.plain import from_spec
from benchmark._report import filling
from benchmark._report.document import BLANK, Entry, Output, Table
from benchmark._report.ledger import Ledger
from benchmark._report.spec.topic import Cast


def tables(scope: PaperScope) -> list[Output]:
    defaults = [row for method in paper.LINEAR_METHODS if (row := scope.plain(method))]
    tuned = [row for method in paper.LINEAR_METHODS if (row := scope.plain(method, tuned=True))]
    pair = scope.family(paper.METHOD, [paper.UNIFORM.settings, {}])
    full = pair[-1] if pair else scope.plain(paper.METHOD)
    if not (full and (tuned or (pair and defaults))):
        return []
    full_tuned = [row] if (row := scope.plain(paper.METHOD, tuned=True)) else []
    rows = [*scope.ordered([*defaults, *tuned]), *pair[:-1], full, *full_tuned]
    untuned = [m for m in paper.LINEAR_METHODS if m not in {row.method for row in tuned}]
    breaks = [i for i in range(1, len(rows)) if rows[i].method != rows[i - 1].method]
    grid = from_spec(scope, "lead", Cast(rows, breaks=breaks))
    if untuned:
        command = filling.command(scope.options, "tune", methods=untuned, datasets=["all"])
        grid = [replace(table, hints=[f"To add tuned rows: {command}", *table.hints]) for table in grid]
    return [*grid, *_parts(scope, defaults, tuned, pair[:-1], full, full_tuned)]


def _parts(
    scope: PaperScope,
    defaults: Sequence[Row],
    tuned: Sequence[Row],
    uniform: Sequence[Row],
    full: Row,
    full_tuned: Sequence[Row],
) -> list[Table]:
    """The steps from the best default baseline to the full method. They add up to the whole lead."""
    ledger, rows = Ledger(scope), [*defaults, *tuned, *uniform, full]
    standings = ledger.standings([*rows, *full_tuned], scope.datasets)
    datasets = [d for d in scope.datasets if all(standings.score(row, d).competes for row in rows)]
    if not datasets:
        return []

    def overall(row: Row) -> float:
        return mean([standings.score(row, dataset).mean or 0 for dataset in datasets])

    stages = [
        ("", defaults),
        ("Tuning the baselines, with a hidden layer on offer", tuned),
        ("Wide experts and their training (capacity)", uniform),
        ("Routing" if uniform else "Capacity and routing", [full]),
    ]
    ladder = [(words, max(candidates, key=overall)) for words, candidates in stages if candidates]
    steps = [(words, lower, upper) for (_, lower), (words, upper) in pairwise(ladder)]
    totals = [("The whole lead", ladder[0][1], full)]
    if defaults and tuned and uniform:  # Otherwise another line already has this pair.
        totals.append(("The lead when only the baselines are tuned", max(tuned, key=overall), full))
    for ours in full_tuned:
        equals = [row for row in tuned if row.protocol.trials == ours.protocol.trials]
        if equals and all(standings.score(ours, dataset).competes for dataset in datasets):
            totals.append(("The lead when both are tuned", max(equals, key=overall), ours))
    lines = []
    for words, lower, upper in [*steps, *totals]:
        found = difference(less(standings.score(upper, d), standings.score(lower, d)) for d in datasets)
        assert found
        ends = [
            Entry(scope.title(row)).marked(
                *(m for d in datasets for m in ledger.marks(standings.score(row, d)))
            )
            for row in (lower, upper)
        ]
        estimate = found.estimate
        measured = [Entry(value=estimate.mean, signed=True, p=estimate.p), Entry(BLANK), Entry(BLANK)]
        if estimate.p is not None:
            measured[1:] = Entry(value=estimate.margin()), Entry("yes" if estimate.sign() else "no")
        lines.append([Entry(words), *ends, *measured])
    table = ledger.table(
        "lead-parts",
        "Where the lead comes from",
        f"Mean accuracy gained, in points, over {listed(map(scope.dataset_title, datasets))}. Each stage is "
        "represented by its row with the best mean.",
        ["Step", "From", "To", "Gain", "Margin", "Beyond noise"],
        lines,
        stub=3,
        prose=(0, 1, 2),
        breaks=[len(steps)],
        notes=[f"A gain's margin is half the width of {paper.INTERVAL}"],
    )
    return [table]
