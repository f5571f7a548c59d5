"""A spec's figures of a metric against a level or a setting."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.naming import by_family, dataset_label, family_and_level
from benchmark._analysis.rows import Row, value_text
from benchmark._errors import BenchError, unknown
from benchmark._plugins import registry
from benchmark._report.document import Chart, Entry
from benchmark._report.figures.lines import LinePanel, Steps, draw_lines, level_steps
from benchmark._report.ledger import average, listed
from benchmark._report.spec import lookup
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import Site, legend_of, site_title, sites_of
from benchmark._report.spec.topic import Topic
from benchmark._report.tables.grids import describe
from benchmark._report.wording import explained


def against_level(topic: Topic, spec: FigureSpec) -> Chart:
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

    def at(row: Row, site: Site, name: str) -> tuple[Row, Site]:
        if kind == "condition":
            return row, site._replace(condition=name)
        return row, site._replace(scenario="" if name == CLEAN else name)

    sites = list(dict.fromkeys(at(topic.rows[0], site, CLEAN)[1] for site in sites_of(topic)))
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


def against_setting(topic: Topic, spec: FigureSpec) -> Chart:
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

    def at(row: Row, site: Site, value: Any) -> tuple[Row, Site]:
        return row.with_settings({setting: value}) if row in swept else row, site

    numbers = [None if isinstance(value, str | bool) else value for value in values]
    steps = Steps(topic.title(setting), [value_text(value) for value in values], numbers)
    fixed = [scope.title(row) for row in topic.rows if row not in swept]
    about = f"The setting is not varied for {listed(fixed)}." if fixed else ""
    return _lines(topic, spec, sites_of(topic), steps, values, at, setting, about)


def _lines(
    topic: Topic,
    spec: FigureSpec,
    sites: Sequence[Site],
    steps: Steps,
    values: Sequence[Any],
    at: Callable[[Row, Site, Any], tuple[Row, Site]],
    varying: str,
    about: str,
) -> Chart:
    ledger, datasets = topic.ledger, list(dict.fromkeys(site.dataset for site in sites))

    def measure(row: Row, site: Site, metric: str) -> Entry:
        if not site.dataset:
            return average([measure(row, site._replace(dataset=dataset), metric) for dataset in datasets])
        topic.note_gap(row, *site)
        entry = ledger.measure(row, dataset_label(site.dataset, site.scenario), metric, site.condition)
        return entry if spec.spread else replace(entry, spread=None)

    is_mean = spec.mean and len(datasets) > 1
    shown = list(dict.fromkeys(site._replace(dataset="") for site in sites)) if is_mean else sites
    titles = {metric: topic.title(metric, metric_named(metric).title) for metric in topic.metrics}
    panels = [
        LinePanel(
            site_title(topic, site),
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
    caption = ledger.caption(" ".join(filter(None, sentences)), "Mean over")
    draw = partial(draw_lines, panels, steps, *legend_of(topic), spec.wide)
    return Chart(spec.name, f"{listed(titles.values())} against {varying}", caption, draw)
