"""Learning curves: the loss terms and the accuracy of each cell, against the epoch."""

import logging
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from benchmark._analysis.export import labelled_cells
from benchmark._analysis.loading import Loaded
from benchmark._analysis.numbers import counted
from benchmark._analysis.runs import Run
from benchmark._errors import BenchError
from benchmark._report.document import Chart
from benchmark._report.figures import style

log = logging.getLogger("benchmark")

BANDS = "Bands reach from the lowest run to the highest."
_MOST_CELLS = 60
_MOST_EPOCHS_MARKED = 12
_LINE = 0.125  # Inches for a line of small type.

Curves = Mapping[str, np.ndarray]  # By name, each [runs, epochs].


def learning_curves(loaded: Loaded, logarithmic: bool = False) -> Chart:
    """Those of every cell. The figure stands alone, so it holds its caption."""
    cells = {f"{label} on {dataset}": cell for label, _, dataset, cell in labelled_cells(loaded)}
    found = {title: curves_of(cell.finished) for title, cell in cells.items()}
    drawn = [
        (style.Heading(f"{title} ({counted(max(map(len, curves.values())), 'run')})"), curves)
        for title, curves in found.items()
        if curves
    ]
    if not drawn:
        raise BenchError("none of these runs has a curve: only a finished neural method has epochs")
    if len(drawn) > _MOST_CELLS:
        raise BenchError(f"{len(drawn)} cells are too many to draw: choose some with --methods or --datasets")
    if lacking := [title for title, curves in found.items() if not curves]:
        log.warning("No curves, for lack of epochs or of a finished run: %s", ", ".join(lacking))
    datasets = (run.record.dataset for cell in cells.values() for run in cell.finished)
    caveats = dict.fromkeys(f"{info.title}: {info.caveat}" for info in datasets if info.caveat)
    caption = " ".join(["Lines are means over runs.", BANDS, *caveats])
    draw = partial(draw_curves, drawn, len(drawn) > 1, logarithmic, caption)
    return Chart("curves", "Learning curves", caption, draw)


def curves_of(runs: Iterable[Run]) -> Curves:
    """Where runs differ in length, the shorter ones end in NaN."""
    lines = defaultdict(list)
    for run in runs:
        for name, values in run.curves().items():
            lines[name].append(values)
    epochs = max((len(values) for each in lines.values() for values in each), default=0)
    return {
        name: np.stack([np.pad(values, (0, epochs - len(values)), constant_values=np.nan) for values in each])
        for name, each in lines.items()
    }


def draw_curves(
    cells: Sequence[tuple[style.Heading, Curves]], wide: bool, logarithmic: bool, footer: str = ""
) -> Figure:
    """Each cell has a pair of panels as wide as a column, with their legends below them."""
    terms = max(sum(name.startswith("loss/") for name in curves) for _, curves in cells)
    width = style.PAGE if wide else style.COLUMN
    footnote = textwrap.wrap(footer, int(18 * width))
    below = 0.36 + _LINE * max(1, -(-terms // 2))
    grid = style.Panels(
        2 * len(cells), 4 if wide else 2, width, 0.95, left=0.46, below=below, foot=_LINE * len(footnote)
    )
    for (heading, curves), left, right in zip(cells, grid.axes[::2], grid.axes[1::2], strict=True):
        losses = {name.removeprefix("loss/"): v for name, v in curves.items() if name.startswith("loss/")}
        accuracies = {name.removesuffix("_accuracy"): v for name, v in curves.items() if "/" not in name}
        _panel(left, losses, "Loss")
        _panel(right, accuracies, "Accuracy (%)")
        grid.head(left, heading)
        if logarithmic and any((values > 0).any() for values in losses.values()):
            _logarithmic(left)
    if footnote:
        grid.figure.text(0.01, 0.04 / grid.figure.get_figheight(), "\n".join(footnote), fontsize=7)
    return grid.figure


def _logarithmic(axes: Axes) -> None:
    """Matplotlib's own labels for such an axis need mathematical text, which is turned off."""
    axes.set_yscale("log", nonpositive="mask")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 30 * low else (1, 2, 5), numticks=6))
    axes.yaxis.set_major_formatter(
        lambda value, _: f"{value:g}" if value >= 0.01 else f"{value:.0e}".replace("-0", "-")
    )
    axes.minorticks_off()


def _panel(axes: Axes, curves: Curves, label: str) -> None:
    for index, stacked in enumerate(curves.values()):
        values, epochs = np.ma.masked_invalid(stacked), np.arange(1, stacked.shape[1] + 1)
        look = style.series_style(index)
        axes.fill_between(epochs, values.min(0), values.max(0), color=look["color"], alpha=0.15, linewidth=0)
        axes.plot(epochs, values.mean(0), marker="o" if len(epochs) <= _MOST_EPOCHS_MARKED else "", **look)
    axes.set(xlabel="Epoch", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    legend = axes.legend(
        axes.lines,
        ["label"] * len(curves),
        loc="upper center",
        bbox_to_anchor=(0.38, -0.3),
        ncols=2,
        fontsize=6.5,
        borderaxespad=0,
        labelspacing=0.3,
        columnspacing=0.7,
        handlelength=1.7,
        handletextpad=0.3,
    )
    for text, name in zip(legend.get_texts(), curves, strict=True):
        text.set_text(style.short(name, 14))  # Set afterwards: a label that starts with "_" would be hidden.
