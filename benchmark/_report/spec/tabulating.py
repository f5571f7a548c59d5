"""From a [[table]] of a spec to the table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.marks import BLANK, NOT_RUN
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import Row
from benchmark._analysis.standings import Score
from benchmark._errors import BenchError, unknown
from benchmark._protocol.naming import dataset_label
from benchmark._report.document import Entry, Line, Table, Typesetting, with_places
from benchmark._report.ledger import average, legend
from benchmark._report.render.latex import escaped
from benchmark._report.spec import bibliography, layouts
from benchmark._report.spec.schema import TableSpec
from benchmark._report.spec.significance import Versus
from benchmark._report.spec.topic import AXES, MEAN, METHOD, NothingStored, Topic
from benchmark._report.wording import described, explained, sentences

_NOTHING_TO_SHOW = (BLANK, NOT_RUN, "not shipped", "not evaluated")


class _Point(NamedTuple):
    """What one column measures. The fields are named as the spec's keys, and nest in this order."""

    datasets: str  # Empty for their mean.
    scenarios: str
    conditions: str
    metric: str


_Scores = dict[Row, list[Score]]  # In one column: each row's on its one dataset, or on those of its mean.


def tabulate(topic: Topic, spec: TableSpec) -> Table:
    rows, breaks, groups = _grouped(topic, spec)
    scores = _scores(topic, spec, rows)
    points, versus = list(scores), _versus(topic, spec)
    has_parts = any(point.datasets for point in points)
    columns = [_column(topic, spec, found, has_parts) for found in scores.values()]
    contents = _contents(topic, spec, points[0], axes := _axes(spec, points))
    layout: dict[str, Any] = {"hints": topic.hints()}
    test = ""
    if versus:
        columns = list(map(versus.tested, columns, scores.values()))
        others = [[e for row, e in zip(rows, column, strict=True) if row != versus.row] for column in columns]
        layout["symbols"], test = versus.symbols, versus.description(topic.ledger, others)

    raw = topic.by_name(spec.titles_latex)
    parts = layouts.Parts(
        stub=_stub(topic, spec, rows, raw),
        axes=[topic.title(AXES[axis], AXES[axis].title()) for axis in axes],
        headings=[_headings(topic, point, axes, raw) for point in points],
        columns=columns,
        breaks=breaks,
        groups=groups,
    )
    arrange = layouts.rows_across if spec.transpose else layouts.stacked if spec.stack else layouts.rows_down
    cells = [
        e for p, column in zip(points, columns, strict=True) if p.datasets or not has_parts for e in column
    ]
    table = topic.ledger.table(
        spec.name,
        spec.caption or contents,
        _about(topic, spec, contents),
        notes=[*spec.notes, *legend(cells, has_parts and not all(point.datasets for point in points))],
        typesetting=Typesetting(spec.label, spec.caption_latex, spec.wide, topic.scope.for_paper),
        **arrange(parts) | layout,
    )
    return replace(table, caption=sentences(table.caption, test))


def _grouped(topic: Topic, spec: TableSpec) -> tuple[list[Row], Sequence[int], dict[int, str]]:
    """The rows, those that start a group, and the groups' titles. Rows in no group come last."""
    if topic.cast.breaks is not None:
        return topic.rows, topic.cast.breaks, {}
    if spec.only_stored and not spec.groups:
        return topic.rows, topic.scope.group_breaks(topic.rows), {}
    rows: list[Row] = []
    starts = {}
    for group in spec.groups:
        members = topic.rows_named(group.rows)
        if strangers := [row.name for row in members if row in rows or row not in topic.rows]:
            raise BenchError(
                f"{strangers[0]} must be in one group only, and also in rows if that key is given"
            )
        starts[len(rows)] = group.title
        rows += members
    if rest := [row for row in topic.rows if row not in rows]:
        starts[len(rows)] = ""
    return (
        rows + rest,
        [start for start in starts if start],
        {i: title for i, title in starts.items() if title},
    )


def _scores(topic: Topic, spec: TableSpec, rows: Sequence[Row]) -> dict[_Point, _Scores]:
    """Those of each column, in the table's order."""
    found = {
        _Point(dataset, scenario, condition, metric): {
            row: [topic.standings.score(row, dataset_label(dataset, scenario), metric, condition)]
            for row in rows
        }
        for dataset, scenario in topic.places
        for condition in topic.conditions
        for metric in topic.metrics
    }
    filled = [point for point, column in found.items() if any(s.mean is not None for (s,) in column.values())]
    if spec.only_stored:
        scores = [score for column in found.values() for (score,) in column.values()]
        # That a run failed is told in the tables of accuracy, and makes no table of another metric.
        told = [score for score in scores if score.cell.seeds or score.metric == "accuracy"]
        if not filled and all(score.gap.word in _NOTHING_TO_SHOW for score in told):
            raise NothingStored
        if len(topic.metrics) > 1 and filled and not spec.stack:
            found = {point: found[point] for point in filled}
    for point, column in found.items():
        for (score,) in column.values():
            topic.note_gap(score, point.datasets, point.scenarios)

    averaged = filled if spec.only_stored and spec.mean != "only" else list(found)
    for point in dict.fromkeys(point._replace(datasets="") for point in averaged) if spec.mean else ():
        if len(members := [part for part in averaged if part[1:] == point[1:]]) > 1:
            found[point] = {row: [found[part][row][0] for part in members] for row in rows}
            if spec.mean == "only":
                found = {kept: column for kept, column in found.items() if kept not in members}
    order = {
        "datasets": [*(dataset for dataset, _ in topic.places), ""],
        "scenarios": [scenario for _, scenario in topic.places],
        "conditions": topic.conditions,
        "metric": topic.metrics,
    }
    points = sorted(found, key=lambda p: [order[axis].index(getattr(p, axis)) for axis in _nesting(spec)])
    return {point: found[point] for point in points}


