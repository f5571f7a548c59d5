"""The metrics of a promise in tables: where it holds, and who competes. A weaker one buys smaller sets."""

from collections import Counter
from collections.abc import Sequence

from benchmark._analysis.catalog import OF_PROMISES, OF_SETS
from benchmark._analysis.cells import Cell
from benchmark._analysis.marks import Mark
from benchmark._protocol.promise import why_void

_OTHER = Mark("other promise", "Under another promise than the rest, and not ranked.")
_VOID = Mark("no promise", "No promise holds under this damage or selection rule, so nothing is ranked.")


def usual(cells: Sequence[Cell], metric: str) -> str:
    """The promise of most of the user's own rows, and among equals that of most rows."""
    made = [(_made(cell, metric), cell.shipped) for cell in cells]
    own, every = Counter(words for words, shipped in made if not shipped), Counter(words for words, _ in made)
    return max(every, key=lambda words: (own[words], every[words], words), default="")


def bar(cell: Cell, rule: str, metric: str, condition: str, of_column: str) -> Mark | None:
    """Why the cell does not compete, if its promise is the cause."""
    if metric in OF_PROMISES and not _holds(cell, rule, condition):
        return _VOID
    return None if _made(cell, metric) == of_column else _OTHER


def marks(cell: Cell, rule: str, metric: str, condition: str) -> list[Mark]:
    """What was promised of a value, and whether it leaves out seeds that answered nothing."""
    if metric not in OF_PROMISES:
        return []
    record, found = cell.runs[0].record, []
    if _holds(cell, rule, condition):
        found.append(Mark("promise", record.protocol.promise.sentence(record.dataset.grouped)))
    if metric == "accepted_error" and (count := len(cell.values(rule, metric, condition))) < len(cell.seeds):
        found.append(
            Mark("few answers", f"From the {count} of {len(cell.seeds)} seeds that answered any row.")
        )
    return found


def _holds(cell: Cell, rule: str, condition: str) -> bool:
    return not why_void(rule, cell.runs[0].record.scenario, condition)


def _made(cell: Cell, metric: str) -> str:
    if metric not in OF_PROMISES:
        return ""
    promise = cell.runs[0].record.protocol.promise
    return promise.of_sets if metric in OF_SETS else promise.of_answers
