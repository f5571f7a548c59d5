"""Variants of one method side by side: ablations, and the points of any sweep."""

from collections.abc import Sequence

from benchmark._analysis.catalog import metric_named
from benchmark._analysis.rows import Row
from benchmark._report.document import Table
from benchmark._report.scope import Scope
from benchmark._report.tables.grids import metric_table


def variants_table(
    scope: Scope,
    name: str,
    title: str,
    base: Row,
    rows: Sequence[Row],
    stub: Sequence[str],
    labels: Sequence[Sequence[str]],
    datasets: Sequence[str],
    *,
    metric: str = "accuracy",
    breaks: Sequence[int] = (),
    notes: Sequence[str] = (),
    fill_in: Sequence[str] = (),
) -> list[Table]:
    """`labels` gives each row's text under `stub`. What all the rows share goes into the caption."""
    return metric_table(
        scope,
        name,
        metric,
        rows,
        datasets,
        title=title,
        about=f"{metric_named(metric).title} of {scope.title(base)}.",
        stub=stub,
        labels=labels,
        label=None,
        breaks=breaks,
        notes=notes,
        fill_in=fill_in,
    )
