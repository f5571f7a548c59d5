"""How uncertainty and accuracy answer Gaussian noise."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.rows import Row
from benchmark._files import safe_name
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import Chart
from benchmark._report.figures import style
from benchmark._report.figures.distributions import SHOWN, upper_limit
from benchmark._report.figures.pooling import conditions_of, density, pooled
from benchmark._report.ledger import Ledger, listed
from benchmark._report.wording import NOISE, NOISE_TEST

_LEVELS = {CLEAN: "clean", **NOISE}
_METRICS = ("accuracy", "mean_uncertainty")


def densities(scope: PaperScope) -> list[Chart]:
    """Figure 3, for the paper's method and for each new one."""
    charts = []
    for row in scope.item_rows("figure3", newcomers=True):
        ledger, found = Ledger(scope), {}
        for dataset in scope.examples("figure3", [row]):
            if arrays := pooled(ledger, row, dataset, {"uncertainty": 1}):
                by_name = dict(zip(conditions_of(ledger, row, dataset), arrays["uncertainty"], strict=True))
                if by_name.keys() >= _LEVELS.keys():
                    found[scope.dataset_title(dataset)] = [by_name[condition] for condition in _LEVELS]
        if found:
            name = "figure3" if row.method == paper.METHOD else f"figure3-of-{safe_name(row.method)}"
            title = f"Uncertainty of {scope.title(row)} under noise, as in the paper's Figure 3"
            caption = ledger.caption(
                f"{NOISE_TEST} Each density is scaled to a peak of 1. A panel that ends before u = 1 "
                f"holds at least {SHOWN:.0%} of each.",
                "Pooled over",
            )
            charts.append(Chart(name, title, caption, partial(_draw_densities, found)))
    return charts


def _draw_densities(datasets: Mapping[str, Sequence[np.ndarray]]) -> Figure:
    columns = min(2, len(datasets)) if len(datasets) <= 4 else 4
    width = style.PAGE if columns > 2 else style.COLUMN
    panels = style.Panels(len(datasets), columns, width, 0.95, legend=list(_LEVELS.values()), left=0.42)
    for axes, (title, (clean, *noisy)) in zip(panels.axes, datasets.items(), strict=True):
        top = upper_limit([clean, *noisy])
        x, y = density(clean[clean <= top], 0, top)
        handles = [axes.fill_between(x, y / y.max(), color="#DDDDDD", linewidth=0)]
        for i, values in enumerate(noisy):
            x, y = density(values[values <= top], 0, top)
            axes.plot(x, y / y.max(), **style.series_style(i))
        axes.set(title=style.short(title, 20), xlabel="Uncertainty u", ylabel="Density")
        axes.set(xlim=(0, top), ylim=(0, 1.05), xticks=(0, top / 2, top), yticks=(0, 0.5, 1))
    panels.legend([*handles, *panels.axes[0].lines])
    return panels.figure


def curves(scope: PaperScope) -> list[Chart]:
    """The methods of the paper's robustness table and the new ones, averaged over their shared datasets."""
    ledger = Ledger(scope)

    def is_scored(row: Row, dataset: str) -> bool:
        cell = scope.cell(row, dataset)
        return all(cell.comparable(level) and cell.values(scope.rule, "accuracy", level) for level in _LEVELS)

    candidates = scope.item_rows("table3", newcomers=True)
    rows = [row for row in candidates if any(is_scored(row, dataset) for dataset in scope.datasets)]
    datasets = [dataset for dataset in scope.datasets if all(is_scored(row, dataset) for row in rows)]
    if len(rows) < 2 or not datasets:
        return []

    def mean(row: Row, metric: str, condition: str) -> float:
        found = [ledger.values(row, dataset, metric, condition) for dataset in datasets]
        return fmean(fmean(values.values()) for values in found) if all(found) else np.nan

    means = np.array(
        [[[mean(row, metric, level) for level in _LEVELS] for metric in _METRICS] for row in rows]
    )
    about = f"{NOISE_TEST} Means over {listed(map(scope.dataset_title, datasets))}."
    draw = partial(_draw_curves, [row.method for row in rows], [scope.title(row) for row in rows], means)
    return [Chart("figure3-curves", "Accuracy and uncertainty under noise", ledger.caption(about), draw)]


def _draw_curves(methods: Sequence[str], titles: Sequence[str], means: np.ndarray) -> Figure:
    """`means` is [methods, metrics, levels]."""
    panels = style.Panels(len(_METRICS), len(_METRICS), style.COLUMN, legend=titles, left=0.44)
    labels = ["0", *(condition.removeprefix("noise-") for condition in NOISE)]
    for axes, metric, lines in zip(panels.axes, _METRICS, means.swapaxes(0, 1), strict=True):
        for look, line in zip(style.method_styles(paper.LINEUP, methods), lines, strict=True):
            axes.plot(line, **look)
        axes.set_xticks(range(len(labels)), labels)
        axes.set(
            xlabel="Noise σ",
            ylabel=metric_named(metric).title,
            ylim=(0, 102 if metric == "accuracy" else 1.02),
        )
    panels.legend(panels.axes[0].lines)
    return panels.figure
