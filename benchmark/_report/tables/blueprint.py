"""The one builder of tables that have a line for each row and a column for each measurement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.rows import Row
from benchmark._report.document import BLANK, Entry, Line, Table, with_places
from benchmark._report.ledger import Ledger, average
from benchmark._report.tables.significance import Versus


@dataclass(frozen=True)
class Measurement:
    headings: Sequence[Entry]  # The outermost first. All of a table's measurements have equally many.
    datasets: Sequence[str]  # Labels, such as name[scenario]. Several give their mean.
    metric: str
    condition: str = CLEAN


@dataclass(frozen=True)
class Blueprint:
    name: str
    title: str
    about: str
    rows: Sequence[Row]
    labels: Sequence[Line]  # For each row, its entries under `stub`.
    measurements: Sequence[Measurement]
    stub: Sequence[str] = ("Method",)  # If transposed, these name the levels of the headings.
    marked_label: int | None = 0  # Which of a row's labels takes the marks that all of its entries share.
    breaks: Sequence[int] = ()  # The rows that start a group.
    groups: Mapping[int, str] = field(default_factory=dict)  # The titles of some of those groups.
    places: int = 2  # 1 marks the best, and 2 the second best too.
    versus: Versus | None = None
    digits: int | None = None
    spread: bool = True
    transposed: bool = False
    notes: Sequence[str] = ()
    hints: Sequence[str] = ()


def build(ledger: Ledger, plan: Blueprint) -> Table:
    columns = [_column(ledger, plan, measurement) for measurement in plan.measurements]
    table = (_rows_across if plan.transposed else _rows_down)(ledger, plan, columns)
    return _with_verdicts(ledger, plan, plan.versus, table) if plan.versus else table


def legend(cells: Sequence[Entry], has_mean: bool) -> list[str]:
    notes = {
        "A dash means that the method has no such value.": any(entry.text == BLANK for entry in cells),
        "The mean is over the datasets with results, for rows that have all of them.": (
            has_mean and any(entry.value is None for entry in cells)
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _column(ledger: Ledger, plan: Blueprint, measurement: Measurement) -> Line:
    metric, condition = measurement.metric, measurement.condition
    has_parts = any(len(other.datasets) == 1 for other in plan.measurements)
    entries = []
    for row in plan.rows:
        parts = [ledger.measure(row, dataset, metric, condition) for dataset in measurement.datasets]
        entry = parts[0] if len(parts) == 1 else average(parts) if has_parts else _standing_for(parts)
        digits = entry.digits if plan.digits is None else plan.digits
        entries.append(replace(entry, digits=digits, spread=entry.spread if plan.spread else None))
    return with_places(entries, metric_named(metric).better, plan.places)


def _standing_for(parts: Sequence[Entry]) -> Entry:
    """A mean whose parts are not shown has their marks, and their reason for having no value."""
    if empty := [part for part in parts if part.value is None]:
        return empty[0]
    fewest = min((part.seeds or frozenset() for part in parts), key=len)
    return replace(average(parts), seeds=fewest).marked(*(mark for part in parts for mark in part.marks))


def _notes(plan: Blueprint, columns: Sequence[Line]) -> list[str]:
    single = [
        c for c, measurement in zip(columns, plan.measurements, strict=True) if len(measurement.datasets) == 1
    ]
    cells = [entry for column in single or columns for entry in column]
    return [*plan.notes, *legend(cells, has_mean=0 < len(single) < len(columns))]


def _rows_down(ledger: Ledger, plan: Blueprint, columns: Sequence[Line]) -> Table:
    *above, header = zip(*(measurement.headings for measurement in plan.measurements), strict=True)
    table = ledger.table(
        plan.name,
        plan.title,
        plan.about,
        [*plan.stub, *header],
        [[*labels, *line] for labels, line in zip(plan.labels, zip(*columns, strict=True), strict=True)],
        stub=len(plan.stub),
        label=plan.marked_label,
        breaks=plan.breaks,
        notes=_notes(plan, columns),
        hints=plan.hints,
    )
    return replace(
        table, groups=plan.groups, headings=[[*[Entry()] * len(plan.stub), *line] for line in above]
    )


def _rows_across(ledger: Ledger, plan: Blueprint, columns: Sequence[Line]) -> Table:
    lines: list[Line] = []
    breaks, previous = [], list[Entry]()
    for measurement, column in zip(plan.measurements, columns, strict=True):
        headings = list(measurement.headings)
        repeated = max(n for n in range(len(headings)) if headings[:n] == previous[:n])
        breaks += [len(lines)] * (bool(lines) and len(headings) > 1 and not repeated)
        lines.append([*[Entry()] * repeated, *headings[repeated:], *column])
        previous = headings
    table = ledger.table(
        plan.name,
        plan.title,
        plan.about,
        [*plan.stub, *(labels[0] for labels in plan.labels)],
        lines,
        stub=len(plan.stub),
        breaks=breaks,
        notes=_notes(plan, columns),
        hints=plan.hints,
        methods_across=True,
    )
    starts = [max(start for start in (0, *plan.breaks) if start <= i) for i in range(len(plan.rows))]
    titles = [*[Entry()] * len(plan.stub), *(Entry(plan.groups.get(start, "")) for start in starts)]
    return replace(table, headings=[titles] * bool(plan.groups))


def _with_verdicts(ledger: Ledger, plan: Blueprint, versus: Versus, table: Table) -> Table:
    """These marks come last, so that they stay on their entries when a whole line has one."""
    lines, comparisons, untested = [list(line) for line in table.lines], 1, False
    for m, measurement in enumerate(plan.measurements):
        verdicts = versus.verdicts(
            ledger, plan.rows, measurement.datasets, measurement.metric, measurement.condition
        )
        comparisons = max(comparisons, len(verdicts))
        for r, row in enumerate(plan.rows):
            line, column = (m, table.stub + r) if plan.transposed else (r, table.stub + m)
            if verdicts.get(row):
                lines[line][column] = lines[line][column].marked(versus.mark(verdicts[row]))
            untested |= row not in (*verdicts, versus.row) and lines[line][column].value is not None
    caption = f"{table.caption} {versus.description(table.seeds, comparisons, untested)}"
    return replace(table, lines=lines, symbols=versus.symbols, caption=caption)
