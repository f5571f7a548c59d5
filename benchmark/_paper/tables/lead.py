"""How much of the method's lead is routing, and how much is capacity and tuning."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from benchmark._analysis.rows import Row
from benchmark._analysis.statistics import paired_difference
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import BLANK, Entry, Table
from benchmark._report.ledger import Ledger, listed
from benchmark._report.tables.grids import metric_table


def tables(scope: PaperScope) -> list[Table]:
    defaults = [row for method in paper.LINEAR_METHODS if (row := scope.plain(method))]
    tuned = [row for method in paper.LINEAR_METHODS if (row := scope.plain(method, tuned=True))]
    pair = scope.family(paper.METHOD, [paper.UNIFORM.settings, {}])
    full = pair[-1] if pair else scope.plain(paper.METHOD)
    if not (full and (tuned or (pair and defaults))):
        return []
    full_tuned = [row] if (row := scope.plain(paper.METHOD, tuned=True)) else []
    rows = [*scope.ordered([*defaults, *tuned]), *pair[:-1], full, *full_tuned]
    untuned = [m for m in paper.LINEAR_METHODS if m not in {row.method for row in tuned}]
    grid = metric_table(
        scope,
        "lead",
        "accuracy",
        rows,
        title="Is the lead real? Accuracy (%)",
        about="These baselines are single linear layers by default. Tuning may give them a hidden layer.",
        breaks=[i for i in range(1, len(rows)) if rows[i].method != rows[i - 1].method],
        hints=[f"To add tuned rows: bench tune --methods {','.join(untuned)} --datasets all"] * bool(untuned),
    )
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
    ledger = Ledger(scope)

    def is_usable(row: Row, dataset: str) -> bool:
        cell = scope.cell(row, dataset)
        return len(cell.values(scope.rule, "accuracy")) > 1 and cell.comparable()

    rows = [*defaults, *tuned, *uniform, full]
    datasets = [dataset for dataset in scope.datasets if all(is_usable(row, dataset) for row in rows)]
    if not datasets:
        return []

    def mean(row: Row) -> float:
        return fmean(fmean(ledger.values(row, dataset, "accuracy").values()) for dataset in datasets)

    stages = [
        ("", defaults),
        ("Tuning the baselines, with a hidden layer on offer", tuned),
        ("Wide experts and their training (capacity)", uniform),
        ("Routing" if uniform else "Capacity and routing", [full]),
    ]
    ladder = [(words, max(candidates, key=mean)) for words, candidates in stages if candidates]
    steps = [(words, lower, upper) for (_, lower), (words, upper) in pairwise(ladder)]
    totals = [("The whole lead", ladder[0][1], full)]
    if defaults and tuned and uniform:  # Otherwise another line already has this pair.
        totals.append(("The lead when only the baselines are tuned", max(tuned, key=mean), full))
    for ours in full_tuned:
        equals = [row for row in tuned if row.protocol.trials == ours.protocol.trials]
        if equals and all(is_usable(ours, dataset) for dataset in datasets):
            totals.append(("The lead when both are tuned", max(equals, key=mean), ours))
    lines = []
    for words, lower, upper in [*steps, *totals]:
        found = paired_difference(
            (ledger.values(upper, d, "accuracy"), ledger.values(lower, d, "accuracy")) for d in datasets
        )
        ends = [
            Entry(scope.title(row)).marked(*(m for d in datasets for m in ledger.marks(row, d)))
            for row in (lower, upper)
        ]
        measured = [Entry(BLANK)] * 3
        if found:
            verdict = Entry("yes" if found.sign else "no")
            measured = [Entry(value=found.mean, signed=True), Entry(value=found.margin), verdict]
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
        notes=["The margin is half the width of the gain's 95% t-interval, paired by seed."],
    )
    return [table]
