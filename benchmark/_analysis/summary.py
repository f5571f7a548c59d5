"""The table that `bench run` ends with. It reads only the runs that the command asked for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmark._analysis import packed
from benchmark._analysis.catalog import DEFAULT_BINS
from benchmark._analysis.cells import Cell, seed_sets
from benchmark._analysis.joining import comparable
from benchmark._analysis.marks import BLANK, RULES, Mark, cell_marks, value_marks, why_empty
from benchmark._analysis.measuring import Measurer
from benchmark._analysis.numbers import mean, printed, settled
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Run
from benchmark._analysis.stored import StoredRun
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Request

Cells = Mapping[Row, Mapping[str, Cell]]  # By row, then by the label of a dataset.

_RULE = "last"  # Every run has it, and it is the default of reports.
_TOLD = ("reconstruction", "caveat", "mean fill", "scenario defaults")  # Besides whatever is amiss.


def closing_table(results: Path, requests: Sequence[Request], reference: bool) -> str:
    """Each row's mean accuracy on each dataset. With `reference`, also its rank among the shipped methods."""
    folder, measurer = ResultsFolder(results), Measurer()
    measurer.choose(0, ["accuracy"])
    asked: dict[Row, dict[str, dict[tuple[int, int], Run]]] = defaultdict(lambda: defaultdict(dict))
    for request in (request for request in requests if not request.trial):
        runs = asked[Row.of(request.method.name, request.settings, request.protocol)][request.dataset_label]
        if record := folder.finished(request) or folder.failure(request):
            runs[request.seed, request.fold] = StoredRun(record, folder, measurer)
    if not asked:
        return ""
    cells = {
        row: {label: Cell([*runs.values()]) for label, runs in line.items()} for row, line in asked.items()
    }
    return "\n\n".join([_table(cells), *([_ranks(cells, measurer)] if reference else [])])


def _table(cells: Cells) -> str:
    labels = list(dict.fromkeys(label for line in cells.values() for label in line))
    sets = seed_sets(cell for line in cells.values() for cell in line.values())
    seeds = len(sets[0]) if sets else 0
    notes: dict[str, int] = {}
    grid = [["method", *labels]]
    for row, line in cells.items():
        grid.append([row.name])
        for cell in (line.get(label, Cell()) for label in labels):
            values = cell.values(_RULE, "accuracy")
            text = (
                printed(mean(values.values())) if values else why_empty(cell, _RULE).word.replace(BLANK, "-")
            )
            numbers = [notes.setdefault(mark.sentence, len(notes) + 1) for mark in _told(row, cell, seeds)]
            grid[-1].append(f"{text} {''.join(f'[{number}]' for number in numbers)}".rstrip())
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    over = f", mean over {seeds} seeds" if seeds > 1 else ", 1 seed" * seeds
    return "\n".join(
        [
            f"Accuracy (%){over}. Selection rule: {RULES[_RULE]}.",
            *("  ".join(map(str.ljust, line, widths)).rstrip() for line in grid),
            *(f"[{number}] {sentence}" for sentence, number in notes.items()),
        ]
    )


def _told(row: Row, cell: Cell, seeds: int) -> list[Mark]:
    found = [mark for mark in cell_marks(row, cell, _RULE) if mark.warns or mark.word in _TOLD]
    if 0 < len(cell.seeds) < seeds:
        found.append(Mark("fewer seeds", f"From only {len(cell.seeds)} of the {seeds} seeds."))
    faults = {name: value_marks(cell, _RULE, "accuracy", name) for name in cell.conditions}
    if spoilt := [name for name, marks in faults.items() if any(mark.word == "non-finite" for mark in marks)]:
        found.append(
            Mark("non-finite", f"Its outputs are not finite under {', '.join(spoilt)}: no value there.")
        )
    return found


def _ranks(cells: Cells, measurer: Measurer) -> str:
    own = [run for line in cells.values() for cell in line.values() for run in cell.runs]
    labels = {label for line in cells.values() for label in line}
    shipped, _ = packed.read(packed.reference_folder(), measurer, labels)
    joined, left_out = comparable(shipped, own, DEFAULT_BINS, _RULE)
    rivals = Results(joined, [])
    lines = [
        "Rank by accuracy among the shipped methods at their defaults, on the seeds that you share with them:"
    ]
    for row, line in cells.items():
        others = [Row(method) for method in rivals.methods if Row(method) != row]
        shared = {}
        for label, cell in line.items():
            values = cell.values(_RULE, "accuracy")
            standing = _standing(values, {other: rivals.cell(other, label) for other in others})
            if standing:
                shared[label] = standing
                lines.append(f"{row.name} on {label}: {_placed(*standing, rivals)}")
            elif values:
                lines.append(f"{row.name} on {label}: no shipped run can be compared with it")
        everywhere = [other for other in others if all(other in means for _, means in shared.values())]
        if len(shared) > 1 and everywhere:
            means = {other: mean([found[other] for _, found in shared.values()]) for other in everywhere}
            overall = mean([value for value, _ in shared.values()])
            lines.append(f"{row.name} over these {len(shared)}: {_placed(overall, means, rivals)}")
    return "\n".join([*lines, *left_out])


def _standing(own: Mapping[int, float], rivals: Mapping[Row, Cell]) -> tuple[float, dict[Row, float]] | None:
    """The user's mean and that of each rival, all on the same seeds."""
    theirs = {row: cell.values(_RULE, "accuracy") for row, cell in rivals.items() if cell.comparable()}
    seeds = own.keys() & {seed for values in theirs.values() for seed in values}
    means = {
        row: mean([values[s] for s in seeds])
        for row, values in theirs.items()
        if seeds and seeds <= values.keys()
    }
    return (mean([own[seed] for seed in seeds]), means) if means else None


def _placed(own: float, means: Mapping[Row, float], rivals: Results) -> str:
    def named(row: Row) -> str:
        doubtful = rivals.methods[row.method].fidelity == "reconstruction"
        return f"{row.name} ({printed(means[row])}{', a reconstruction' * doubtful})"

    best_first = sorted(means, key=lambda row: -means[row])
    ahead = [row for row in best_first if settled(means[row]) > settled(own)]
    level = [row for row in best_first if settled(means[row]) == settled(own)]
    remarks = [
        *([f"the best is {named(ahead[0])}"] if ahead else []),
        *([f"next above is {named(ahead[-1])}"] if len(ahead) > 1 else []),
        *([f"tied with {', '.join(row.name for row in level)}"] if level else []),
        *([] if ahead or level else [f"next is {named(best_first[0])}"]),
    ]
    return f"rank {len(ahead) + 1} of {len(means) + 1} with {printed(own)}; {'; '.join(remarks)}"
