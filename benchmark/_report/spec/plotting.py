"""From a [[figure]] of a spec to the figure."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.naming import by_family, dataset_label, family_and_level
from benchmark._analysis.rows import Row, value_text
from benchmark._api.outcome import Outcome
from benchmark._errors import BenchError, unknown
from benchmark._plugins import registry
from benchmark._report import filling
from benchmark._report.document import Chart, Entry, Typesetting
from benchmark._report.figures import distributions, style
from benchmark._report.figures.critical_difference import draw_ranks
from benchmark._report.figures.lines import LinePanel, Steps, draw_lines, level_steps
from benchmark._report.sheet import average, listed
from benchmark._report.spec import lookup
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.topic import MEAN, Topic
from benchmark._report.tables import ranks
from benchmark._report.tables.grids import describe
from benchmark._report.wording import explained


class _Site(NamedTuple):
    """Where the rows of one panel are tested."""

    dataset: str  # Empty for the mean over datasets.
    scenario: str
    condition: str


def plot(topic: Topic, spec: FigureSpec) -> Chart:
    make, keys = _KINDS[spec.kind]
    optional = {key for _, used in _KINDS.values() for key in used}
    if unused := sorted(spec.model_fields_set & optional - {*keys}):
        raise BenchError(f"a figure of the kind {spec.kind} has no use for the key {unused[0]!r}")
    chart = make(topic, spec)
    typesetting = Typesetting(spec.label, spec.caption_latex, spec.wide, for_paper=True)
    return replace(chart, title=spec.caption or chart.title, hints=topic.hints(), typesetting=typesetting)


def _sites(topic: Topic) -> list[_Site]:
    return [_Site(d, s, condition) for d, s in topic.places for condition in topic.conditions]


def _site_title(topic: Topic, site: _Site) -> str:
    dataset = topic.scope.dataset_title(site.dataset) if site.dataset else topic.title(MEAN, "Mean")
    damages = [name for name in (site.scenario, site.condition) if name not in ("", CLEAN)]
    if site.scenario and (label := dataset_label(site.dataset, site.scenario)) in topic.titles:
        dataset, damages = topic.titles[label], damages[1:]
    return ", ".join([dataset, *map(topic.title, damages)])


def _legend(topic: Topic) -> tuple[list[str], list[dict[str, Any]]]:
    looks = [style.line_style(topic.drawn.setdefault(row, len(topic.drawn))) for row in topic.rows]
    return [topic.scope.title(row) for row in topic.rows], looks


# A metric against a level or a setting


def _against_level(topic: Topic, spec: FigureSpec) -> Chart:
    kind, results = spec.kind, topic.results
    given = topic.conditions if kind == "condition" else [s or CLEAN for _, s in topic.places]
    stored = list(results.conditions if kind == "condition" else results.scenarios)
    families = {family_and_level(name)[0] for name in given} - {CLEAN}
    family = spec.against.strip().lower() or (families.pop() if len(families) == 1 else "")
    known = {*registry.BY_KIND[kind], *(family_and_level(name)[0] for name in stored)} - {CLEAN}
    if not family:
        raise BenchError(f'say which {kind} varies, as in against = "{min(known)}"')
    if family not in known:
        raise unknown(kind, family, known)
    if any(name != CLEAN and family_and_level(name)[0] != family for name in given):
        raise BenchError(f"its {kind}s must be clean or levels of {family}")
    look_up = lookup.condition_named if kind == "condition" else lookup.scenario_named
    typed = [CLEAN if level == CLEAN else f"{family}-{level}" for level in spec.levels]
    names = [look_up(name, results) or CLEAN for name in typed] or [
        name for name in given if {*given} != {CLEAN}
    ]
    names = names or _stored_levels(topic, kind, family, stored)
    names = by_family(sorted(names, key=lambda name: name != CLEAN))

    def at(row: Row, site: _Site, name: str) -> tuple[Row, _Site]:
        if kind == "condition":
            return row, site._replace(condition=name)
        return row, site._replace(scenario="" if name == CLEAN else name)

    sites = list(dict.fromkeys(at(topic.rows[0], site, CLEAN)[1] for site in _sites(topic)))
    steps = level_steps(topic.title(family, f"Level of {family}"), names, topic.title(CLEAN))
    about = explained(kind, family, varying=True)
    return _lines(topic, spec, sites, steps, names, at, f"the level of {family}", about)


def _stored_levels(topic: Topic, kind: str, family: str, stored: Sequence[str]) -> list[str]:
    """Clean, and each level that some row has on the figure's datasets."""

    def is_held(name: str) -> bool:
        labels = [
            dataset_label(d, s if kind == "condition" else name * (name != CLEAN)) for d, s in topic.places
        ]
        cells = [topic.scope.cell(row, label) for row in topic.rows for label in labels]
        return any(name in cell.conditions if kind == "condition" else cell.runs for cell in cells)

    levels = [
        name for name in stored if family_and_level(name)[0] == family and name != family and is_held(name)
    ]
    if not levels:
        raise BenchError(f"its rows have no level of {family} yet: list some, as in levels = [0.2, 0.4]")
    return [CLEAN] * is_held(CLEAN) + levels


