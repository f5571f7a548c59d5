"""A spec's figures of a metric against a level or a setting."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import Row, value_text
from benchmark._errors import BenchError, unknown
from benchmark._plugins import registry
from benchmark._protocol.naming import dataset_label, family_and_level
from benchmark._report.document import Chart, Entry
from benchmark._report.figures.lines import LinePanel, Steps, draw_lines
from benchmark._report.ledger import average
from benchmark._report.spec import lookup
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import Site, is_wide, legend_of, site_title, sites_of
from benchmark._report.spec.topic import NothingStored, Topic
from benchmark._report.wording import described, explained, held_fixed, level_of, sentences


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

    def at(row: Row, site: Site, name: str) -> tuple[Row, Site]:
        if kind == "condition":
            return row, site._replace(condition=name)
        return row, site._replace(scenario="" if name == CLEAN else name)

    sites = list(dict.fromkeys(at(topic.rows[0], site, CLEAN)[1] for site in sites_of(topic)))

    def holders(name: str) -> int:
        """How many of the figure's cells have this level."""
        points = [at(row, site, name) for row in topic.rows for site in sites]
        cells = [(topic.scope.cell(row, site.label), site.condition) for row, site in points]
        return sum(
            condition in cell.conditions if kind == "condition" else bool(cell.runs)
            for cell, condition in cells
        )

    if spec.levels:
        look_up = lookup.condition_named if kind == "condition" else lookup.scenario_named
        names = [CLEAN if level == CLEAN else look_up(f"{family}-{level}", results) for level in spec.levels]
    elif {*given} != {CLEAN}:
        names = list(given)
    else:
        names = [n for n in (CLEAN, *stored) if family_and_level(n)[0] in (CLEAN, family) and holders(n)]
        if not {*names} - {CLEAN} or (spec.only_stored and len(set(names)) < 2):
            raise NothingStored(
                f"its rows have no level of {family} yet: list some, as in levels = [0.2, 0.4]"
            )
    # The default level has two names, such as conflict and conflict-0.4. The one that more cells have stands.
    default = level_of(kind, family)
    twins = [name for name in names if default is not None and level_of(kind, name) == default]
    if twins and (spec.levels or len(twins) > 1):
        names = [*(name for name in names if name not in twins), max([*twins, family], key=holders)]
    levels = {name: level_of(kind, name) for name in names}
    names = sorted(
        levels, key=lambda name: (name != CLEAN, math.inf if levels[name] is None else levels[name])
    )
    labels = [topic.title(name) if levels[name] is None else f"{levels[name]:g}" for name in names]
    steps = Steps(topic.title(family, f"Level of {family}"), labels, [levels[name] for name in names])
    about = "" if topic.scope.for_paper else explained(kind, family, varying=True)  # Its protocol says it.
    return _lines(topic, spec, sites, steps, names, at, f"the level of {family}", about)


def against_setting(topic: Topic, spec: FigureSpec) -> Chart:
    scope = topic.scope
    known = {row: lookup.settings_of(topic.results, row.method) for row in topic.rows}
    if not spec.against.strip():
        raise BenchError('say which setting varies, as in against = "lr"')
    setting, example = lookup.setting_named(spec.against, topic.results, topic.rows)
    tried = {run.record.config[setting] for run in topic.results.runs if setting in run.record.config}
    tried.add(example)
    held = {
        row: [v for v in tried if scope.present([row.with_settings({setting: v})], topic.labels)]
        for row in known
    }
    swept = [row for row in known if len(held[row]) > 1] or [row for row in known if setting in known[row]]
    stored = sorted({v for row in swept for v in held[row]}, key=lambda v: (isinstance(v, str), v))
    values = [lookup.setting_value(level, example) for level in spec.levels] or stored
    if not values:
        raise NothingStored(f"its rows have no runs: list values of {setting}, as in levels = [1, 2]")

    def at(row: Row, site: Site, value: Any) -> tuple[Row, Site]:
        return row.with_settings({setting: value}) if row in swept else row, site

    numbers = [None if isinstance(value, str | bool) else value for value in values]
    steps = Steps(topic.title(setting), [value_text(value) for value in values], numbers)
    about = [
        held_fixed(scope, row, [row.with_settings({setting: v}) for v in values], topic.labels)
        for row in swept
    ]
    if unswept := [scope.title(row) for row in topic.rows if row not in swept]:
        about.append(f"The setting is not varied for {listed(unswept)}.")
    return _lines(topic, spec, sites_of(topic), steps, values, at, setting, sentences(*about))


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
    points = [at(row, site, value) for row in topic.rows for site in sites for value in values]
    labels = list(dict.fromkeys(dataset_label(d, site.scenario) for _, site in points for d in datasets))
    conditions = [site.condition for _, site in points]
    standings = ledger.standings([row for row, _ in points], labels, topic.metrics, conditions)

    def measure(row: Row, site: Site, metric: str) -> Entry:
        if not site.dataset:
            return average([measure(row, site._replace(dataset=dataset), metric) for dataset in datasets])
        score = standings.score(row, site.label, metric, site.condition)
        topic.note_gap(score, site.dataset, site.scenario)
        entry = ledger.entry(score)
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
    caption = sentences(
        about if spec.about is None else spec.about,
        *(described(metric, ledger.aside, topic.scope.options.bins) for metric in topic.metrics),
        f"Averaged over {listed(map(topic.scope.dataset_title, datasets))}." if is_mean else "",
        "Bars are standard deviations." if has_bars else "",
        "The steps of the horizontal axis are evenly spaced." if steps.are_uneven else "",
    )
    draw = partial(draw_lines, panels, steps, *legend_of(topic), is_wide(topic, spec, len(panels)))
    title = f"{listed(titles.values())} against {varying}"
    return Chart(spec.name, title, ledger.caption(caption, "Mean over"), draw)
