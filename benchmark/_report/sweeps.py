"""A table and a curve or surface for each sweep. The paper's Figures 4 and 5 are two of them."""

from benchmark._analysis.rows import protocol_tags, value_text
from benchmark._analysis.sweeps import Sweep
from benchmark._files import digest, safe_name
from benchmark._metrics.catalog import METRICS
from benchmark._report import paper, planning
from benchmark._report.figures.sweeps import sweep_chart
from benchmark._report.model import Output
from benchmark._report.scope import Scope
from benchmark._report.sheet import listed
from benchmark._report.tables.variants import variants_table

_FIGURES = ("figure4", "figure5")


def sensitivity_sweep(scope: Scope) -> Sweep | None:
    """The fullest sweep of the paper's method over the paper's two settings."""

    def merit(sweep: Sweep) -> tuple[bool, int, int, int]:
        full_length = not any(map(scope.is_shortened, sweep.rows))
        return (
            full_length,
            -len(protocol_tags(sweep.base.protocol)),
            len(scope.swept_datasets(sweep)),
            len(sweep.rows),
        )

    found = [
        sweep
        for sweep in scope.sweeps
        if sweep.base.method == paper.METHOD
        and sweep.names == sorted(paper.SENSITIVITY)
        and not sweep.base.changes
    ]
    return max(found, key=merit, default=None)


def sensitivity(scope: Scope, number: int) -> list[Output]:
    """Figure 4 or 5. The second takes whatever datasets the first does not."""
    sweep = sensitivity_sweep(scope)
    if sweep is None:
        return []
    item, swept = f"figure{number}", scope.swept_datasets(sweep)
    wanted = {
        name: planning.datasets_of(name, scope.loaded.filters.datasets, scope.items) for name in _FIGURES
    }
    datasets = [dataset for dataset in wanted[item] if dataset in swept]
    if item == _FIGURES[0]:
        datasets += [dataset for dataset in swept if all(dataset not in found for found in wanted.values())]
    if not datasets:
        return []
    title = f"Sensitivity to {listed(paper.SYMBOLS.values())}, as in the paper's Figure {number}"
    return sweep_outputs(scope, sweep, item, title, datasets, "accuracy")


def every_sweep(scope: Scope) -> list[Output]:
    metric = scope.metric or "accuracy"
    is_shown = metric == "accuracy" and all(figure in scope.items for figure in _FIGURES)
    shown = sensitivity_sweep(scope) if is_shown else None
    stems = {sweep: safe_name("-".join(["sweep", sweep.base.method, *sweep.names])) for sweep in scope.sweeps}
    outputs = []
    for sweep, stem in stems.items():
        if sweep != shown:
            suffix = f"-{digest(repr(sweep), 6)}" if list(stems.values()).count(stem) > 1 else ""
            title = f"Sweep of {listed(sweep.names)}: {scope.title(sweep.base)}"
            outputs += sweep_outputs(scope, sweep, stem + suffix, title, scope.swept_datasets(sweep), metric)
    return outputs


def sweep_outputs(
    scope: Scope, sweep: Sweep, name: str, title: str, datasets: list[str], metric: str
) -> list[Output]:
    stub = [paper.SYMBOLS.get(setting, setting) for setting in sweep.names]
    fastest = len(sweep.axes[-1][1])
    tables = variants_table(
        scope,
        f"{name}-table",
        title,
        sweep.base,
        sweep.rows,
        stub,
        [[value_text(value) for value in point.values()] for point in sweep.points],
        datasets,
        metric=metric,
        breaks=range(fastest, len(sweep.rows), fastest) if len(sweep.axes) > 1 else (),
        notes=["The best point is found on test rows, so it is no fair estimate."]
        * bool(METRICS[metric].better),
    )
    return [*sweep_chart(scope, sweep, name, title, datasets, metric), *tables] if tables else []
