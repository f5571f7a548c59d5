"""A curve for a sweep of one setting, and a surface for a sweep of two."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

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

Axis = tuple[str, list[str]]  # A setting and its values, as printed.
Entries = Mapping[str, Sequence[Entry]]  # Dataset title -> the sweep's points.


def sweep_chart(
    scope: Scope, sweep: Sweep, name: str, title: str, datasets: Sequence[str], metric: str
) -> list[Chart]:
    """Nothing for more than two varying settings, which only a table can show."""
    ledger, described = Ledger(scope), metric_named(metric)
    axes = [
        (scope.lineup.symbols.get(setting, setting), [value_text(value) for value in values])
        for setting, values in sweep.axes
        if len(values) > 1
    ]
    entries = {
        scope.dataset_title(d): [ledger.measure(row, d, metric) for row in sweep.rows] for d in datasets
    }
    entries = {key: line for key, line in entries.items() if any(entry.value is not None for entry in line)}
    if not entries or len(axes) not in (1, 2):
        return []
    about = f"{described.title} of {scope.title(sweep.base)}."
    if len(axes) == 1:
        about += " Bars are standard deviations over seeds, and the values are evenly spaced."
        draw = partial(
            _draw_curves, entries, axes[0], described, style.method_style(scope.lineup, sweep.base.method)
        )
    else:
        about += " The surface is seen from above, on one colour scale for all datasets."
        draw = partial(_draw_surfaces, entries, axes[0], axes[1], described)
    return [Chart(name, title, ledger.caption(about, "Mean over"), draw)]


def _values(entries: Sequence[Entry]) -> np.ndarray:
    return np.array([entry.value for entry in entries], dtype=float)


def _draw_curves(datasets: Entries, axis: Axis, metric: Metric, look: Mapping[str, Any]) -> Figure:
    columns = style.grid_for(len(datasets), 3)
    setting, labels = axis
    is_crowded = sum(len(label) + 1 for label in labels) > 26
    width = max(style.COLUMN, style.PAGE * columns / 3)
    panels = style.Panels(len(datasets), columns, width, left=0.56, below=0.62 if is_crowded else 0.38)
    for axes, (title, entries) in zip(panels.axes, datasets.items(), strict=True):
        spreads = [entry.spread or 0 for entry in entries]
        axes.errorbar(
            range(len(labels)),
            _values(entries),
            spreads,
            capsize=2,
            elinewidth=0.7,
            **look,
        )
        axes.set_xticks(
            range(len(labels)), [style.short(label, 9) for label in labels], rotation=45 * is_crowded
        )
        axes.set(
            title=style.short(title, 28), xlabel=setting, ylabel=metric.title, xlim=(-0.4, len(labels) - 0.6)
        )
    return panels.figure


def _draw_surfaces(datasets: Entries, down: Axis, across: Axis, metric: Metric) -> Figure:
    columns = style.grid_for(len(datasets), 3 if len(across[1]) <= 4 else 2)
    width = min(style.PAGE, 0.7 + 2.7 * columns)
    height = max(1.1, 0.2 * min(len(down[1]), 8))
    panels = style.Panels(len(datasets), columns, width, height, left=0.6, right=0.7)
    shape, better = (len(down[1]), len(across[1])), metric.better or 1
    signed = {title: better * _values(entries).reshape(shape) for title, entries in datasets.items()}
    behind = {title: np.nanmax(values) - values for title, values in signed.items()}
    # A floor on the scale keeps a flat surface pale.
    limit = max(200 * 10.0**-metric.digits, *(np.nanmax(gaps) for gaps in behind.values()))
    for axes, (title, entries) in zip(panels.axes, datasets.items(), strict=True):
        texts = np.array([e.text if e.value is None else e.number for e in entries]).reshape(shape).tolist()
        mesh = heatmap(axes, behind[title], texts, down[1], across[1], cmap="Blues", vmin=0, vmax=limit)
        axes.set(title=style.short(title, 24), xlabel=across[0])
        axes.set_ylabel(
            down[0], rotation=90 * (len(down[0]) > 1), ha="right" if len(down[0]) == 1 else "center"
        )
    panels.colour_bar(mesh, "Behind the best" if metric.better else "Below the highest")
    return panels.figure