def _against_setting(topic: Topic, spec: FigureSpec) -> Chart:
    scope, setting = topic.scope, spec.against.strip().lower()
    known = {row: lookup.settings_of(topic.results, row.method) for row in topic.rows}
    examples = {name: value for settings in known.values() for name, value in settings.items()}
    if not setting:
        raise BenchError('say which setting varies, as in against = "lr"')
    if setting not in examples:
        raise unknown("setting", setting, examples)
    labels = [dataset_label(*place) for place in topic.places]
    tried = {run.record.config[setting] for run in topic.results.runs if setting in run.record.config}
    tried.add(examples[setting])
    held = {
        row: [v for v in tried if scope.present([row.with_settings({setting: v})], labels)] for row in known
    }
    swept = [row for row in known if len(held[row]) > 1] or [row for row in known if setting in known[row]]
    values = [lookup.setting_value(level, examples[setting]) for level in spec.levels]
    if not (
        values := values
        or sorted({v for row in swept for v in held[row]}, key=lambda v: (isinstance(v, str), v))
    ):
        raise BenchError(f"its rows have no runs: list values of {setting}, as in levels = [1, 2]")

    def at(row: Row, site: _Site, value: Any) -> tuple[Row, _Site]:
        return row.with_settings({setting: value}) if row in swept else row, site

    numbers = [None if isinstance(value, str | bool) else value for value in values]
    steps = Steps(topic.title(setting), [value_text(value) for value in values], numbers)
    fixed = [scope.title(row) for row in topic.rows if row not in swept]
    about = f"The setting is not varied for {listed(fixed)}." if fixed else ""
    return _lines(topic, spec, _sites(topic), steps, values, at, setting, about)


def _lines(
    topic: Topic,
    spec: FigureSpec,
    sites: Sequence[_Site],
    steps: Steps,
    values: Sequence[Any],
    at: Callable[[Row, _Site, Any], tuple[Row, _Site]],
    varying: str,
    about: str,
) -> Chart:
    sheet, datasets = topic.sheet, list(dict.fromkeys(site.dataset for site in sites))

    def measure(row: Row, site: _Site, metric: str) -> Entry:
        if not site.dataset:
            return average([measure(row, site._replace(dataset=dataset), metric) for dataset in datasets])
        topic.note_gap(row, *site)
        entry = sheet.measure(row, dataset_label(site.dataset, site.scenario), metric, site.condition)
        return entry if spec.spread else replace(entry, spread=None)

    is_mean = spec.mean and len(datasets) > 1
    shown = list(dict.fromkeys(site._replace(dataset="") for site in sites)) if is_mean else sites
    titles = {metric: topic.title(metric, metric_named(metric).title) for metric in topic.metrics}
    panels = [
        LinePanel(
            _site_title(topic, site),
            titles[metric],
            [[measure(*at(row, site, value), metric) for value in values] for row in topic.rows],
        )
        for metric in topic.metrics
        for site in shown
    ]
    has_bars = any(entry.spread is not None for panel in panels for line in panel.lines for entry in line)
    sentences = [
        about,
        *(describe(topic.scope, metric) for metric in topic.metrics),
        f"Averaged over {listed(map(topic.scope.dataset_title, datasets))}." * is_mean,
        *steps.caption(has_bars),
    ]
    caption = sheet.caption(" ".join(filter(None, sentences)), "Mean over")
    draw = partial(draw_lines, panels, steps, *_legend(topic), spec.wide)
    return Chart(spec.name, f"{listed(titles.values())} against {varying}", caption, draw)


# Single test rows


def _outcomes(topic: Topic, row: Row, site: _Site) -> list[Outcome]:
    """Those of every seed, fold and draw."""
    label, sheet = dataset_label(site.dataset, site.scenario), topic.sheet
    sheet.measure(row, label, "accuracy", site.condition)  # For the caption.
    runs = [run for folds in sheet.cell(row, label).seeds.values() for run in folds]
    if any(run.shipped for run in runs):
        topic.gaps.append(filling.Gap(row, *site))
        sheet.remark("Shipped results hold no predictions to draw.", row)
    else:
        topic.note_gap(row, *site)
    return [outcome for run in runs for outcome in run.outcomes(sheet.rule, site.condition)]


