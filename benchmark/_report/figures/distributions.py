"""Figures of single test rows: reliability diagrams, and densities of the uncertainty."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmark._report.figures import style
from benchmark._report.figures.pooling import density
from benchmark.metrics.calibration import bin_totals

FEWEST_IN_BIN = 5
SHOWN = 0.97  # The share of each density that its panel must reach.

Look = Mapping[str, Any]
Scored = tuple[np.ndarray, np.ndarray]  # Each test row's score, and whether it was classified correctly.


def reliability_line(axes: Axes, scored: Scored, bins: int, look: Look) -> None:
    rows, scores, hits = bin_totals(*scored, bins)
    full = rows >= FEWEST_IN_BIN
    axes.plot(scores[full] / rows[full], hits[full] / rows[full], **look)


def draw_reliability(
    panels: Sequence[tuple[str, Sequence[Scored | None]]],
    titles: Sequence[str],
    looks: Sequence[Look],
    score: str,
    bins: int,
    wide: bool,
) -> Figure:
    """Each panel is a title and a line for each of `titles`, if there are predictions for it."""
    columns, width = style.arrangement(len(panels), wide)
    grid = style.Panels(len(panels), columns, width, 1.8 if columns == 1 else 1.15, legend=titles, left=0.42)
    for axes, (title, lines) in zip(grid.axes, panels, strict=True):
        for scored, look in zip(lines, looks, strict=True):
            if scored is None:
                axes.plot([], [], **look)
            else:
                reliability_line(axes, scored, bins, look)
        if all(scored is None for scored in lines):
            style.say(axes, "no predictions")
        axes.plot((0, 1), (0, 1), color=style.GREY, linewidth=0.5, zorder=0)
        axes.set(xlabel=score, ylabel="Accuracy", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        axes.set(xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        grid.entitle(axes, title)
    grid.legend(grid.axes[0].lines[:-1])
    return grid.figure


def upper_limit(samples: Sequence[np.ndarray]) -> float:
    """Where an axis of uncertainty ends, so that small values can still be told apart."""
    reach = max((np.quantile(values, SHOWN) for values in samples), default=1)
    return next((limit for limit in (0.02, 0.1, 0.2, 0.4) if reach < limit), 1)


def draw_densities(
    panels: Sequence[tuple[style.Heading, Sequence[np.ndarray | None]]],
    titles: Sequence[str],
    looks: Sequence[Look],
    wide: bool,
) -> Figure:
    columns, width = style.arrangement(len(panels), wide)
    grid = style.Panels(len(panels), columns, width, 1.4 if columns == 1 else 0.95, legend=titles, left=0.42)
    for axes, (title, samples) in zip(grid.axes, panels, strict=True):
        top = upper_limit([values for values in samples if values is not None])
        for values, look in zip(samples, looks, strict=True):
            if values is None:
                axes.plot([], [], **look)
            else:
                x, y = density(values[values <= top], 0, top)
                axes.plot(x, y / y.max(), **look)
        if all(values is None for values in samples):
            style.say(axes, "no predictions")
        axes.set(xlabel="Uncertainty", ylabel="Density", xlim=(0, top), ylim=(0, 1.05))
        axes.set(xticks=(0, top / 2, top), yticks=(0, 0.5, 1))
        grid.entitle(axes, *title)
    grid.legend(grid.axes[0].lines)
    return grid.figure
