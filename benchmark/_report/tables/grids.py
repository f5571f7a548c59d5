"""The usual table: one metric, with rows down and datasets across."""

import shlex
from collections.abc import Sequence

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.marks import NOT_RUN, why_empty
from benchmark._analysis.rows import Row
from benchmark._report import filling
from benchmark._report.document import BLANK, Entry, Table
from benchmark._report.ledger import Ledger
from benchmark._report.scope import Scope
from benchmark._report.tables.blueprint import Blueprint, Measurement, build

_NOTHING_TO_SHOW = (BLANK, NOT_RUN, "not shipped", "not evaluated")


def metric_table(
    scope: Scope,
    name: str,
    metric: str,
    rows: Sequence[Row],
    datasets: Sequence[str] | None = None,
    *,
    condition: str = CLEAN,
    title: str = "",
    about: str = "",
    stub: Sequence[str] = ("Method",),
    labels: Sequence[Sequence[str]] | None = None,
    breaks: Sequence[int] | None = None,
    label: int | None = 0,
    mean: bool = True,
    notes: Sequence[str] = (),
    hints: Sequence[str] = (),
    fill_in: Sequence[str] = (),
) -> list[Table]:
    """The table, or nothing if no row has the metric or a failure to show.

    The mean is over the datasets that any row has.
    """
    datasets = scope.columns(rows, datasets)
    cells = {dataset: [scope.cell(row, dataset) for row in rows] for dataset in datasets}
    used = [d for d in datasets if any(cell.values(scope.rule, metric, condition) for cell in cells[d])]
    reasons = (why_empty(cell, scope.rule, metric, condition) for d in datasets for cell in cells[d])
    if not used and all(reason.word in _NOTHING_TO_SHOW for reason in reasons):
        return []
    columns = [(scope.dataset_title(scope.place(dataset)[0]), [dataset]) for dataset in datasets]
    columns += [("Mean", used)] * (mean and len(used) > 1)
    plan = Blueprint(
        name,
        title or metric_named(metric).title,
        " ".join(filter(None, [about, describe(scope, metric)])),
        rows,
        [list(map(Entry, texts)) for texts in labels or [[scope.title(row)] for row in rows]],
        [Measurement([Entry(heading)], members, metric, condition) for heading, members in columns],
        stub=stub,
        marked_label=label,
        breaks=group_breaks(scope, rows) if breaks is None else breaks,
        notes=notes,
        hints=[*hints, *gap_hints(scope, rows, datasets, fill_in, condition)],
    )
    return [build(Ledger(scope), plan)]


def describe(scope: Scope, metric: str) -> str:
    described = metric_named(metric)
    direction = "Lower is better." if described.better < 0 else ""
    return f"{described.caption(scope.options.bins)} {direction}".strip()


def group_breaks(scope: Scope, rows: Sequence[Row]) -> list[int]:
    return [i for i in range(1, len(rows)) if scope.group(rows[i].method) != scope.group(rows[i - 1].method)]


def gap_hints(
    scope: Scope,
    rows: Sequence[Row],
    datasets: Sequence[str],
    fill_in: Sequence[str] = (),
    condition: str = CLEAN,
) -> list[str]:
    """How to fill in the cells that the shipped results lack. `fill_in` is a command of the client's."""
    gaps = [(row, dataset) for row in rows for dataset in datasets if not scope.cell(row, dataset).runs]
    if not (scope.shows_gaps and gaps):
        return []
    if fill_in:
        missing = ",".join(dict.fromkeys(dataset for _, dataset in gaps))
        return [filling.TO_FILL_IN + shlex.join([*fill_in, "--datasets", missing])]
    shipped = {run.record.method.name for run in scope.results.runs if run.shipped}
    return filling.hints(
        scope,
        [
            filling.Gap(row, *scope.place(dataset), condition)
            for row, dataset in gaps
            if row.method in shipped
        ],
    )