def _column(topic: Topic, spec: TableSpec, scores: _Scores, has_parts: bool) -> Line:
    entries = []
    for line in scores.values():
        parts = list(map(topic.ledger.entry, line))
        entry = parts[0] if len(parts) == 1 else average(parts) if has_parts else _standing_for(parts)
        digits = entry.digits if spec.digits is None else spec.digits
        entries.append(replace(entry, digits=digits, spread=entry.spread if spec.spread else None))
    better = metric_named(line[0].metric).better
    return with_places(entries, better, 2 if spec.second_best else 1) if spec.best else entries


def _standing_for(parts: Sequence[Entry]) -> Entry:
    """A mean whose parts are not shown has their marks, and their reason for having no value."""
    if empty := [part for part in parts if part.value is None]:
        return empty[0]
    return replace(average(parts), is_measured=True).marked(*(mark for part in parts for mark in part.marks))


def _nesting(spec: TableSpec) -> list[str]:
    return list(dict.fromkeys([*(["datasets"] if spec.stack else []), *spec.columns, *_Point._fields]))


def _axes(spec: TableSpec, points: Sequence[_Point]) -> list[str]:
    """What the headings name. The caption names the rest, which is the same in every column."""
    varying = {axis for axis in _Point._fields if len({getattr(point, axis) for point in points}) > 1}
    if spec.only_stored:  # Its headings stay the same however little is stored.
        varying |= {"datasets", *spec.columns}
    if spec.stack:
        varying |= {"datasets"} if varying - {"datasets"} else {"datasets", "metric"}
    return [axis for axis in _nesting(spec) if axis in varying] or ["datasets"]


def _title(topic: Topic, axis: str, name: str) -> str:
    if axis == "datasets":
        return topic.scope.dataset_title(name) if name else topic.title(MEAN, "Mean")
    return topic.title(name, metric_named(name).title) if axis == "metric" else topic.title(name or CLEAN)


def _headings(topic: Topic, point: _Point, axes: Sequence[str], raw: dict[str, str]) -> Line:
    names = point._replace(datasets=point.datasets or MEAN, scenarios=point.scenarios or CLEAN)
    headings = [
        Entry(_title(topic, axis, getattr(point, axis)), latex=raw.get(getattr(names, axis), ""))
        for axis in axes
    ]
    label = dataset_label(point.datasets, point.scenarios)
    if point.datasets and point.scenarios and "datasets" in axes and label in topic.titles:
        headings[axes.index("datasets")] = Entry(topic.titles[label], latex=raw.get(label, ""))
    return headings


def _contents(topic: Topic, spec: TableSpec, first: _Point, axes: Sequence[str]) -> str:
    """What the table holds, with all that its headings leave unsaid."""
    words = [listed(_title(topic, "metric", metric) for metric in topic.metrics)]
    if "datasets" not in axes or spec.mean == "only":
        titles = listed(dict.fromkeys(topic.scope.dataset_title(dataset) for dataset, _ in topic.places))
        words.append(f"on {titles}" if first.datasets else f"averaged over {titles}")
    if "scenarios" not in axes and first.scenarios:
        words.append(f"in the scenario {topic.title(first.scenarios)}")
    if "conditions" not in axes and first.conditions != CLEAN:
        words.append(f"under the condition {topic.title(first.conditions)}")
    return " ".join(words)


def _about(topic: Topic, spec: TableSpec, contents: str) -> str:
    """The caption between the title and the seeds."""
    found = [spec.about or ""]
    if spec.about is None and (spec.caption or spec.caption_latex):
        found = [f"{contents}."]
    if spec.explain:
        found += [explained("scenario", name) for name in dict.fromkeys(s for _, s in topic.places)]
        found += [explained("condition", name) for name in topic.conditions]
    for metric in topic.metrics:
        if note := described(metric, topic.ledger.aside, topic.scope.options.bins):
            if len(topic.metrics) == 1:
                found.append(note)
            elif not spec.about:
                found.append(f"{_title(topic, 'metric', metric)}: {note}")
    return sentences(*found)


def _stub(topic: Topic, spec: TableSpec, rows: Sequence[Row], raw: dict[str, str]) -> dict[str, Line]:
    """The columns that label the rows, by title."""
    if topic.cast.stub:
        return {title: list(map(Entry, texts)) for title, texts in topic.cast.stub.items()}
    labels = []
    for row in rows:
        title, printed = topic.scope.title(row, in_full=True), topic.scope.title(row)  # A CSV has no caption.
        keys = bibliography.method_keys(topic.results, row.method) if spec.cite else []
        latex = raw.get(row.name) or (escaped(printed) if keys or printed != title else "")
        labels.append(Entry(title, latex=latex + bibliography.cite(keys), is_ours=row == topic.ours))
    return {topic.title(METHOD, "Method"): labels}


def _versus(topic: Topic, spec: TableSpec) -> Versus | None:
    if not spec.versus:
        return None
    row = topic.rows_named([spec.versus])[0]
    if row not in topic.rows:
        raise unknown("row in versus", spec.versus, [each.name for each in topic.rows])
    return Versus(row, topic.scope.title(row), spec)
