"""The paper's tables of results, from our runs."""

from collections.abc import Sequence
from dataclasses import replace

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.rows import Row, value_text
from benchmark._paper import paper, planning
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import BLANK, Entry, Line, Table, with_places_by_column
from benchmark._report.ledger import Ledger, listed
from benchmark._report.tables.blueprint import Blueprint, Measurement, build, legend
from benchmark._report.tables.grids import gap_hints, metric_table
from benchmark._report.tables.variants import variants_table
from benchmark._report.wording import NOISE, NOISE_TEST, STRENGTH, STRENGTH_TEST

CALIBRATION_METRICS = ("accuracy", "prob_ece", "u_ece", "mean_uncertainty")


def methods_table(scope: PaperScope, number: int, metric: str) -> list[Table]:
    """Tables 1, 2 and 7."""
    item = f"table{number}"
    rows = scope.item_rows(item)
    wanted = scope.item_datasets(item, rows)
    if not scope.present(rows, wanted):
        return []
    rows = _with_absent(scope, item, rows)
    return metric_table(
        scope,
        item,
        metric,
        rows,
        wanted,
        title=f"{metric_named(metric).title}, as in the paper's Table {number}",
        stub=("Method", "Ref."),
        labels=[(scope.title(row), paper.VENUES.get(row.method, "")) for row in rows],
        mean=False,
        notes=omissions(scope, item, rows, scope.columns(rows, wanted)),
        fill_in=_command(item),
    )


def view_strength(scope: PaperScope) -> list[Table]:
    """Table 3."""
    rows = scope.item_rows("table3", newcomers=True)
    wanted = scope.item_datasets("table3", rows)
    if not scope.present(rows, wanted):
        return []
    rows = _with_absent(scope, "table3", rows)
    datasets = scope.columns(rows, wanted)
    plan = Blueprint(
        "table3",
        "Accuracy (%) with rescaled views, as in the paper's Table 3",
        f"{STRENGTH_TEST} This definition is ours: the paper does not define its R1 and R2.",
        rows,
        [[Entry(scope.title(row))] for row in rows],
        [
            Measurement([Entry(scope.dataset_title(dataset)), Entry(label)], [dataset], "accuracy", condition)
            for dataset in datasets
            for condition, label in {CLEAN: "none", **STRENGTH}.items()
        ],
        stub=["Dataset", "Rescaling"],
        transposed=True,
        notes=omissions(scope, "table3", rows, datasets),
        hints=gap_hints(scope, rows, datasets, _command("table3")),
    )
    return [build(Ledger(scope), plan)]


def ablation_rows(scope: PaperScope) -> list[Row]:
    """A row for each variant of Table 4, or none."""
    settings = [variant.settings for variant in paper.ITEMS["table4"].variants]
    wanted = planning.datasets_of("table4", scope.loaded.filters.datasets, scope.items)
    return scope.family(paper.METHOD, settings, wanted) or scope.family(paper.METHOD, settings)


def ablations(scope: PaperScope) -> list[Table]:
    """Table 4."""
    rows = ablation_rows(scope)
    if not rows:
        return []
    variants = paper.ITEMS["table4"].variants
    datasets = scope.item_datasets("table4", rows[:-1])
    added = [variant.title for variant in variants if not variant.published_as]
    return variants_table(
        scope,
        "table4",
        "Ablations, as in the paper's Table 4",
        rows[-1],
        rows,
        ["Variant"],
        [[variant.title] for variant in variants],
        datasets,
        breaks=[len(rows) - 1 - len(added), len(rows) - 1],
        notes=[
            f"Not in the paper: {listed(added)}.",
            *omissions(scope, "table4", rows, scope.columns(rows, datasets)),
        ],
        fill_in=_command("table4"),
    )


def calibration_summary(scope: PaperScope) -> list[Table]:
    """Table 8."""
    rows = scope.item_rows("table8")
    wanted = scope.item_datasets("table8", rows)
    if not scope.present(rows, wanted):
        return []
    ledger, datasets = Ledger(scope), scope.columns(rows, wanted)
    lines = []
    for row in rows:
        for dataset in datasets:
            configs = [run.record.config for run in scope.cell(row, dataset).runs] or [{}]
            settings = [Entry(value_text(configs[0].get(name, BLANK))) for name in paper.SYMBOLS]
            measured = [ledger.measure(row, dataset, metric) for metric in CALIBRATION_METRICS]
            method = Entry(scope.title(row) * (dataset == datasets[0]))
            lines.append([method, Entry(scope.dataset_title(dataset)), *settings, *measured])
    table = ledger.table(
        "table8",
        "Accuracy and calibration, as in the paper's Table 8",
        "Prob-ECE takes the largest probability for confidence and U-ECE takes 1 − u, "
        f"in {scope.options.bins} bins.",
        ["Method", "Dataset", *paper.SYMBOLS.values(), *(metric_named(m).title for m in CALIBRATION_METRICS)],
        lines,
        stub=2,
        label=None,
        breaks=range(len(datasets), len(lines), len(datasets)),
        notes=omissions(scope, "table8", rows, datasets),
        hints=gap_hints(scope, rows, datasets, _command("table8")),
    )
    return [table]


def noise_response(scope: PaperScope, datasets: Sequence[str]) -> list[Table]:
    """The numbers behind Figure 3, for every method."""
    ledger, conditions = Ledger(scope), {CLEAN: "clean", **NOISE}
    columns = [(metric, condition) for metric in ("accuracy", "mean_uncertainty") for condition in conditions]
    lines: list[Line] = []
    breaks = []
    for dataset in datasets:
        rows = [row for row in scope.principal_rows if scope.has(row, dataset)]
        block = [
            [replace(ledger.measure(row, dataset, *column), spread=None) for column in columns]
            for row in rows
        ]
        block = with_places_by_column(block, [metric_named(metric).better for metric, _ in columns])
        breaks += [len(lines)] * bool(lines)
        for row, line in zip(rows, block, strict=True):
            lines.append(
                [Entry(scope.dataset_title(dataset) * (row == rows[0])), Entry(scope.title(row)), *line]
            )
    if not lines:
        return []
    table = ledger.table(
        "figure3-table",
        "Accuracy (%) and mean uncertainty u under Gaussian noise",
        NOISE_TEST,
        [
            "Dataset",
            "Method",
            *(f"{name}, {label}" for name in ("Acc.", "u") for label in conditions.values()),
        ],
        lines,
        stub=2,
        label=1,
        breaks=breaks,
        notes=legend([entry for line in lines for entry in line], has_mean=False),
    )
    return [table]


def omissions(scope: PaperScope, item: str, rows: Sequence[Row], datasets: Sequence[str]) -> list[str]:
    """A note of the paper's methods and datasets that the table does not show."""
    shown = {row.method for row in rows}
    absent = [scope.method_title(method) for method in paper.ITEMS[item].methods if method not in shown]
    absent += [
        scope.dataset_title(dataset) for dataset in paper.ITEMS[item].datasets if dataset not in datasets
    ]
    return [f"The paper's table also has {listed(absent)}."] if absent else []


def _with_absent(scope: PaperScope, item: str, rows: Sequence[Row]) -> list[Row]:
    """Beside shipped results, a method that was not run keeps its place."""
    wanted = planning.methods_of(item, scope.named_methods) if scope.shows_gaps else []
    shown = {row.method for row in rows}
    return scope.ordered([*rows, *(Row(method) for method in wanted if method not in shown)])


def _command(item: str) -> list[str]:
    return ["bench", "reproduce", item]
