"""Figures in which single test rows can be seen: embeddings, and the opinions of one sample's views."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from benchmark._report.figures import style

MOST_NAMED_CLASSES = 12
PERPLEXITY = 30
_FEWEST_POINTS = 4

_SHARES = {"True class": "#4477AA", "Top wrong class": "#EEAA99", "Others": "#E4E4E4"}
_DOUBT: dict[str, Any] = {
    "marker": "D",
    "markersize": 3.5,
    "color": "black",
    "markeredgecolor": "white",
    "linestyle": "",
}


@dataclass(frozen=True)
class Cloud:
    vectors: np.ndarray  # [rows, width]
    labels: np.ndarray  # [rows]


def draw_embeddings(
    panels: Sequence[tuple[style.Heading, Cloud | None]], across: int, classes: Sequence[str], wide: bool
) -> Figure:
    """`across` panels belong together. `classes` are for the legend, and may be empty."""
    width, most = (style.PAGE, 6) if wide else (style.COLUMN, 3)
    columns = style.grid_for(across if across > 1 else len(panels), most)
    side = min(2.4, width / columns - 0.16)
    grid = style.Panels(len(panels), columns, width, side, legend=classes, left=0.06, below=0.04)
    for axes, (heading, cloud) in zip(grid.axes, panels, strict=True):
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=style.GREY, linewidth=0.4)
        grid.entitle(axes, *heading)
        if cloud is None or len(cloud.labels) < _FEWEST_POINTS:
            style.say(axes, "no predictions" if cloud is None else "too few rows")
            continue
        points = _embedded(cloud.vectors)
        size = side + (2.2 if len(points) < 150 else 1.2)
        for label in np.unique(cloud.labels):
            axes.plot(*points[cloud.labels == label].T, markersize=size, **style.class_style(label))
    if classes:
        grid.legend([Line2D([], [], markersize=4, **style.class_style(i)) for i in range(len(classes))], 0.6)
    return grid.figure


def _embedded(vectors: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE  # It is slow to import.

    has_axes = vectors.shape[1] > 1 and np.ptp(vectors, axis=0).any()
    perplexity = min(PERPLEXITY, (len(vectors) - 1) / 3)
    return TSNE(perplexity=perplexity, init="pca" if has_axes else "random", random_state=0).fit_transform(
        vectors
    )


@dataclass(frozen=True)
class Opinions:
    """What a method says of one sample under one condition. The fused opinion is last."""

    condition: str
    probabilities: np.ndarray  # [opinions, classes]. NaN where the method gives none.
    uncertainty: np.ndarray  # [opinions]. Likewise.
    absent: Sequence[int]  # The views that the sample lacked.


@dataclass(frozen=True)
class Case:
    heading: style.Heading
    label: int
    under: Sequence[Opinions]


def draw_cases(cases: Sequence[Case], views: Sequence[str], classes: Sequence[str], wide: bool) -> Figure:
    """A line of panels for each case, and a bar for each opinion."""
    names, columns = [*(style.short(name, 14) for name in views), "Fused"], len(cases[0].under)
    grid = style.Panels(
        len(cases) * columns,
        columns,
        style.PAGE if wide else style.COLUMN,
        0.135 * len(names),
        legend=[*_SHARES, "Uncertainty"],
        left=0.06,
        below=0.28 if wide or columns < 3 else 0.39,
        indent=0.04 + 0.06 * max(map(len, names)),
        legend_columns=4,
    )
    for number, case in enumerate(cases):
        line = grid.axes[number * columns : (number + 1) * columns]
        for axes, opinions in zip(line, case.under, strict=True):
            _bars(axes, opinions, case.label, classes)
        line[0].set_yticks(range(len(names)), names)
        grid.head(line[0], case.heading)
    grid.legend([*(Patch(color=colour) for colour in _SHARES.values()), Line2D([], [], **_DOUBT)], 0.7)
    return grid.figure


def _bars(axes: Axes, opinions: Opinions, label: int, classes: Sequence[str]) -> None:
    chances, lines = opinions.probabilities, np.arange(len(opinions.probabilities))
    wrong = np.where(np.arange(len(classes)) == label, -1, np.nan_to_num(chances)).argmax(1)
    true, rival = chances[:, label], chances[lines, wrong]
    shares = np.stack([true, rival, 1 - true - rival])
    starts = np.stack([np.zeros_like(true), true, true + rival])
    for share, start, colour in zip(shares, starts, _SHARES.values(), strict=True):
        axes.barh(lines, share, 0.8, left=start, color=colour, linewidth=0)
    inches = axes.get_position().width * axes.figure.get_figwidth()  # type: ignore[union-attr]
    for i in lines.tolist():
        if i in opinions.absent:
            axes.text(0.99, i, "absent", ha="right", va="center", fontsize=6, style="italic")
        elif rival[i] > true[i] and (room := int(rival[i] * inches / 0.055)):
            name = style.short(classes[wrong[i]], room)
            axes.text(
                true[i] + rival[i] / 2, i, name, ha="center", va="center_baseline", fontsize=6, zorder=4
            )
    axes.plot(opinions.uncertainty, lines, markeredgewidth=0.4, clip_on=False, zorder=3, **_DOUBT)
    axes.axhline(lines[-1] - 0.5, color="black", linewidth=0.5)
    axes.set(xlim=(0, 1), ylim=(len(lines) - 0.45, -0.5), yticks=[])
    lines_of_title = textwrap.fill(opinions.condition, int(16 * inches) + 2, max_lines=2, placeholder="…")
    axes.set_xlabel(lines_of_title, fontsize=7, labelpad=1)
    axes.set_xticks((0, 0.5, 1), ("0", "0.5", "1"))
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)
