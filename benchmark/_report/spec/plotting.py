"""From a [[figure]] of a spec to the figure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from benchmark._analysis import statistics
from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.numbers import listed
from benchmark._analysis.standings import mean_ranks
from benchmark._errors import BenchError
from benchmark._report.comparison import compare
from benchmark._report.document import Chart, Typesetting
from benchmark._report.figures import style
from benchmark._report.figures.critical_difference import draw_ranks
from benchmark._report.spec.line_charts import against_level, against_setting
from benchmark._report.spec.run_charts import cases, embeddings
from benchmark._report.spec.sample_charts import densities, reliability
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import sites_of
from benchmark._report.spec.topic import Topic
from benchmark._report.spec.training_charts import against_epoch, over_two_settings
from benchmark._report.wording import sentences


def plot(topic: Topic, spec: FigureSpec) -> Chart:
    make, keys = _KINDS[spec.kind]
    optional = {key for _, used in _KINDS.values() for key in used}
    if unused := sorted(spec.model_fields_set & optional - {*keys}):
        raise BenchError(f"a figure of the kind {spec.kind} has no use for the key {unused[0]!r}")
    chart = make(topic, spec)
    for_paper = topic.scope.for_paper
    typesetting = Typesetting(spec.label, spec.caption_latex, bool(spec.wide) or not for_paper, for_paper)
    return replace(chart, title=spec.caption or chart.title, hints=topic.hints(), typesetting=typesetting)


def _ranks(topic: Topic, spec: FigureSpec) -> Chart:
    scope, ledger, scenarios = topic.scope, topic.ledger, {scenario for _, scenario in topic.places}
    if max(len(topic.metrics), len(topic.conditions), len(scenarios)) > 1:
        raise BenchError("a rank diagram takes one metric, one condition and one scenario")
    metric, condition = metric_named(topic.metrics[0]), topic.conditions[0]
    if not metric.better:
        raise BenchError(
            f"no direction of {metric.name} is better, so it gives no ranks: choose another metric"
        )
    if len(topic.rows) < 2:
        raise BenchError("a rank diagram takes two rows or more")
    for site in sites_of(topic):
        for row in topic.rows:
            score = topic.standings.score(row, site.label, metric.name, condition)
            topic.note_gap(score, site.dataset, site.scenario)
    comparison = compare(ledger, topic.rows, topic.labels, metric.name, condition)
    by = topic.title(metric.name, metric.title) + (
        "" if condition == CLEAN else f" under {topic.title(condition)}"
    )
    if comparison is None:
        about = "On no dataset do these rows compete."
        return Chart(
            spec.name, f"Ranks by {by}", ledger.caption(about), partial(style.placeholder, "not run")
        )
    about = sentences(
        spec.about or (f"Ranked by {by}." if spec.caption or spec.caption_latex else ""),
        f"Mean ranks over {comparison.extent}: {listed(map(scope.dataset_title, comparison.datasets))}.",
        "1 is best.",
        f"A bar joins methods that Nemenyi's test at the {statistics.ALPHA} level does not tell apart.",
        comparison.friedman_text,
        *comparison.notes,
    )
    ranked = list(
        zip(map(scope.title, comparison.rows), mean_ranks(comparison.independent).tolist(), strict=True)
    )
    difference = statistics.critical_difference(*comparison.independent.shape)
    ours = scope.title(topic.ours) if topic.ours else ""
    draw = partial(draw_ranks, ranked, difference, style.PAGE if spec.wide else style.COLUMN, ours)
    return Chart(spec.name, f"Ranks by {by}", ledger.caption(about), draw)


_LINE_KEYS = ("against", "levels", "mean", "metric", "spread")
_KINDS: dict[str, tuple[Callable[[Topic, FigureSpec], Chart], Sequence[str]]] = {
    "condition": (against_level, _LINE_KEYS),
    "scenario": (against_level, _LINE_KEYS),
    "setting": (against_setting, _LINE_KEYS),
    "heatmap": (over_two_settings, ("against", "levels", "metric")),
    "curves": (against_epoch, ("log",)),
    "embedding": (embeddings, ()),
    "case": (cases, ("samples",)),
    "reliability": (reliability, ("score",)),
    "density": (densities, ()),
    "ranks": (_ranks, ("metric",)),
}
