"""Which rows may be ranked in the metrics of a promise. A weaker or broken one buys smaller sets."""

from collections import Counter
from collections.abc import Sequence

from benchmark._analysis.catalog import CLEAN, OF_PROMISES, OF_SETS
from benchmark._analysis.cells import Cell
from benchmark._analysis.marks import Mark
from benchmark._analysis.naming import family_and_level

_OTHER = Mark("other promise", "Under another promise than the rest, and not ranked.")
_VOID = Mark("no promise", "No promise holds under this damage, so its price is not ranked.")
_PRICES = ("set_size", "accepted", "accepted_by_confidence")
_ONLY_HIDING = ("", CLEAN, "missing-view", "missing")  # Conditions and scenarios.


def usual(cells: Sequence[Cell], metric: str) -> str:
    """The promise of most of the user's own rows, and among equals that of most rows."""
    made = [(_made(cell, metric), cell.shipped) for cell in cells]
    own, every = Counter(words for words, shipped in made if not shipped), Counter(words for words, _ in made)
    return max(every, key=lambda words: (own[words], every[words], words), default="")


def bar(cell: Cell, metric: str, condition: str, of_column: str) -> Mark | None:
    """Why the cell does not compete, if its promise is the cause."""
    damages = condition, cell.runs[0].record.scenario
    if metric in _PRICES and any(family_and_level(name)[0] not in _ONLY_HIDING for name in damages):
        return _VOID
    return None if _made(cell, metric) == of_column else _OTHER


def _made(cell: Cell, metric: str) -> str:
    if metric not in OF_PROMISES:
        return ""
    promise = cell.runs[0].record.protocol.promise
    return promise.of_sets if metric in OF_SETS else promise.of_answers
