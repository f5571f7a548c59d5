"""The surface of a sweep of two settings, seen from above."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from benchmark._analysis.catalog import Metric, metric_named
from benchmark._analysis.rows import value_text
from benchmark._analysis.sweeps import Sweep
from benchmark._report.document import Chart, Entry
from benchmark._report.figures import style
from benchmark._report.figures.heatmap import heatmap
from benchmark._report.ledger import Ledger
from benchmark._report.scope import Scope
from benchmark._report.wording import held_fixed, sentences

Axis = tuple[str, list[str]]  # A setting and its values, as printed.
Entries = Mapping[str, Sequence[Entry]]  # Dataset title -> the sweep's points.

_UNRANKED = "A value in parentheses is not ranked, and has no colour."


def surface(
    scope: Scope, sweep: Sweep, name: str, title: str, datasets: Sequence[str], metric: str
) -> list[Chart]:
    ledger, described = Ledger(scope, seeds=sweep.seeds), metric_named(metric)
    down, across = (
        (scope.setting_title(setting), [value_text(value) for value in values])
        for setting, values in sweep.axes
        if len(values) > 1
    )
    standings = ledger.standings(sweep.rows, datasets, [metric])
    entries = {
        scope.dataset_title(d): [ledger.entry(standings.score(row, d, metric)) for row in sweep.rows]
        for d in datasets
    }
    entries = {key: line for key, line in entries.items() if any(entry.value is not None for entry in line)}
    if not entries:
        return []
    about = sentences(
        f"{described.title} of {scope.title(sweep.base)}, on one colour scale for all datasets.",
        "" if all(e.competes for line in entries.values() for e in line) else _UNRANKED,
        held_fixed(scope, sweep.base, sweep.rows, datasets),
    )
    draw = partial(_draw_surfaces, entries, down, across, described)
    return [Chart(name, title, ledger.caption(about, "Mean over"), draw)]


def _values(entries: Sequence[Entry]) -> np.ndarray:
    return np.array([entry.value if entry.competes else None for entry in entries], dtype=float)


def _text(entry: Entry) -> str:
    if entry.value is None:
        return entry.text
    return entry.number if entry.competes else f"({entry.number})"


def _draw_surfaces(datasets: Entries, down: Axis, across: Axis, metric: Metric) -> Figure:
    columns = style.grid_for(len(datasets), 3 if len(across[1]) <= 4 else 2)
    width = min(style.PAGE, 0.7 + 2.7 * columns)
    height = max(1.1, 0.2 * min(len(down[1]), 8))
    panels = style.Panels(len(datasets), columns, width, height, left=0.6, right=0.7)
    shape, better = (len(down[1]), len(across[1])), metric.better or 1
    signed = {title: better * _values(entries).reshape(shape) for title, entries in datasets.items()}
    behind = {title: np.fmax.reduce(values, None) - values for title, values in signed.items()}
    # A floor on the scale keeps a flat surface pale.
    limit = max(200 * 10.0**-metric.digits, *(np.nan_to_num(gaps).max() for gaps in behind.values()))
    for axes, (title, entries) in zip(panels.axes, datasets.items(), strict=True):
        texts = np.array(list(map(_text, entries))).reshape(shape).tolist()
        mesh = heatmap(axes, behind[title], texts, down[1], across[1], cmap="Blues", vmin=0, vmax=limit)
        axes.set(title=style.short(title, 24), xlabel=across[0])
        is_symbol = len(down[0]) == 1
        axes.set_ylabel(down[0], rotation=0 if is_symbol else 90, ha="right" if is_symbol else "center")
    panels.colour_bar(mesh, "Behind the best" if metric.better else "Below the highest")
    return panels.figure
