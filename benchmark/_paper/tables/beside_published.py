"""Our results beside the paper's, table by table."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.rows import Row
from benchmark._paper import paper, published
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import BLANK, Entry, Line, Table
from benchmark._report.ledger import Ledger, average, legend

_ADVICE = "The published numbers appear to have been selected on test rows, so oracle is the rule to compare."


@dataclass(frozen=True)
class _Subject:
    """Three lines of a table: ours, the published one, and their difference."""

    label: str
    row: Row
    published_as: str
    metric: str


def tables(scope: PaperScope) -> list[Table]:
    """Each under the report's rule, and under oracle."""
    subjects = {
        1: _methods(scope, 1, "accuracy"),
        7: _methods(scope, 7, "accuracy"),
        2: _methods(scope, 2, "u_ece"),
        4: [
            _Subject(variant.title, row, variant.published_as, "accuracy")
            for variant, row in zip(paper.ITEMS["table4"].variants, scope.ablation_rows, strict=False)
            if variant.published_as
        ],
        8: [
            _Subject(metric_named(metric).title, subject.row, subject.published_as, metric)
            for subject in _methods(scope, 8, "")
            for metric in paper.CALIBRATION_METRICS
        ],
    }
    found = []
    for rule in dict.fromkeys([scope.rule, "oracle"]):
        for number in (1, 7, 2, 3, 4, 8):
            ledger = Ledger(scope, rule)
            found += (
                _rescaling(scope, ledger) if number == 3 else _beside(scope, ledger, number, subjects[number])
            )
    return found


def _methods(scope: PaperScope, number: int, metric: str) -> list[_Subject]:
    rows = [row for row in scope.item_rows(f"table{number}") if row.method in published.methods(number)]
    return [_Subject(scope.title(row), row, row.method, metric) for row in rows]


def _datasets(scope: PaperScope, number: int, rows: Sequence[Row]) -> list[str]:
    named = scope.loaded.filters.datasets
    wanted = [dataset for dataset in published.datasets(number) if not named or dataset in named]
    return scope.present(rows, wanted)


def _printed(number: int, key: tuple[str, str, str, str]) -> Entry:
    found = published.table(number)[key]
    return Entry(value=found.mean, spread=found.std, digits=metric_named(key[-1]).digits)


def _beside(scope: PaperScope, ledger: Ledger, number: int, subjects: Sequence[_Subject]) -> list[Table]:
    datasets = _datasets(scope, number, [subject.row for subject in subjects])
    if not datasets:
        return []
    lines: list[Line] = []
    standings = ledger.standings([s.row for s in subjects], datasets, [s.metric for s in subjects])
    for subject in subjects:
        ours = [ledger.entry(standings.score(subject.row, d, subject.metric)) for d in datasets]
        theirs = [_printed(number, (subject.published_as, d, CLEAN, subject.metric)) for d in datasets]
        differences = [_difference(a, b) for a, b in zip(ours, theirs, strict=True)]
        shared = [i for i, entry in enumerate(differences) if entry.value is not None]
        for source, entries in (("ours", ours), ("published", theirs), ("difference", differences)):
            label = Entry(subject.label if source == "ours" else "")
            lines.append([label, Entry(source), *entries, average([entries[i] for i in shared])])
    about = {
        4: f"Accuracy (%) of {scope.title(subjects[-1].row)}.",
        8: f"Results of {scope.title(subjects[0].row)}.",
    }.get(number, f"{metric_named(subjects[0].metric).title}.")
    table = ledger.table(
        _name(number, ledger.rule),
        f"Ours beside the published Table {number}, under {ledger.rule}",
        f"{about} The difference is ours less the published value, and the mean is over the datasets that "
        f"have both. {_ADVICE}",
        [
            {4: "Variant", 8: "Metric"}.get(number, "Method"),
            "Source",
            *map(scope.dataset_title, datasets),
            "Mean",
        ],
        lines,
        stub=2,
        breaks=range(3, len(lines), 3),
        notes=paper.FOOTNOTES[number],
    )
    return [table]


def _difference(ours: Entry, theirs: Entry) -> Entry:
    if ours.value is None or not ours.is_current:
        return Entry(BLANK)
    return Entry(value=float(ours.number) - float(theirs.number), digits=ours.digits, signed=True)


def _rescaling(scope: PaperScope, ledger: Ledger) -> list[Table]:
    rows = [subject.row for subject in _methods(scope, 3, "accuracy")]
    datasets = _datasets(scope, 3, rows)
    if not datasets:
        return []
    ratios = list(dict.fromkeys(condition for _, _, condition, _ in published.table(3)))
    lines, standings = [], ledger.standings(rows, datasets, conditions=list(paper.STRENGTH))
    for dataset in datasets:
        block = {
            f"ours, {label}": [
                ledger.entry(standings.score(row, dataset, "accuracy", condition)) for row in rows
            ]
            for condition, label in paper.STRENGTH.items()
        } | {
            f"published, {ratio}": [_printed(3, (row.method, dataset, ratio, "accuracy")) for row in rows]
            for ratio in ratios
        }
        for i, (source, entries) in enumerate(block.items()):
            lines.append([Entry("" if i else scope.dataset_title(dataset)), Entry(source), *entries])
    size = len(lines) // len(datasets)
    table = ledger.table(
        _name(3, ledger.rule),
        f"Ours beside the published Table 3, under {ledger.rule}",
        f"Accuracy (%) with rescaled views. {_ADVICE}",
        ["Dataset", "Source", *map(scope.title, rows)],
        lines,
        stub=2,
        breaks=range(size, len(lines), size),
        notes=[*legend([entry for line in lines for entry in line], has_mean=False), *paper.FOOTNOTES[3]],
        methods_across=True,
    )
    return [table]


def _name(number: int, rule: str) -> str:
    return f"table{number}-published-{rule}"
