"""Which of the paper's items a report lacks, in sentences that name the command for it."""

from collections.abc import Sequence

from benchmark._paper import paper, planning
from benchmark._paper.coverage import PaperScope
from benchmark._report import filling
from benchmark._report.document import Section


def remarks(scope: PaperScope, sections: Sequence[Section]) -> list[str]:
    if scope.rule == "validation":  # `bench reproduce` holds out no rows.
        return []
    found = []
    of_paper = [section for section in sections if section.item in paper.PAPER_ITEMS]
    absent = [section.item for section in of_paper if not section.outputs and _needs(scope, section.item)]
    partial = [section.item for section in of_paper if section.outputs and _lacks_runs(scope, section.item)]
    if absent:
        found.append(f"Not made, for lack of runs: `{_reproduce(scope, absent)}`")
    if partial:
        found.append(f"Made from part of the paper's runs: `{_reproduce(scope, partial)}`")
    return found


def _reproduce(scope: PaperScope, items: Sequence[str]) -> str:
    """The command that runs what `items` lack, narrowed as this report is."""
    options = scope.options
    return filling.command(
        options,
        "reproduce",
        *items,
        methods=scope.named_methods,
        datasets=options.datasets,
        seeds=options.seeds,
        epochs=[options.epochs] if options.epochs else [],
        selection=["oracle"] if scope.rule == "oracle" else [],
    )


def _needs(scope: PaperScope, item: str) -> list[planning.Need]:
    datasets = planning.datasets_of(item, scope.loaded.filters.datasets, scope.items)
    return planning.needs([item], scope.named_methods, datasets) if datasets else []


def _lacks_runs(scope: PaperScope, item: str) -> bool:
    for need in _needs(scope, item):
        if need.sweep:
            sweeps = [s for s in scope.sweeps if s.base.method == need.method and {*s.names} == {*need.sweep}]
            done = {dataset for sweep in sweeps for dataset in scope.swept_datasets(sweep)}
        else:
            rows = scope.family(need.method, [need.settings], need.datasets)
            done = set(scope.present(rows, need.datasets))
            if paper.ITEMS[item].per_row:
                done = {dataset for dataset in done if not scope.cell(rows[0], dataset).shipped}
        if not done.issuperset(need.datasets):
            return True
    return False
