"""A grid of coloured cells with their numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from benchmark._analysis.catalog import Metric
from benchmark._report.document import Entry
from benchmark._report.figures import style

_MOST_NUMBERED = 8  # Columns.
_DARK_FIRST = ListedColormap(colormaps["Blues"](np.linspace(0.9, 0.08, 256)))  # White is for no value.


def heatmap(
    axes: Axes,
    shades: np.ndarray,
    texts: Sequence[Sequence[str]],
    rows: Sequence[str],
    columns: Sequence[str],
    **colours: Any,
) -> Any:
    """The first row is at the top. NaN stays white. Returns what a colour bar needs."""
    mesh = axes.pcolormesh(np.ma.masked_invalid(shades), edgecolors="white", linewidth=0.5, **colours)
    painted = mesh.to_rgba(shades)
    for (i, j), shade in np.ndenumerate(shades if max(shades.shape) <= _MOST_NUMBERED else np.empty((0, 0))):
        is_dark = shade == shade and np.dot(painted[i, j, :3], (0.299, 0.587, 0.114)) < 0.5
        colour = "white" if is_dark else "black"
        size = 6.5
        axes.text(j + 0.5, i + 0.5, texts[i][j], ha="center", va="center", color=colour, fontsize=size)
    axes.set_xticks(np.arange(len(columns)) + 0.5, [style.short(label, 9) for label in columns])
    axes.set_yticks(np.arange(len(rows)) + 0.5, [style.short(label, 8) for label in rows])
    axes.set_ylim(len(rows), 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return mesh


Axis = tuple[str, Sequence[str]]  # A setting and its values, as printed.


def draw_surfaces(
    panels: Sequence[tuple[style.Heading, Sequence[Entry]]],
    down: Axis,
    across: Axis,
    metric: Metric,
    wide: bool,
) -> Figure:
    """Each panel has an entry for each cell, line by line. The nearer to its panel's best, the darker."""
    shape, better = (len(down[1]), len(across[1])), metric.better or 1
    bar = 0.7 if max(shape) > _MOST_NUMBERED else 0
    width, left = style.PAGE if wide else style.COLUMN, 0.26 + 0.06 * min(8, max(map(len, down[1])))
    needed = left + 0.12 + 0.31 * min(shape[1], _MOST_NUMBERED)
    columns = style.grid_for(len(panels), max(1, int((width - bar) / needed)))
    width = min(width, style.COLUMN * columns)
    height = max(0.8, 0.2 * min(shape[0], _MOST_NUMBERED))
    grid = style.Panels(len(panels), columns, width, height, left=left, right=bar, below=0.32)
    ranked = [[entry.value if entry.competes else None for entry in entries] for _, entries in panels]
    signed = better * np.array(ranked, float)
    behind = np.fmax.reduce(signed, 1, keepdims=True) - signed
    # A floor on the scale keeps a flat surface even.
    limit = max(200 * 10.0**-metric.digits, np.nan_to_num(behind).max())
    for axes, (heading, entries), gaps in zip(grid.axes, panels, behind, strict=True):
        texts = np.array(list(map(_text, entries))).reshape(shape).tolist()
        mesh = heatmap(
            axes, gaps.reshape(shape), texts, down[1], across[1], cmap=_DARK_FIRST, vmin=0, vmax=limit
        )
        is_symbol = len(down[0]) == 1
        axes.set_xlabel(style.short(across[0], 26))
        axes.set_ylabel(
            style.short(down[0], 20), rotation=0 if is_symbol else 90, ha="right" if is_symbol else "center"
        )
        grid.entitle(axes, *heading)
    if bar:
        grid.colour_bar(mesh, "Behind the best" if metric.better else "Below the highest")
    return grid.figure


def _text(entry: Entry) -> str:
    if entry.value is None:
        return entry.text.replace(" ", "\n")
    return entry.number if entry.competes else f"({entry.number})"
