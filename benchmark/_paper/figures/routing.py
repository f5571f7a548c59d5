"""How routing weights move when one view is corrupted."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from benchmark._analysis.catalog import CLEAN
from benchmark._files import safe_name
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import Chart
from benchmark._report.figures import style
from benchmark._report.figures.heatmap import heatmap
from benchmark._report.figures.pooling import pooled
from benchmark._report.ledger import Ledger

_ABOUT = (
    "The mean weight of each expert (%) on clean test rows, and with Gaussian noise of "
    "σ = 1 in one view. Colour shows the change from clean. The corrupted view's own "
    "expert is boxed: a router that notices the noise lowers its weight."
)


def charts(scope: PaperScope) -> list[Chart]:
    found = []
    for row in scope.item_rows("routing", newcomers=True):
        ledger, weights = Ledger(scope), {}
        for dataset in scope.examples("routing", [row]):
            views = len(scope.results.datasets[dataset].view_dims)
            wanted = [CLEAN, *(f"noisy-view-{view + 1}" for view in range(views))]
            if arrays := pooled(ledger, row, dataset, {"routing_weights": 1}):
                means = 100 * arrays["routing_weights"].mean(1, dtype=np.float64)  # [conditions, experts]
                conditions = scope.cell(row, dataset).finished[0].result.conditions
                by_name = dict(zip(conditions, means, strict=True))
                if by_name.keys() >= {*wanted} and means.shape[1] >= views:
                    weights[scope.dataset_title(dataset)] = np.array([by_name[name] for name in wanted])
        if weights:
            name = "routing" if row.method == paper.METHOD else f"routing-of-{safe_name(row.method)}"
            title = f"Routing weights of {scope.title(row)} when one view is corrupted"
            found.append(Chart(name, title, ledger.caption(_ABOUT, "Pooled over"), partial(_draw, weights)))
    return found


def _draw(datasets: Mapping[str, np.ndarray]) -> Figure:
    """Each array is [clean and then each corrupted view, experts]."""
    columns = style.grid_for(len(datasets), 3)
    width = min(style.PAGE, 0.7 + 2.7 * columns)
    panels = style.Panels(len(datasets), columns, width, 1.35, left=0.55, right=0.7)
    limit = max(1, *(np.abs(weights - weights[0]).max() for weights in datasets.values()))
    for axes, (title, weights) in zip(panels.axes, datasets.items(), strict=True):
        views = [str(view) for view in range(1, len(weights))]
        extra = weights.shape[1] - len(views)
        experts = views + (["all"] if extra == 1 else [f"+{i + 1}" for i in range(extra)])
        texts = [[f"{weight:.0f}" for weight in line] for line in weights]
        mesh = heatmap(
            axes, weights - weights[0], texts, ["none", *views], experts, cmap="RdBu", vmin=-limit, vmax=limit
        )
        for view in range(len(views)):
            axes.add_patch(Rectangle((view, view + 1), 1, 1, fill=False, linewidth=0.9, clip_on=False))
        axes.set(title=style.short(title, 24), xlabel="Expert of view", ylabel="Corrupted view")
    panels.colour_bar(mesh, "Change (points)")
    return panels.figure
