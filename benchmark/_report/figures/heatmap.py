"""A grid of coloured cells with their numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from benchmark._report.figures.style import short

_MOST_NUMBERED = 8  # Columns.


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
        size = 7 if len(columns) <= 4 else 6
        axes.text(j + 0.5, i + 0.5, texts[i][j], ha="center", va="center", color=colour, fontsize=size)
    axes.set_xticks(np.arange(len(columns)) + 0.5, [short(label, 9) for label in columns])
    axes.set_yticks(np.arange(len(rows)) + 0.5, [short(label, 8) for label in rows])
    axes.set_ylim(len(rows), 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return mesh
