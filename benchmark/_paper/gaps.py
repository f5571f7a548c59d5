"""Which of the paper's items a report lacks, in a line that names the command for them."""

from collections.abc import Sequence

from benchmark._analysis.numbers import listed
from benchmark._paper import paper, planning
from benchmark._paper.coverage import PaperScope
from benchmark._report import filling
from benchmark._report.document import Section

_MOST_NAMED = 5


def remark(scope: PaperScope, sections: Sequence[Section], is_whole: bool) -> str:
    """One line, or none. A whole report names the datasets without a run, and any other names its items."""
    of_paper = [section for section in sections if section.item in paper.PAPER_ITEMS]
    lacking = [
        section.item
        for section in of_paper
        if (_lacks_runs(scope, section.item) if section.outputs else _needs(scope, section.item))
    ]
    if not lacking or scope.rule == "validation":  # `bench reproduce` holds out no rows.
        return ""
    if not is_whole:
        return f"To add the paper's runs that these items lack: `{_reproduce(scope, lacking)}`"
    absent = [name for name in scope.loaded.filters.datasets or paper.DATASETS if name not in scope.datasets]
    if len(absent) > _MOST_NAMED:
        what = f"{len(absent)} of the paper's datasets"
    else:
        what = listed(map(scope.dataset_title, absent)) if absent else "some of the paper's experiments"
    return f"Not run: {what}. `{_reproduce(scope, ['all'])}` completes the paper's items."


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
    datasets = scope.wanted(item)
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
