"""Tables and curves for each scenario, and for each condition that a user added."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.naming import by_family, dataset_label, family_and_level
from benchmark._analysis.rows import Row
from benchmark._files import safe_name
from benchmark._report.document import Chart, Entry, Output, Table
from benchmark._report.ledger import Ledger
from benchmark._report.scope import Scope
from benchmark._report.tables.blueprint import Blueprint, Measurement, build
from benchmark._report.tables.grids import group_breaks, metric_table
from benchmark._report.wording import explained, is_standard

_OPEN_SET = ("unknown_auroc", "unknown_fpr95", "unknown_auroc_by_confidence", "prob_ece", "u_ece")
_THIRDS = {"head_accuracy": "head", "middle_accuracy": "middle", "tail_accuracy": "tail"}


def scenarios(scope: Scope) -> list[Output]:
    outputs: list[Output] = []
    for family, names in _families(scope.results.scenarios).items():
        for scenario in names:
            outputs += _scenario_tables(scope, scenario)
        outputs += _curves(scope, "scenario", family, names)
    return outputs


def added_conditions(scope: Scope) -> list[Output]:
    outputs: list[Output] = []
    for family, names in _families(scope.results.conditions).items():
        added = [name for name in names if not is_standard(name)]
        for scenario in ("", *scope.results.scenarios):
            outputs += [table for name in added for table in _condition_tables(scope, name, scenario)]
        outputs += _curves(scope, "condition", family, names) if added else []
    return outputs


def own_accuracies(scope: Scope) -> list[Table]:
    """The table of accuracy for each scenario that the user has run."""
    own = {run.record.scenario for run in scope.results.runs if not run.shipped}
    return [
        table
        for name in scope.results.scenarios
        if name in own
        for table in _tables(scope, name, ["accuracy"])
    ]


def scenario_tables_of(scope: Scope, metric: str) -> list[Table]:
    return [table for name in scope.results.scenarios for table in _tables(scope, name, [metric])]


def _families(names: Iterable[str]) -> dict[str, list[str]]:
    families = defaultdict(list)
    for name in by_family(names):
        families[family_and_level(name)[0]].append(name)
    return families


def _stem(*words: str) -> str:
    return safe_name("-".join(filter(None, words)).replace("_", "-").replace(".", "p"))


def _own_metrics(scope: Scope) -> list[str]:
    return [name for name, metric in scope.results.metrics.items() if not metric.builtin]


def _labels(scope: Scope, rows: Sequence[Row], scenario: str) -> list[str]:
    return scope.present(rows, [dataset_label(dataset, scenario) for dataset in scope.datasets])


def _tables(scope: Scope, scenario: str, metrics: Sequence[str]) -> list[Table]:
    rows = scope.rows_under(scenario)
    return [
        table
        for metric in dict.fromkeys(metrics)
        for table in metric_table(
            scope,
            _stem("scenario", scenario, metric),
            metric,
            rows,
            _labels(scope, rows, scenario),
            title=f"{metric_named(metric).title} in the scenario {scenario}",
            about=explained("scenario", scenario),
        )
    ]


def _scenario_tables(scope: Scope, scenario: str) -> list[Table]:
    rows = scope.rows_under(scenario)
    labels = _labels(scope, rows, scenario)

    def has(metric: str) -> bool:
        return any(scope.cell(row, label).values(scope.rule, metric) for row in rows for label in labels)

    about = explained("scenario", scenario)
    has_thirds = any(map(has, _THIRDS))
    metrics = ["accuracy", *_OPEN_SET * has(_OPEN_SET[0]), *["balanced_accuracy"] * has_thirds]
    tables = _tables(scope, scenario, [*metrics, *filter(None, [scope.metric]), *_own_metrics(scope)])
    views = {
        name: name.rpartition("_")[2] for name in scope.results.metrics if name.startswith("accuracy_views_")
    }
    for stem, words, parts in (
        ("thirds", "on the head, middle and tail thirds of the classes, by their training rows,", _THIRDS),
        ("views", "by the number of views present", views),
    ):
        measurements = [
            Measurement(
                [Entry(scope.dataset_title(scope.results.labels[label][0])), Entry(part)], [label], metric
            )
            for label in labels
            for metric, part in parts.items()
            if any(scope.cell(row, label).values(scope.rule, metric) for row in rows)
        ]
        if measurements:
            plan = Blueprint(
                _stem("scenario", scenario, stem),
                f"Accuracy (%) {words} in the scenario {scenario}",
                about,
                rows,
                [[Entry(scope.title(row))] for row in rows],
                measurements,
                breaks=group_breaks(scope, rows),
            )
            tables.append(build(Ledger(scope), plan))
    return tables


def _condition_tables(scope: Scope, condition: str, scenario: str) -> list[Table]:
    def has(row: Row, label: str) -> bool:
        return condition in scope.cell(row, label).conditions

    rows = scope.rows_under(scenario)
    labels = [label for label in _labels(scope, rows, scenario) if any(has(row, label) for row in rows)]
    rows = [row for row in rows if any(has(row, label) for label in labels)]
    metrics = ["accuracy", "u_ece", "corruption_auroc", *filter(None, [scope.metric]), *_own_metrics(scope)]
    where = f" in the scenario {scenario}" * bool(scenario)
    return [
        table
        for metric in dict.fromkeys(metrics if rows else ())
        for table in metric_table(
            scope,
            _stem(scenario and f"scenario-{scenario}", condition, metric),
            metric,
            rows,
            labels,
            condition=condition,
            title=f"{metric_named(metric).title} under {condition}{where}",
            about=explained("condition", condition),
        )
    ]


def _curves(scope: Scope, kind: str, family: str, names: Sequence[str]) -> list[Chart]:
    """Accuracy against the level, if there are two steps or more with clean."""

    def site(dataset: str, name: str) -> tuple[str, str]:
        return (
            (dataset_label(dataset, name), CLEAN) if kind == "scenario" and name != CLEAN else (dataset, name)
        )

    def has(row: Row, dataset: str, name: str) -> bool:
        label, condition = site(dataset, name)
        return bool(scope.cell(row, label).values(scope.rule, "accuracy", condition))

    levels = [name for name in names if name != family]
    asked = [name for name in levels if kind == "scenario" or not is_standard(name)]
    candidates = scope.ordered(r for n in asked for r in scope.rows_under(n if kind == "scenario" else ""))
    datasets = [d for d in scope.datasets if any(has(r, d, name) for r in candidates for name in asked)]
    rows = [r for r in candidates if any(has(r, d, name) for d in datasets for name in asked)]
    steps = [name for name in (CLEAN, *levels) if any(has(r, d, name) for r in rows for d in datasets)]
    if len(steps) < 2:
        return []
    from benchmark._report.figures import lines, style  # Matplotlib is slow to import.

    ledger, title = Ledger(scope), metric_named("accuracy").title
    panels = [
        lines.LinePanel(
            scope.dataset_title(d),
            title,
            [[ledger.measure(r, site(d, n)[0], "accuracy", site(d, n)[1]) for n in steps] for r in rows],
        )
        for d in datasets
    ]
    axis = lines.level_steps(f"Level of {family}", steps)
    about = [explained(kind, family, varying=True), *axis.caption(has_bars=True)]
    looks = [style.line_style(i) for i in range(len(rows))]
    draw = partial(lines.draw_lines, panels, axis, list(map(scope.title, rows)), looks, len(panels) > 2)
    caption = ledger.caption(" ".join(filter(None, about)), "Mean over")
    return [Chart(_stem(kind, family, "curves"), f"{title} against the level of {family}", caption, draw)]
