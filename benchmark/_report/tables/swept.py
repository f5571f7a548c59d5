"""A table and a curve or surface for each sweep."""

from benchmark._analysis.catalog import metric_named
from benchmark._analysis.rows import value_text
from benchmark._analysis.sweeps import Sweep
from benchmark._files import digest, safe_name
from benchmark._report.document import Output
from benchmark._report.figures.surfaces import sweep_chart
from benchmark._report.ledger import listed
from benchmark._report.scope import Scope
from benchmark._report.tables.variants import variants_table


def every_sweep(scope: Scope, shown: Sweep | None = None) -> list[Output]:
    """All but the one that is already `shown`."""
    metric = scope.metric or "accuracy"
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
    stub = [scope.lineup.symbols.get(setting, setting) for setting in sweep.names]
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
        * bool(metric_named(metric).better),
    )
    return [*sweep_chart(scope, sweep, name, title, datasets, metric), *tables] if tables else []
