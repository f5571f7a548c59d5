"""The table that `bench run` ends with. It reads only the runs that the command asked for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark._analysis import packed, tuned_rows
from benchmark._analysis.catalog import DEFAULT_BINS, metric_named
from benchmark._analysis.joining import comparable
from benchmark._analysis.marks import BLANK, RULES, Mark, cell_marks, value_marks
from benchmark._analysis.measuring import Measurer
from benchmark._analysis.numbers import mean, printed
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._analysis.standings import Score, Standings
from benchmark._analysis.stored import StoredRun
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Request, Result

Labels = Mapping[Row, Sequence[str]]  # The datasets that each row was asked for on.

_RULE = "last"  # Every run has it, and it is the default of reports.
_OF_SETS, _OF_ANSWERS = ("coverage", "set_size"), ("accepted", "accepted_error")
_UNTOLD = ("shortened", "no-op")  # The row's name says as much.


def closing_table(results: Path, asked: Sequence[Request], reference: bool) -> str:
    """Each row's mean accuracy on each dataset, and how it kept any promise. `reference` adds its rank."""
    asked = [request for request in asked if not request.trial]
    if not asked:
        return ""
    folder, measurer = ResultsFolder(results), Measurer()
    promise = asked[0].protocol.promise
    shown = ["accuracy", *(_OF_SETS if promise.coverage else ()), *(_OF_ANSWERS if promise.risk else ())]
    measurer.choose(0, [*shown, "u_ece"])  # Marks tell from that whether a method has an uncertainty.
    stored = {} if all(isinstance(r, Result) for r in asked) else {r.key: r for r in folder.records()}
    records = (request if isinstance(request, Result) else stored.get(request.key) for request in asked)
    own = Results([StoredRun(record, folder, measurer) for record in records if record], [])
    labels: dict[Row, list[str]] = defaultdict(list)
    # A stored validation part overrides --validation and --holdout, which the other runs still show.
    shares = next((r.protocol for r in asked if not r.protocol.stored_validation), None)
    for request in asked:
        row = own.row_of(request, request.settings)
        if shares and request.protocol.stored_validation:
            protocol = replace(
                row.protocol, validation=shares.validation, tuning_fraction=shares.tuning_fraction
            )
            row = replace(row, protocol=protocol)
        if request.dataset_label not in labels[row]:
            labels[row].append(request.dataset_label)
    seeds = {request.seed for request in asked}
    table = _tables(own, labels, seeds, shown)
    return f"{table}\n\n{_ranks(own, labels, seeds, measurer)}" if reference else table


def _tables(own: Results, labels: Labels, seeds: set[int], metrics: Sequence[str]) -> str:
    columns = list(dict.fromkeys(label for line in labels.values() for label in line))
    standings = Standings(own, list(labels), columns, _RULE, metrics, seeds=seeds)
    over = f"mean over {len(seeds)} seeds" if len(seeds) > 1 else "1 seed"
    notes: dict[str, int] = {}
    lines: list[str] = []
    for metric in map(metric_named, metrics):
        grid = [["method", *columns]]
        for row in labels:
            grid.append([row.name])
            for score in (standings.score(row, label, metric.name) for label in columns):
                text = score.gap.word.replace(BLANK, "-") if score.mean is None else printed(score.mean)
                numbers = [notes.setdefault(mark.sentence, len(notes) + 1) for mark in _told(score)]
                grid[-1].append(f"{text} {''.join(f'[{number}]' for number in numbers)}".rstrip())
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines += ["", metric.title] if lines else [f"{metric.title}, {over}. Selection rule: {RULES[_RULE]}."]
        lines += ["  ".join(map(str.ljust, line, widths)).rstrip() for line in grid]
    return "\n".join([*lines, *(f"[{number}] {sentence}" for sentence, number in notes.items())])