def _reliability(topic: Topic, spec: FigureSpec) -> Chart:
    def scored(row: Row, site: _Site) -> distributions.Scored | None:
        outcomes = _outcomes(topic, row, site)
        scores = [o.confidence if spec.score == "confidence" else _certainty(topic, row, o) for o in outcomes]
        correct = [outcome.predicted == outcome.labels for outcome in outcomes]
        return (np.concatenate(scores), np.concatenate(correct)) if outcomes else None

    panels = [(_site_title(topic, s), [scored(row, s) for row in topic.rows]) for s in _sites(topic)]
    bins = topic.scope.options.bins
    score = "Largest probability" if spec.score == "confidence" else "1 − uncertainty"
    about = (
        f"Test rows fall into {bins} equal-width bins. Bins with fewer than {distributions.FEWEST_IN_BIN} "
        "rows are left out. The thin diagonal is perfect calibration."
    )
    caption = topic.sheet.caption(about, "Pooled over")
    draw = partial(distributions.draw_reliability, panels, *_legend(topic), score, bins, spec.wide)
    return Chart(spec.name, "Reliability diagram", caption, draw)


def _certainty(topic: Topic, row: Row, outcome: Outcome) -> np.ndarray:
    if outcome.uncertainty is not None:
        return 1 - outcome.uncertainty
    topic.sheet.remark("Without an uncertainty, 1 − confidence stands in.", row)
    return outcome.confidence


def _density(topic: Topic, spec: FigureSpec) -> Chart:
    def samples(row: Row, site: _Site) -> dict[str, np.ndarray | None]:
        """The uncertainties of the known rows, and in an open set those of the unknown ones too."""
        outcomes = _outcomes(topic, row, site)
        unknown_rows = [outcome.unknown for outcome in outcomes if outcome.unknown is not None]
        parts = {"known": outcomes, "unknown": unknown_rows} if unknown_rows else {"": outcomes}
        return {
            name: 1 - np.concatenate([_certainty(topic, row, each) for each in found]) if found else None
            for name, found in parts.items()
        }

    found = {(row, site): samples(row, site) for row in topic.rows for site in _sites(topic)}
    by_condition, has_unknown = len(topic.conditions) > 1, any("unknown" in parts for parts in found.values())
    rows_apart = by_condition or has_unknown  # Then each row has its own panels.
    panels: dict[tuple[Row | None, _Site], dict[str, np.ndarray | None]] = defaultdict(dict)
    for (row, site), parts in found.items():
        for part, values in parts.items():
            if rows_apart:
                curve = [topic.title(site.condition) * by_condition, part or "known" * has_unknown]
                place = site._replace(condition=CLEAN) if by_condition else site
                panels[row, place][", ".join(filter(None, curve))] = values
            else:
                panels[None, site][topic.scope.title(row)] = values
    curves = list(dict.fromkeys(curve for drawn in panels.values() for curve in drawn))
    lines = [
        (
            (f"{topic.scope.title(owner)}, " if owner else "") + _site_title(topic, site),
            [drawn.get(c) for c in curves],
        )
        for (owner, site), drawn in panels.items()
    ]
    about = (
        "Each density is a Gaussian kernel estimate, scaled to a peak of 1. A panel that ends before 1 holds "
        f"at least {distributions.SHOWN:.0%} of each."
    )
    draw = partial(distributions.draw_densities, lines, curves, spec.wide)
    return Chart(spec.name, "Uncertainty of the test rows", topic.sheet.caption(about, "Pooled over"), draw)


# Ranks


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
        for site, label in zip(_sites(topic), labels, strict=True):
            topic.note_gap(row, *site)
            topic.sheet.measure(row, label, metric.name, condition)  # For the caption.
    comparison = ranks.compare(scope, topic.rows, labels, metric.name, condition)
    under = "" if condition == CLEAN else f" under {topic.title(condition)}"
    title = f"Ranks by {topic.title(metric.name, metric.title)}{under}"
    if comparison is None:
        about = "No dataset has values for two of these rows."
        return Chart(spec.name, title, topic.sheet.caption(about), partial(style.placeholder, "not run"))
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
    return Chart(spec.name, title, topic.sheet.caption(" ".join(filter(None, sentences))), draw)


_LINE_KEYS = ("against", "levels", "mean", "metric", "spread")
_KINDS: dict[str, tuple[Callable[[Topic, FigureSpec], Chart], Sequence[str]]] = {
    "condition": (_against_level, _LINE_KEYS),
    "scenario": (_against_level, _LINE_KEYS),
    "setting": (_against_setting, _LINE_KEYS),
    "reliability": (_reliability, ("score",)),
    "density": (_density, ()),
    "ranks": (_ranks, ("metric",)),
}
