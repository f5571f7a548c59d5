"""A spec's figures of how training went: a metric over two settings, and learning curves."""

from functools import partial
from itertools import product
from typing import Any

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import Row, value_text
from benchmark._errors import BenchError
from benchmark._report.document import Chart, Entry
from benchmark._report.figures import curves, style
from benchmark._report.figures.heatmap import draw_surfaces
from benchmark._report.spec import lookup
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import Site, heading, is_wide, runs_at, sites_of
from benchmark._report.spec.topic import NothingStored, Topic
from benchmark._report.wording import described, held_fixed, sentences


def over_two_settings(topic: Topic, spec: FigureSpec) -> Chart:
    scope, ledger, typed = topic.scope, topic.ledger, spec.against.split(",")
    if len(typed) != 2 or len({name.strip().lower() for name in typed} - {""}) != 2:
        raise BenchError('say which two settings vary, as in against = ["lr", "hidden"]')
    if len(topic.metrics) > 1:
        raise BenchError("a heatmap takes one metric")
    examples = dict(lookup.setting_named(name, topic.results, topic.rows) for name in typed)
    bases = [
        Row.of(row.method, {name: x for name, x in row.settings if name not in examples}, row.protocol)
        for row in topic.rows
        if examples.keys() <= lookup.settings_of(topic.results, row.method).keys()
    ]
    stored = {row: _stored_values(topic, row, examples) for row in bases}
    rows = [row for row in stored if all(len(values) > 1 for values in stored[row])] or list(stored)
    if not rows:
        raise BenchError(f"none of its rows has both {listed(examples)}")
    if spec.levels:
        if len(spec.levels) != 2 or not all(isinstance(each, list) and each for each in spec.levels):
            raise BenchError("give a list of values for each setting, as in levels = [[0.1, 1], [16, 64]]")
        pairs = zip(spec.levels, examples.values(), strict=True)
        axes = [[lookup.setting_value(level, example) for level in levels] for levels, example in pairs]
    else:
        found = [{value for row in rows for value in stored[row][axis]} for axis in (0, 1)]
        axes = [sorted(values, key=lambda value: (isinstance(value, str), value)) for values in found]
    if not all(axes):
        raise NothingStored("its rows have no runs: list values, as in levels = [[0.1, 1], [16, 64]]")

    grids = {
        row: [row.with_settings(dict(zip(examples, p, strict=True))) for p in product(*axes)] for row in rows
    }
    metric, sites = metric_named(topic.metrics[0]), sites_of(topic)

    def entries(row: Row, site: Site) -> list[Entry]:
        standings = ledger.standings(grids[row], [site.label], [metric.name], [site.condition])
        scores = [standings.score(point, site.label, metric.name, site.condition) for point in grids[row]]
        for score in scores:
            topic.note_gap(score, site.dataset, site.scenario)
        return list(map(ledger.entry, scores))

    panels = [
        (heading(topic, row, site, len(rows) > 1), entries(row, site)) for row in rows for site in sites
    ]
    if spec.only_stored:
        panels = [panel for panel in panels if any(entry.value is not None for entry in panel[1])]
        if not panels:
            raise NothingStored
    title = topic.title(metric.name, metric.title)
    is_unranked = any(e.value is not None and not e.competes for _, line in panels for e in line)
    about = sentences(
        f"{title} of {listed(map(scope.title, rows))}." if spec.about is None else spec.about,
        f"Darker is {'better' if metric.better else 'higher'}, within each panel.",
        described(metric.name, ledger.aside, scope.options.bins),
        "A value in parentheses is not ranked, and has no colour." if is_unranked else "",
        *(held_fixed(scope, row, grid, topic.labels) for row, grid in grids.items()),
    )
    down, across = (
        (scope.setting_title(name), list(map(value_text, values)))
        for name, values in zip(examples, axes, strict=True)
    )
    draw = partial(draw_surfaces, panels, down, across, metric, is_wide(topic, spec, len(panels) + 1))
    return Chart(
        spec.name, f"{title} against {down[0]} and {across[0]}", ledger.caption(about, "Mean over"), draw
    )


def _stored_values(topic: Topic, row: Row, examples: dict[str, Any]) -> list[set[Any]]:
    """For each setting, the values of the row's sweeps over both, or else those of all its runs."""
    sweeps = [dict(s.axes) for s in topic.scope.sweeps if s.base == row and {*s.names} == {*examples}]
    if sweeps:
        return [{value for axes in sweeps for value in axes[name]} for name in examples]
    records = [run.record for run in topic.results.runs if run.record.method.name == row.method]
    tried = {tuple((record.defaults | record.config).get(name) for name in examples) for record in records}
    held = [
        point
        for point in tried
        if None not in point
        and topic.scope.present([row.with_settings(dict(zip(examples, point, strict=True)))], topic.labels)
    ]
    return [{point[axis] for point in held} for axis in (0, 1)]


def against_epoch(topic: Topic, spec: FigureSpec) -> Chart:
    if topic.conditions != [CLEAN]:
        raise BenchError("epochs are scored on clean rows alone, so curves take no condition")
    cells = []
    for site, row in product(sites_of(topic), topic.rows):
        if found := curves.curves_of(runs_at(topic, row, site)):
            cells.append((heading(topic, row, site), found))
        else:
            topic.ledger.remark("No epochs to draw.", row)
    caption = topic.ledger.caption(sentences(spec.about or "", curves.BANDS), "Mean over")
    if not cells:
        return Chart(spec.name, "Learning curves", caption, partial(style.placeholder, "no curves"))
    draw = partial(curves.draw_curves, cells, is_wide(topic, spec, 2 * len(cells)), spec.log)
    return Chart(spec.name, "Learning curves", caption, draw)
