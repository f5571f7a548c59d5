"""The paper's Figures 4 and 5, which are one sweep."""

from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import protocol_tags
from benchmark._analysis.sweeps import Sweep
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import Output
from benchmark._report.tables.swept import sweep_outputs

_FIGURES = ("figure4", "figure5")


def sensitivity_sweep(scope: PaperScope) -> Sweep | None:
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
        and len(sweep.rows) > 1
        and not sweep.base.changes
    ]
    return max(found, key=merit, default=None)


def sensitivity(scope: PaperScope, number: int) -> list[Output]:
    """Figure 4 or 5. The second takes whatever datasets the first does not."""
    sweep = sensitivity_sweep(scope)
    if sweep is None:
        return []
    item, swept = f"figure{number}", scope.swept_datasets(sweep)
    wanted = {name: scope.wanted(name) for name in _FIGURES}
    datasets = [dataset for dataset in wanted[item] if dataset in swept]
    if item == _FIGURES[0]:
        datasets += [dataset for dataset in swept if all(dataset not in found for found in wanted.values())]
    if not datasets:
        return []
    title = f"Sensitivity to {listed(paper.SYMBOLS.values())}, as in the paper's Figure {number}"
    return sweep_outputs(scope, sweep, item, title, datasets, "accuracy")
