"""A table for each sweep, with a curve for one setting or a heatmap for two."""

from benchmark._analysis.catalog import metric_named
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import value_text
from benchmark._analysis.sweeps import Sweep
from benchmark._files import digest, safe_name
from benchmark._report.document import Output
from benchmark._report.scope import Scope
from benchmark._report.spec.building import built
from benchmark._report.spec.schema import FigureSpec, TableSpec
from benchmark._report.spec.topic import Cast

_OPTIMISTIC = "The best point is found on test rows, so it is no fair estimate."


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
    described, fastest = metric_named(metric), len(sweep.axes[-1][1])
    keys = {"caption": title, "metric": [metric], "seeds": list(sweep.seeds), "only_stored": True}
    table = keys | {
        "name": f"{name}-table",
        "about": f"{described.title} of {scope.title(sweep.base)}.",
        "mean": True,
        "notes": [_OPTIMISTIC] if described.better else [],
    }
    stub = {
        scope.lineup.symbols.get(setting, setting): [value_text(point[setting]) for point in sweep.points]
        for setting in sweep.names
    }
    breaks = range(fastest, len(sweep.rows), fastest) if len(sweep.axes) > 1 else ()
    tables = built(
        TableSpec.model_validate(table), scope, Cast(sweep.rows, datasets, stub=stub, breaks=breaks)
    )
    varying = {setting: list(values) for setting, values in sweep.axes if len(values) > 1}
    if not tables or len(varying) not in (1, 2):
        return tables
    levels = list(varying.values())
    shape = {"kind": "heatmap", "levels": levels} if levels[1:] else {"kind": "setting", "levels": levels[0]}
    figure = FigureSpec.model_validate(keys | shape | {"name": name, "against": list(varying)})
    row = sweep.base.with_settings({key: x for key, x in sweep.points[0].items() if key not in varying})
    return [*built(figure, scope, Cast([row], datasets)), *tables]
