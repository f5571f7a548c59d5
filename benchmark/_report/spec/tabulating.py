"""From a [[table]] of a spec to the table."""

from dataclasses import replace
from typing import NamedTuple

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.naming import dataset_label
from benchmark._analysis.rows import Row
from benchmark._errors import BenchError, unknown
from benchmark._report.document import Entry, Table, Typesetting
from benchmark._report.ledger import listed
from benchmark._report.render.latex import escaped
from benchmark._report.spec import bibliography
from benchmark._report.spec.schema import TableSpec
from benchmark._report.spec.topic import MEAN, METHOD, Topic
from benchmark._report.tables.blueprint import Blueprint, Measurement, build
from benchmark._report.tables.grids import describe
from benchmark._report.tables.significance import Versus


class _Point(NamedTuple):
    """What one column measures. The fields are named as the spec's keys, and nest in this order."""

    datasets: str  # Empty for their mean.
    scenarios: str
    conditions: str
    metric: str


_AXIS_TITLES = dict(zip(_Point._fields, ("Dataset", "Scenario", "Condition", "Metric"), strict=True))


def tabulate(topic: Topic, spec: TableSpec) -> Table:
    rows, breaks, groups = _grouped(topic, spec)
    raw = topic.by_name(spec.titles_latex)
    points = _points(topic, spec)
    axes = _axes(spec, points)
    for row in rows:
        for dataset, scenario in topic.places:
            for condition in topic.conditions:
                topic.note_gap(row, dataset, scenario, condition)
    contents = _contents(topic, spec, points[0], axes)
    plan = Blueprint(
        spec.name,
        spec.caption or contents,
        " ".join([*[f"{contents}."] * bool(spec.caption or spec.caption_latex), *_metric_notes(topic)]),
        rows,
        [[_row_label(topic, spec, row, raw)] for row in rows],
        [_measurement(topic, point, axes, raw) for point in points],
        stub=[_AXIS_TITLES[axis] for axis in axes] if spec.transpose else [topic.title(METHOD, "Method")],
        breaks=breaks,
        groups=groups,
        places=spec.best * (1 + spec.second_best),
        versus=_versus(topic, spec),
        digits=spec.digits,
        spread=spec.spread,
        transposed=spec.transpose,
        notes=spec.notes,
    )
    table = build(topic.ledger, plan)
    typesetting = Typesetting(spec.label, spec.caption_latex, spec.wide, for_paper=True)
    return replace(table, hints=topic.hints(), typesetting=typesetting)


def _grouped(topic: Topic, spec: TableSpec) -> tuple[list[Row], list[int], dict[int, str]]:
    """The rows, those that start a group, and the groups' titles. Rows in no group come last."""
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
    rest = [row for row in topic.rows if row not in rows]
    starts |= {len(rows): ""} if rest else {}
    return (
        rows + rest,
        [start for start in starts if start],
        {i: title for i, title in starts.items() if title},
    )


def _points(topic: Topic, spec: TableSpec) -> list[_Point]:
    scenarios = [scenario for _, scenario in topic.places]
    means = [("", s) for s in dict.fromkeys(scenarios) if spec.mean and scenarios.count(s) > 1]
    shown = [p for p in topic.places if spec.mean != "only" or ("", p[1]) not in means]
    points = [
        _Point(dataset, scenario, condition, metric)
        for dataset, scenario in (*shown, *means)
        for condition in topic.conditions
        for metric in topic.metrics
    ]
    order = {axis: list(dict.fromkeys(getattr(p, axis) for p in points)) for axis in _nesting(spec)}
    return sorted(points, key=lambda p: [values.index(getattr(p, axis)) for axis, values in order.items()])


def _nesting(spec: TableSpec) -> list[str]:
    return list(dict.fromkeys([*spec.columns, *_Point._fields]))


def _axes(spec: TableSpec, points: list[_Point]) -> list[str]:
    """What the headings name. The caption names the rest, which is the same in every column."""
    varying = [axis for axis in _nesting(spec) if len({getattr(point, axis) for point in points}) > 1]
    return varying or ["datasets"]


def _title(topic: Topic, axis: str, name: str) -> str:
    if axis == "datasets":
        return topic.scope.dataset_title(name) if name else topic.title(MEAN, "Mean")
    return topic.title(name, metric_named(name).title) if axis == "metric" else topic.title(name or CLEAN)


def _members(topic: Topic, point: _Point) -> list[str]:
    return [point.datasets] if point.datasets else [d for d, s in topic.places if s == point.scenarios]


def _measurement(topic: Topic, point: _Point, axes: list[str], raw: dict[str, str]) -> Measurement:
    names = point._replace(datasets=point.datasets or MEAN, scenarios=point.scenarios or CLEAN)
    headings = [
        Entry(_title(topic, axis, getattr(point, axis)), latex=raw.get(getattr(names, axis), ""))
        for axis in axes
    ]
    labels = [dataset_label(dataset, point.scenarios) for dataset in _members(topic, point)]
    if point.datasets and point.scenarios and "datasets" in axes and labels[0] in topic.titles:
        headings[axes.index("datasets")] = Entry(topic.titles[labels[0]], latex=raw.get(labels[0], ""))
    return Measurement(headings, labels, point.metric, point.conditions)


def _contents(topic: Topic, spec: TableSpec, first: _Point, axes: list[str]) -> str:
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


def _metric_notes(topic: Topic) -> list[str]:
    notes = {_title(topic, "metric", metric): describe(topic.scope, metric) for metric in topic.metrics}
    return [f"{title}: {note}" if len(notes) > 1 else note for title, note in notes.items() if note]


def _row_label(topic: Topic, spec: TableSpec, row: Row, raw: dict[str, str]) -> Entry:
    title = topic.scope.title(row)
    keys = bibliography.method_keys(topic.results, row.method) if spec.cite else []
    latex = raw.get(row.name) or (escaped(title) if keys else "")
    return Entry(title, latex=latex + bibliography.cite(keys))


def _versus(topic: Topic, spec: TableSpec) -> Versus | None:
    if not spec.versus:
        return None
    row = topic.rows_named([spec.versus])[0]
    if row not in topic.rows:
        raise unknown("row in versus", spec.versus, [each.name for each in topic.rows])
    return Versus(row, topic.scope.title(row), spec.test, spec.alpha, spec.holm)
