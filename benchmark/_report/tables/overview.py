"""Tables of every row on every dataset."""

from dataclasses import replace

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.rows import Row
from benchmark._report.damage import CONFLICT_TEST, MISSING_TEST, NOISE, NOISE_TEST, STRENGTH, STRENGTH_TEST
from benchmark._report.document import Entry, Table
from benchmark._report.scope import Scope
from benchmark._report.sheet import Sheet
from benchmark._report.tables.grids import group_breaks, legend, measured_lines, metric_table


def main_table(scope: Scope, metric: str) -> list[Table]:
    if metric == "corruption_auroc":  # Clean rows have none.
        return _under(scope, metric, "conflict", "with conflicting views", CONFLICT_TEST)
    return metric_table(scope, metric.replace("_", "-"), metric, scope.rows)


def further_metrics(scope: Scope) -> list[Table]:
    names = [name for name in scope.results.metrics if name not in ("accuracy", "u_ece", "corruption_auroc")]
    return [
        t for name in names for t in metric_table(scope, name.replace("_", "-"), name, scope.unswept_rows)
    ]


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
    sheet, rows = Sheet(scope, "last"), scope.unswept_rows

    def gain(row: Row, dataset: str) -> Entry:
        last, oracle = (
            sheet.cell(row, dataset).values(rule, "accuracy", CLEAN) for rule in ("last", "oracle")
        )
        gains = {seed: oracle[seed] - last[seed] for seed in last if seed in oracle}
        return replace(sheet.entry(row, dataset, gains), signed=True)

    datasets = scope.columns(rows)
    lines = measured_lines(rows, datasets, gain)
    if all(entry.value is None for line in lines for entry in line):
        return []
    has_mean = len(lines[0]) > len(datasets)
    table = sheet.table(
        "oracle-gain",
        "What oracle selection adds to accuracy (points)",
        "Accuracy under oracle less accuracy under last, from the same trainings.",
        ["Method", *map(scope.dataset_title, datasets), *["Mean"] * has_mean],
        [[Entry(scope.title(row)), *line] for row, line in zip(rows, lines, strict=True)],
        breaks=group_breaks(scope, rows),
        notes=legend(lines, has_mean),
        rules=("last", "oracle"),
    )
    return [table]
