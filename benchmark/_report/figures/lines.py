"""A metric against a level or a setting: one line for each row, and one panel for each dataset."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmark._report.document import Entry
from benchmark._report.figures import style

_MOST_TICK_CHARACTERS = 15  # For each inch of a panel's width. Beyond that the labels slant.


@dataclass(frozen=True)
class Steps:
    """The horizontal axis."""

    title: str
    labels: Sequence[str]
    numbers: Sequence[float | None]  # None for a step that is no number, such as clean.

    @property
    def is_to_scale(self) -> bool:
        """Whether the steps are numbers that lie far enough apart on a linear axis to be labelled."""
        numbers = [number for number in self.numbers if number is not None]
        if len(numbers) < max(2, len(self.numbers)):
            return False
        return bool(np.diff(numbers).min() >= 0.15 * (numbers[-1] - numbers[0]) > 0)

    @property
    def positions(self) -> np.ndarray:
        return np.array(self.numbers, float) if self.is_to_scale else np.arange(len(self.labels), dtype=float)

    @property
    def are_uneven(self) -> bool:
        """Whether equal distances on the axis stand for unequal steps."""
        return len(self.labels) > 2 and not self.is_to_scale


@dataclass(frozen=True)
class LinePanel:
    title: str
    metric: str  # Its title.
    lines: Sequence[Sequence[Entry]]  # [rows][steps]


def draw_lines(
    panels: Sequence[LinePanel],
    steps: Steps,
    titles: Sequence[str],
    looks: Sequence[Mapping[str, Any]],
    wide: bool,
) -> Figure:
    labels = [textwrap.fill(style.short(panel.metric, 46), 24) for panel in panels]
    left = 0.5 + 0.12 * max(label.count("\n") for label in labels)
    columns, width = style.arrangement(len(panels), wide)
    ticks = [style.short(label, 10) for label in steps.labels]
    is_crowded = sum(len(tick) + 1 for tick in ticks) > _MOST_TICK_CHARACTERS * (width / columns - left) + 2
    grid = style.Panels(
        len(panels),
        columns,
        width,
        1.5 if columns == 1 else 1.2,
        legend=titles,
        left=left,
        below=0.38 + (0.04 * max(map(len, ticks)) if is_crowded else 0),
    )
    x = steps.positions
    margin = 0.08 * (np.ptp(x) or 1)
    for axes, panel, label in zip(grid.axes, panels, labels, strict=True):
        for line, look in zip(panel.lines, looks, strict=True):
            values = np.array([entry.value for entry in line], float)
            spreads = np.array([entry.spread or 0 for entry in line])
            axes.plot(x, values, **look)
            axes.vlines(x, values - spreads, values + spreads, color=look["color"], linewidth=0.6)
        if all(entry.value is None for line in panel.lines for entry in line):
            style.say(axes, "no values")
        axes.set_xticks(x, ticks, rotation=45 if is_crowded else 0)
        axes.set(xlabel=style.short(steps.title, 30), ylabel=label, xlim=(x[0] - margin, x[-1] + margin))
        grid.entitle(axes, panel.title)
    grid.legend(grid.axes[0].lines)
    return grid.figure
