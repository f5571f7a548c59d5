"""From a [[figure]] of a spec to the figure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.naming import dataset_label
from benchmark._errors import BenchError
from benchmark._report.document import Chart, Typesetting
from benchmark._report.figures import style
from benchmark._report.figures.critical_difference import draw_ranks
from benchmark._report.ledger import listed
from benchmark._report.spec.line_charts import against_level, against_setting
from benchmark._report.spec.sample_charts import densities, reliability
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import sites_of
from benchmark._report.spec.topic import Topic
from benchmark._report.tables import ranks


def plot(topic: Topic, spec: FigureSpec) -> Chart:
    make, keys = _KINDS[spec.kind]
    optional = {key for _, used in _KINDS.values() for key in used}
    if unused := sorted(spec.model_fields_set & optional - {*keys}):
        raise BenchError(f"a figure of the kind {spec.kind} has no use for the key {unused[0]!r}")
    chart = make(topic, spec)
    typesetting = Typesetting(spec.label, spec.caption_latex, spec.wide, for_paper=True)
    return replace(chart, title=spec.caption or chart.title, hints=topic.hints(), typesetting=typesetting)


def _ranks(topic: Topic, spec: FigureSpec) -> Chart:
    scope, scenarios = topic.scope, {scenario for _, scenario in topic.places}
    if max(len(topic.metrics), len(topic.conditions), len(scenarios)) > 1:
        raise BenchError("a rank diagram takes one metric, one condition and one scenario")
    metric, condition = metric_named(topic.metrics[0]), topic.conditions[0]
    if not metric.better:
        raise BenchError(
            f"no direction of {metric.name} is better, so it gives no ranks: choose another metric"
        )
    if len(topic.rows) < 2:
        raise BenchError("a rank diagram takes two rows or more")
    labels = [dataset_label(*place) for place in topic.places]
    for row in topic.rows:
        for site, label in zip(sites_of(topic), labels, strict=True):
            topic.note_gap(row, *site)
            topic.ledger.measure(row, label, metric.name, condition)  # For the caption.
    comparison = ranks.compare(scope, topic.rows, labels, metric.name, condition)
    under = "" if condition == CLEAN else f" under {topic.title(condition)}"
    title = f"Ranks by {topic.title(metric.name, metric.title)}{under}"
    if comparison is None:
        about = "No dataset has values for two of these rows."
        return Chart(spec.name, title, topic.ledger.caption(about), partial(style.placeholder, "not run"))
    ranked = [
        (scope.title(row), {"color": "black", "marker": "o"}, float(rank))
        for row, rank in zip(comparison.rows, comparison.ranks, strict=True)
    ]
    sentences = [
        f"Ranked by {topic.title(metric.name, metric.title)}{under}."
        * bool(spec.caption or spec.caption_latex),
        comparison.diagram_caption,
        f"The datasets are {listed(map(scope.dataset_title, comparison.datasets))}.",
        *comparison.omissions(scope, labels),
    ]
    draw = partial(
        draw_ranks, ranked, comparison.critical_difference, style.PAGE if spec.wide else style.COLUMN
    )
    return Chart(spec.name, title, topic.ledger.caption(" ".join(filter(None, sentences))), draw)


_LINE_KEYS = ("against", "levels", "mean", "metric", "spread")
_KINDS: dict[str, tuple[Callable[[Topic, FigureSpec], Chart], Sequence[str]]] = {
    "condition": (against_level, _LINE_KEYS),
    "scenario": (against_level, _LINE_KEYS),
    "setting": (against_setting, _LINE_KEYS),
    "reliability": (reliability, ("score",)),
    "density": (densities, ()),
    "ranks": (_ranks, ("metric",)),
}
