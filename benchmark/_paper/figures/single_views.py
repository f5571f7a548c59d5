"""The paper's motivation: what single views say about their own uncertainty."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from benchmark._analysis.numbers import listed
from benchmark._files import safe_name
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import Chart
from benchmark._report.figures import style
from benchmark._report.figures.distributions import FEWEST_IN_BIN, reliability_line
from benchmark._report.figures.pooling import density, pooled
from benchmark._report.ledger import Ledger

_LEAST_EVIDENCE = 0.1
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_ARRAYS = {"labels": 0, "view_probabilities": 1, "view_uncertainty": 1}

Outputs = Mapping[str, np.ndarray]


def branch_depth(scope: PaperScope) -> list[Chart]:
    """Figure 1b."""
    item = paper.ITEMS["figure1b"]
    for dataset in scope.candidates("figure1b"):
        ledger = Ledger(scope)
        rows = scope.family(item.methods[0], [variant.settings for variant in item.variants], [dataset])
        found = {
            variant.title: arrays["view_uncertainty"][0].astype(np.float64)
            for variant, row in zip(item.variants, rows, strict=False)
            if (arrays := pooled(ledger, row, dataset, {"view_uncertainty": 1}))
        }
        if len(found) > 1:
            info = scope.results.datasets[dataset]
            about = (
                f"The same test rows of one view of {scope.dataset_title(dataset)} ({info.view_names[0]}), "
                f"through branches of {scope.title(rows[0])} that differ only in depth. "
                f"Total evidence is K/u − K, and is drawn no lower than {_LEAST_EVIDENCE}."
            )
            title = "Branch depth changes evidence and uncertainty, as in the paper's Figure 1b"
            draw = partial(_draw_depths, found, len(info.class_names))
            return [Chart("figure1b", title, ledger.caption(about, "Pooled over"), draw)]
    return []


def _draw_depths(uncertainties: Mapping[str, np.ndarray], classes: int) -> Figure:
    panels = style.Panels(2, 2, style.COLUMN, legend=list(uncertainties), left=0.42)
    left, right = panels.axes
    exponents = [
        np.log10(np.maximum(classes / np.maximum(u, 1e-12) - classes, _LEAST_EVIDENCE))
        for u in uncertainties.values()
    ]
    low, high = (
        np.floor(min(e.min() for e in exponents)),
        np.ceil(max(e.max() for e in exponents) + 0.1),
    )
    for i, (exponent, uncertainty) in enumerate(zip(exponents, uncertainties.values(), strict=True)):
        left.plot(*density(exponent, low, high), **style.series_style(i))
        right.plot(*density(uncertainty), **style.series_style(i))
    left.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    left.xaxis.set_major_formatter(
        FuncFormatter(lambda exponent, _: "10" + f"{exponent:.0f}".translate(_SUPERSCRIPTS))
    )
    left.set(xlabel="Total evidence", ylabel="Density", xlim=(low, high), ylim=(0, None))
    right.set(xlabel="Uncertainty u", ylabel="Density", xlim=(0, 1), ylim=(0, None), xticks=(0, 0.5, 1))
    panels.legend(left.lines)
    return panels.figure


def view_calibration(scope: PaperScope, item: str) -> list[Chart]:
    """Figure 1c, for one dataset at column width, or Figure 6, with a figure for each dataset."""
    is_small = item == "figure1c"
    most = 1 if is_small else max(len(paper.ITEMS[item].datasets), len(scope.wanted(item)))
    charts: list[Chart] = []
    for dataset in scope.candidates(item):
        ledger = Ledger(scope)
        found = {
            scope.title(row): arrays
            for row in scope.item_rows(item)
            if (arrays := pooled(ledger, row, dataset, _ARRAYS))
        }
        if not found:
            continue
        about = (
            f"For each view of {listed(found)}: the density of its uncertainty, and its accuracy against its "
            f"largest probability and against its uncertainty, in {scope.options.bins} bins. Bins with fewer "
            f"than {FEWEST_IN_BIN} rows are left out, and the grey line is perfect calibration."
        )
        place = f"{scope.dataset_title(dataset)}, as in the paper's Figure {item.removeprefix('figure')}"
        draw = partial(
            _draw_views, found, scope.results.datasets[dataset].view_names, scope.options.bins, is_small
        )
        name = item if is_small else f"{item}-{safe_name(dataset)}"
        charts.append(
            Chart(name, f"Calibration of single views on {place}", ledger.caption(about, "Pooled over"), draw)
        )
        if len(charts) == most:
            break
    return charts


def _draw_views(methods: Mapping[str, Outputs], names: Sequence[str], bins: int, is_small: bool) -> Figure:
    views = max(len(arrays["view_uncertainty"]) for arrays in methods.values())
    labels = [*names, *(f"branch {i + 1}" for i in range(len(names), views))][:views]
    count = len(methods)
    if is_small:
        panels = style.Panels(
            3 * count, count, style.COLUMN * max(1, count / 2), 0.95, legend=labels, left=0.42
        )
        groups = [panels.axes[i::count] for i in range(count)]
    else:
        panels = style.Panels(3 * count, 3, style.PAGE, legend=labels)
        groups = [panels.axes[3 * i : 3 * i + 3] for i in range(count)]
    for (title, arrays), (spread, by_probability, by_uncertainty) in zip(
        methods.items(), groups, strict=True
    ):
        by_probability.plot((0, 1), (0, 1), color=style.GREY, linewidth=0.6)
        by_uncertainty.plot((0, 1), (1, 0), color=style.GREY, linewidth=0.6)
        for view, (p, u) in enumerate(
            zip(arrays["view_probabilities"], arrays["view_uncertainty"], strict=False)
        ):
            correct = p.argmax(-1) == arrays["labels"]
            spread.plot(*density(u), **style.series_style(view))
            look = style.series_style(view) | {"marker": "o", "markersize": 1.8}
            reliability_line(by_probability, (p.max(-1), correct), bins, look)
            reliability_line(by_uncertainty, (u, correct), bins, look)
        spread.set(xlabel="Uncertainty u", ylabel="Density", ylim=(0, None))
        by_probability.set(xlabel="Largest probability")
        by_uncertainty.set(xlabel="Uncertainty u")
        for axes in (by_probability, by_uncertainty):
            axes.set(ylabel="Accuracy", ylim=(-0.03, 1.03), yticks=(0, 0.5, 1))
        for axes in (spread, by_probability, by_uncertainty):
            axes.set(title=style.short(title, 22 if is_small else 32), xlim=(0, 1), xticks=(0, 0.5, 1))
    panels.legend(max((group[0].lines for group in groups), key=len))
    return panels.figure
