"""Learning curves: the loss terms and the accuracy of each cell, against the epoch."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from benchmark._analysis.cells import Cell
from benchmark._analysis.export import labelled_cells
from benchmark._analysis.loading import Loaded
from benchmark._analysis.numbers import counted
from benchmark._errors import BenchError
from benchmark._report.document import Chart
from benchmark._report.figures.style import PAGE, Panels, series_style, short

log = logging.getLogger("benchmark")

_MOST_CELLS = 60
_MOST_IN_ONE_COLUMN = 12
_MOST_EPOCHS_MARKED = 12

Curves = Mapping[str, np.ndarray]  # By name, each [runs, epochs].


def learning_curves(loaded: Loaded, logarithmic: bool = False) -> Chart:
    found = {f"{label} on {dataset}": _curves_of(cell) for label, _, dataset, cell in labelled_cells(loaded)}
    drawn = {title: curves for title, curves in found.items() if curves}
    if not drawn:
        raise BenchError("none of these runs has a curve: only a finished neural method has epochs")
    if len(drawn) > _MOST_CELLS:
        raise BenchError(f"{len(drawn)} cells are too many to draw: choose some with --methods or --datasets")
    if lacking := [title for title in found if title not in drawn]:
        log.warning("No curves, for lack of epochs or of a finished run: %s", ", ".join(lacking))
    datasets = (run.record.dataset for *_, cell in labelled_cells(loaded) for run in cell.finished)
    caveats = dict.fromkeys(f"{info.title}: {info.caveat}" for info in datasets if info.caveat)
    caption = "\n".join(
        ["Lines are means over runs, and bands reach from the lowest run to the highest.", *caveats]
    )
    return Chart("curves", "Learning curves", caption, lambda: _draw(drawn, caption, logarithmic))


def _curves_of(cell: Cell) -> Curves:
    """Where runs differ in length, the shorter ones end in NaN."""
    lines = defaultdict(list)
    for run in cell.finished:
        for name, values in run.curves().items():
            lines[name].append(values)
    epochs = max((len(values) for each in lines.values() for values in each), default=0)
    return {
        name: np.stack([np.pad(values, (0, epochs - len(values)), constant_values=np.nan) for values in each])
        for name, each in lines.items()
    }


def _draw(cells: Mapping[str, Curves], caption: str, logarithmic: bool) -> Figure:
    across = 1 if len(cells) <= _MOST_IN_ONE_COLUMN else 2
    panels = Panels(
        2 * len(cells), 2 * across, across * PAGE, 1.5, left=0.55, below=0.55 + 0.13 * caption.count("\n")
    )
    for (title, curves), left, right in zip(cells.items(), panels.axes[::2], panels.axes[1::2], strict=True):
        losses = {name.removeprefix("loss/"): v for name, v in curves.items() if name.startswith("loss/")}
        accuracies = {name.removesuffix("_accuracy"): v for name, v in curves.items() if "/" not in name}
        runs = max(map(len, curves.values()))
        _panel(left, losses, "Loss")
        _panel(right, accuracies, "Accuracy (%)")
        left.set_title(f"{short(title, 100)} ({counted(runs, 'run')})", loc="left", weight="bold")
        if logarithmic and any((values > 0).any() for values in losses.values()):
            left.set_yscale("log", nonpositive="mask")
    panels.figure.text(0.55 / (across * PAGE), 0.05 / panels.figure.get_figheight(), caption, fontsize=7)
    return panels.figure


def _panel(axes: Axes, curves: Curves, label: str) -> None:
    for index, stacked in enumerate(curves.values()):
        values, epochs = np.ma.masked_invalid(stacked), np.arange(1, stacked.shape[1] + 1)
        style = series_style(index)
        axes.fill_between(epochs, values.min(0), values.max(0), color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(epochs, values.mean(0), marker="o" if len(epochs) <= _MOST_EPOCHS_MARKED else "", **style)
    axes.set(xlabel="Epoch", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    _legend(axes, list(curves))


def _legend(axes: Axes, names: Sequence[str]) -> None:
    legend = axes.legend(axes.lines, ["label"] * len(names), loc="best", ncols=1 + len(names) // 6)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(short(name, 30))  # Set afterwards: a label that starts with "_" would be hidden.
