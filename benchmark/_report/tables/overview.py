"""Tables of every row on every dataset."""

from collections.abc import Sequence
from dataclasses import replace

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.rows import Row
from benchmark._report.document import Entry, Table
from benchmark._report.ledger import Ledger, average
from benchmark._report.scope import Scope
from benchmark._report.tables.blueprint import legend
from benchmark._report.tables.grids import group_breaks, metric_table
from benchmark._report.wording import CONFLICT_TEST, MISSING_TEST, NOISE, NOISE_TEST, STRENGTH, STRENGTH_TEST


def main_table(scope: Scope, metric: str) -> list[Table]:
    return _of_metric(scope, metric, scope.rows)


def further_metrics(scope: Scope) -> list[Table]:
    names = [name for name in scope.results.metrics if name not in ("accuracy", "u_ece", "corruption_auroc")]
    return [table for name in names for table in _of_metric(scope, name, scope.unswept_rows)]


def _of_metric(scope: Scope, metric: str, rows: Sequence[Row]) -> list[Table]:
    """On clean rows. A metric that does not apply to those is shown with conflicting views."""
    clean = metric_table(scope, metric.replace("_", "-"), metric, rows)
    return clean or _under(scope, metric, "conflict", "with conflicting views", CONFLICT_TEST)


def robustness(scope: Scope) -> list[Table]:
    tables = []
    for condition, label in STRENGTH.items():
        tables += _under(scope, "accuracy", condition, f"with rescaled views, {label}", STRENGTH_TEST)
    for metric in ("accuracy", "corruption_auroc"):
        tables += _under(scope, metric, "conflict", "with conflicting views", CONFLICT_TEST)
        tables += _under(scope, metric, "missing-view", "with a missing view", MISSING_TEST)
    for condition, label in NOISE.items():
        tables += _under(scope, "corruption_auroc", condition, f"under noise, {label}", NOISE_TEST)
    return tables


def _under(scope: Scope, metric: str, condition: str, words: str, about: str) -> list[Table]:
    name, title = (
        f"{condition}-{metric}".replace("_", "-").replace(".", "p"),
        f"{metric_named(metric).title} {words}",
    )
    return metric_table(
        scope, name, metric, scope.unswept_rows, condition=condition, title=title, about=about
    )


def oracle_gain(scope: Scope) -> list[Table]:
    ledger, rows = Ledger(scope, "last"), scope.unswept_rows

    def gain(row: Row, dataset: str) -> Entry:
        last, oracle = (
            ledger.cell(row, dataset).values(rule, "accuracy", CLEAN) for rule in ("last", "oracle")
        )
        gains = {seed: oracle[seed] - last[seed] for seed in last if seed in oracle}
        return replace(ledger.entry(row, dataset, gains, "accuracy"), signed=True)

    datasets = scope.columns(rows)
    gains = [[gain(row, dataset) for dataset in datasets] for row in rows]
    used = [i for i in range(len(datasets)) if any(line[i].value is not None for line in gains)]
    if not used:
        return []
    has_mean = len(used) > 1
    lines = [[*line, *[average([line[i] for i in used])] * has_mean] for line in gains]
    table = ledger.table(
        "oracle-gain",
        "What oracle selection adds to accuracy (points)",
        "Accuracy under oracle less accuracy under last, from the same trainings.",
        ["Method", *map(scope.dataset_title, datasets), *["Mean"] * has_mean],
        [[Entry(scope.title(row)), *line] for row, line in zip(rows, lines, strict=True)],
        breaks=group_breaks(scope, rows),
        notes=legend([entry for line in gains for entry in line], has_mean),
        rules=("last", "oracle"),
    )
    return [table]