def _told(score: Score) -> list[Mark]:
    marks = [*cell_marks(score.row, score.cell, _RULE), *score.value_marks()]
    found = [mark for mark in marks if mark.word not in _UNTOLD]
    faults = {name: value_marks(score.cell, _RULE, "accuracy", name) for name in score.cell.conditions}
    if spoilt := [name for name, each in faults.items() if any(mark.word == "non-finite" for mark in each)]:
        sentence = f"Its outputs are not finite under {', '.join(spoilt)}: no value there."
        found.append(Mark("non-finite", sentence))
    return found


def _ranks(own: Results, labels: Labels, seeds: set[int], measurer: Measurer) -> str:
    shipped, _ = packed.read(packed.reference_folder(), measurer, own.labels)
    joined, left_out = comparable(shipped, own.runs, DEFAULT_BINS, _RULE)
    both = Results([*own.runs, *joined], [])
    theirs = Results(joined, [])
    rivals = [row for row in theirs.rows if not (row.settings or row.protocol.promise)]
    lines = ["Rank by accuracy among the shipped methods, tuned where they have been, on your seeds:"]
    for row, its_labels in labels.items():
        by_scenario = defaultdict(list)
        for label in its_labels:
            if label in own.labels:
                by_scenario[own.labels[label][1]].append(label)
        for columns in by_scenario.values():
            hidden = tuned_rows.hidden(theirs, rivals, columns, "best")
            others = [rival for rival in rivals if rival not in hidden and rival != row]
            standings = Standings(both, [row, *others], columns, _RULE, seeds=seeds)
            shipped_on = {label: [r for r in others if theirs.cell(r, label).runs] for label in columns}
            lines += _rank_lines(standings, row, shipped_on)
    return "\n".join([*lines, *left_out])


def _rank_lines(standings: Standings, row: Row, rivals: Mapping[str, Sequence[Row]]) -> Iterator[str]:
    """`rivals` are by dataset."""

    def placed(on: Sequence[str]) -> str:
        everywhere = [rival for rival in rivals[on[0]] if all(rival in rivals[label] for label in on)]
        scores = [[standings.score(each, label) for label in on] for each in (row, *everywhere)]
        competing = [line for line in scores if all(score.competes for score in line)]
        means = [(line[0], mean([score.mean or 0 for score in line])) for line in competing]
        return _placed(means[0][1], means[1:]) if means[1:] else ""

    ranked = []
    for label in rivals:
        score = standings.score(row, label)
        if score.competes and (words := placed([label])):
            ranked.append(label)
            yield f"{row.name} on {label}: {words}"
        elif score.competes:
            yield f"{row.name} on {label}: no shipped run has its test rows and seeds"
        elif score.mean is not None:
            yield f"{row.name} on {label}: not ranked, as the table's note says"
    if len(ranked) > 1 and (words := placed(ranked)):
        yield f"{row.name} over these {len(ranked)}: {words}"


def _placed(own: float, rivals: Sequence[tuple[Score, float]]) -> str:
    def named(score: Score, value: float) -> str:
        is_rebuilt = score.cell.runs[0].record.method.fidelity == "reconstruction"
        return f"{score.row.name} ({printed(value)}{', a reconstruction' if is_rebuilt else ''})"

    merit = metric_named("accuracy").merit
    best_first = sorted(rivals, key=lambda rival: -merit(rival[1]))
    ahead = [rival for rival in best_first if merit(rival[1]) > merit(own)]
    level = [score.row.name for score, value in best_first if merit(value) == merit(own)]
    remarks = []
    if ahead:
        remarks.append(f"the best is {named(*ahead[0])}")
    if len(ahead) > 1:
        remarks.append(f"next above is {named(*ahead[-1])}")
    if level:
        remarks.append(f"tied with {', '.join(level)}")
    words = "; ".join(remarks) or f"next is {named(*best_first[0])}"
    return f"rank {len(ahead) + 1} of {len(rivals) + 1} with {printed(own)}; {words}"
