"""Sizes, colours and layout that the figures share. Colour never carries a meaning on its own."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmark._report.render.plain_text import one_line

COLUMN, PAGE = 3.4, 7.0  # Inches.
GREY = "#777777"

# Paul Tol's palette, which suits colour-blind readers.
_SERIES_COLOURS = ("#332288", "#44AA99", "#CC6677", "#999933", "#4477AA", "#AA4499", "#117733", "#882255")
_MARKERS = "osD^vPX"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)))
_CLASS_COLOURS = (*_SERIES_COLOURS, "#88CCEE", "#EE7733", "#222222")
# No other line is red or thick.
OURS = {"color": "#D7191C", "linestyle": "-", "linewidth": 2.0, "marker": "*", "markersize": 6, "zorder": 3}


class Heading(NamedTuple):
    """A panel's title."""

    text: str
    is_ours: bool = False


def class_style(label: int) -> dict[str, Any]:
    """For points. No two of the first 77 look alike."""
    colour, marker = _CLASS_COLOURS[label % len(_CLASS_COLOURS)], _MARKERS[label % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markeredgewidth": 0, "linestyle": ""}


def series_style(index: int) -> dict[str, Any]:
    """For views, depths and noise levels."""
    return {
        "color": _SERIES_COLOURS[index % len(_SERIES_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def line_style(index: int) -> dict[str, Any]:
    """For the rows of one figure. No two of the first 42 look alike in greyscale."""
    return series_style(index) | {
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 3.5,
        "markeredgewidth": 0.8,
        **({"markerfacecolor": "white"} if index % 2 else {}),
    }


def arrangement(panels: int, wide: bool) -> tuple[int, float]:
    """How many panels stand side by side, and the figure's width."""
    return grid_for(panels, 4 if wide else 2), PAGE if wide else COLUMN


def say(axes: Axes, words: str) -> None:
    """In the middle of a panel that has nothing to show."""
    axes.text(0.5, 0.5, words, ha="center", va="center", color=GREY, transform=axes.transAxes)


def placeholder(words: str) -> Figure:
    """Keeps a figure's place in a manuscript until there is something to draw."""
    figure = Figure(figsize=(COLUMN, 1))
    figure.text(0.5, 0.5, words, ha="center", va="center", color=GREY)
    return figure


def short(text: str, length: int) -> str:
    text = one_line(text)
    return text if len(text) <= length else text[: length - 1] + "…"


class Panels:
    """A grid of axes with fixed margins, which draws several times faster than an automatic layout."""

    def __init__(
        self,
        count: int,
        columns: int,
        width: float,
        height: float = 1.15,
        *,
        legend: Sequence[str] = (),
        left: float = 0.48,
        right: float = 0.0,
        below: float = 0.38,
        indent: float = 0.0,
        foot: float = 0.0,
        legend_columns: int = 0,
    ) -> None:
        """`height` is a panel's, and `left` and `below` are the margins of each, all in inches.

        `indent`, `right` and `foot` are margins of the whole grid.
        """
        self._labels = [short(label, 50) for label in legend]
        longest = max(map(len, self._labels), default=1)
        fitting = legend_columns or max(1, int(width / (0.4 + 0.056 * longest)))
        self._legend_columns = grid_for(max(1, len(legend)), fitting)
        head = 0.15 * -(-len(legend) // self._legend_columns) + (0.06 if legend else 0)
        above, gap, rows = 0.24, 0.12, -(-count // columns)
        total = head + foot + rows * (above + height + below)
        self.figure = Figure(figsize=(width, total))
        step = (width - indent - right) / columns
        self.axes: list[Axes] = [
            self.figure.add_axes(
                (
                    (indent + i % columns * step + left) / width,
                    ((rows - 1 - i // columns) * (above + height + below) + below + foot) / total,
                    (step - left - gap) / width,
                    height / total,
                )
            )
            for i in range(count)
        ]

    def legend(self, handles: Sequence[Any], length: float = 2.3) -> None:
        legend = self.figure.legend(
            handles,
            ["label"] * len(handles),
            loc="upper center",
            ncols=self._legend_columns,
            borderaxespad=0.1,
            columnspacing=1.0,
            handlelength=length,
            handletextpad=0.5,
        )
        for text, label, handle in zip(legend.get_texts(), self._labels, handles, strict=True):
            text.set_text(label)  # Set afterwards, because a label that starts with "_" would be hidden.
            if handle.get_linewidth() == OURS["linewidth"]:
                text.set_fontweight("bold")

    def head(self, axes: Axes, heading: Heading) -> None:
        """A title for `axes` and the panels to its right."""
        lines = textwrap.wrap(one_line(heading.text), 46, max_lines=2, placeholder="…")
        size, weight = 6.5 if lines[1:] else 8, "bold" if heading.is_ours else "normal"
        axes.set_title("\n".join(lines), loc="left", fontsize=size, weight=weight, pad=2 if lines[1:] else 4)

    def entitle(self, axes: Axes, title: str, is_ours: bool = False) -> None:
        """A long title takes two lines of smaller type."""
        room = int(15 * (axes.get_position().width * self.figure.get_figwidth() + 0.2))
        if len(title := one_line(title)) <= room:
            axes.set_title(title)
        else:
            axes.set_title(textwrap.fill(title, room + 4, max_lines=2, placeholder="…"), fontsize=6.5, pad=2)
        if is_ours:
            axes.title.set_fontweight("bold")

    def colour_bar(self, image: Any, label: str) -> None:
        """In the margin given as `right`, beside the first row."""
        box, width = self.axes[0].get_position(), self.figure.get_figwidth()
        axes = self.figure.add_axes((1 - 0.62 / width, box.y0, 0.08 / width, box.height))
        self.figure.colorbar(image, cax=axes, label=label)


def grid_for(count: int, most: int) -> int:
    """The columns of an even grid of `count` panels, at `most` to a row."""
    return -(-count // -(-count // most))
