"""The usual table: one metric, with rows down and datasets across."""

import shlex
from collections.abc import Callable, Sequence

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.rows import Row
from benchmark._report import filling
from benchmark._report.document import BLANK, Entry, Line, Table, with_places_by_column
from benchmark._report.scope import Scope
from benchmark._report.sheet import NOT_RUN, Sheet, average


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
    """The table, or nothing if no row has the metric or a failure to show."""
    sheet, described = Sheet(scope), metric_named(metric)
    datasets = scope.columns(rows, datasets)
    lines = measured_lines(
        rows, datasets, lambda row, dataset: sheet.measure(row, dataset, metric, condition), mean
    )
    if all(entry.text in (BLANK, NOT_RUN) for line in lines for entry in line):
        return []
    has_mean = len(lines[0]) > len(datasets)
    lines = with_places_by_column(lines, [described.better] * len(lines[0]))
    gaps = [(row, dataset) for row in rows for dataset in datasets if not scope.cell(row, dataset).runs]
    labels = labels or [[scope.title(row)] for row in rows]
    table = sheet.table(
        name,
        title or described.title,
        " ".join(filter(None, [about, describe(scope, metric)])),
        [*stub, *map(scope.dataset_title, datasets), *["Mean"] * has_mean],
        [[*map(Entry, texts), *line] for texts, line in zip(labels, lines, strict=True)],
        stub=len(stub),
        label=label,
        breaks=group_breaks(scope, rows) if breaks is None else breaks,
        notes=[*notes, *legend(lines, has_mean)],
        hints=[*hints, *gap_hints(scope, gaps, fill_in)],
    )
    return [table]


def measured_lines(
    rows: Sequence[Row], datasets: Sequence[str], measure: Callable[[Row, str], Entry], mean: bool = True
) -> list[Line]:
    """An entry for each row and dataset, then the mean over the datasets that any row has."""
    lines = [[measure(row, dataset) for dataset in datasets] for row in rows]
    used = [i for i in range(len(datasets)) if any(line[i].value is not None for line in lines)]
    if mean and len(used) > 1:
        lines = [[*line, average([line[i] for i in used])] for line in lines]
    return lines


def describe(scope: Scope, metric: str) -> str:
    described = metric_named(metric)
    direction = "Lower is better." if described.better < 0 else ""
    return f"{described.about.format(bins=scope.options.bins)} {direction}".strip()


def group_breaks(scope: Scope, rows: Sequence[Row]) -> list[int]:
    return [i for i in range(1, len(rows)) if scope.group(rows[i].method) != scope.group(rows[i - 1].method)]


def legend(lines: Sequence[Line], has_mean: bool) -> list[str]:
    cells = [entry for line in lines for entry in line[: -1 if has_mean else None]]
    notes = {
        "A dash means that the method has no such value.": any(entry.text == BLANK for entry in cells),
        "The mean is over the datasets with results, for rows that have all of them.": (
            has_mean and any(entry.value is None for entry in cells)
        ),
    }
    return [note for note, applies in notes.items() if applies]


def gap_hints(scope: Scope, gaps: Sequence[tuple[Row, str]], fill_in: Sequence[str] = ()) -> list[str]:
    """How to fill in the cells that the shipped results lack. `fill_in` is a command of the client's."""
    if not (scope.shows_gaps and gaps):
        return []
    if fill_in:
        missing = ",".join(dict.fromkeys(dataset for _, dataset in gaps))
        return [f"To fill in what was not run: {shlex.join([*fill_in, '--datasets', missing])}"]
    shipped = {run.record.method.name for run in scope.results.runs if run.shipped}
    found = filling.fill_in([(row, dataset) for row, dataset in gaps if row.method in shipped])
    return [f"To fill in what was not run: {command}" for command in found]
