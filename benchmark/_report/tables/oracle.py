"""What choosing the epoch on test rows adds to each row."""

import statistics
from dataclasses import replace

from benchmark._analysis.rows import Row
from benchmark._report.document import Entry, Table
from benchmark._report.ledger import Ledger, average, legend
from benchmark._report.scope import Scope


def gains(scope: Scope) -> list[Table]:
    ledger, rows = Ledger(scope, "last"), scope.unswept_rows
    datasets = scope.present(rows, scope.datasets)
    standings = ledger.standings(rows, datasets)

    def gain(row: Row, dataset: str) -> Entry:
        score = standings.score(row, dataset)
        entry, oracle = ledger.entry(score), score.cell.values("oracle", "accuracy")
        found = [oracle[seed] - last for seed, last in score.values.items() if seed in oracle]
        if not found:
            return entry if entry.value is None else Entry("not evaluated")
        spread = statistics.pstdev(found) if len(found) > 1 else None
        return replace(entry, value=statistics.fmean(found), spread=spread, signed=True)

    lines = [[gain(row, dataset) for dataset in datasets] for row in rows]
    used = [i for i in range(len(datasets)) if any(line[i].value is not None for line in lines)]
    if not used:
        return []
    header = ["Method", *map(scope.dataset_title, datasets)]
    notes = legend([entry for line in lines for entry in line], has_mean=len(used) > 1)
    if len(used) > 1:
        header.append("Mean")
        lines = [[*line, average([line[i] for i in used])] for line in lines]
    table = ledger.table(
        "oracle-gain",
        "What oracle selection adds to accuracy (points)",
        "Accuracy under oracle less accuracy under last, from the same trainings.",
        header,
        [[Entry(scope.title(row)), *line] for row, line in zip(rows, lines, strict=True)],
        breaks=scope.group_breaks(rows),
        notes=notes,
        rules=("last", "oracle"),
    )
    return [table]
