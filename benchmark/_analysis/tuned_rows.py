"""Showing a method once: by its tuned row if it has one on the datasets shown, or as released."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from benchmark._analysis.cells import Cell
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row


@dataclass(frozen=True)
class Pair:
    """A method's plain row and a tuned one. Both sets hold labels of datasets."""

    plain: Row
    tuned: Row
    needs_plain: frozenset[str]  # The tuned row is missing there, or is shipped while the plain one is not.
    bars_tuned: frozenset[str]  # A shipped tuned row lacks these, which the shipped plain row has.


def pairs(results: Results, rows: Sequence[Row], labels: Sequence[str]) -> Iterator[Pair]:
    for tuned in rows:
        plain = replace(tuned, protocol=replace(tuned.protocol, trials=0, tuning_fraction=0.0))
        if plain == tuned or plain not in rows:
            continue
        has_plain = {label: cell for label in labels if (cell := results.cell(plain, label)).runs}
        has_tuned = {label: cell for label in labels if (cell := results.cell(tuned, label)).runs}
        lacking = {label for label, cell in has_plain.items() if not _replaces(has_tuned.get(label), cell)}
        own = {label for label, cell in has_plain.items() if not cell.shipped}
        shipped = {label for label, cell in has_tuned.items() if cell.shipped}
        barred = lacking - own if shipped == has_tuned.keys() else set()
        yield Pair(plain, tuned, frozenset(lacking | (own & shipped)), frozenset(barred))


def _replaces(tuned: Cell | None, plain: Cell) -> bool:
    return bool(tuned and tuned.is_current() and tuned.seeds and tuned.seeds.keys() >= plain.seeds.keys())


def hidden(results: Results, rows: Sequence[Row], labels: Sequence[str], settings: str) -> set[Row]:
    """The rows that give way to another of their method, in a table of these datasets."""
    found = set()
    for pair in pairs(results, rows, labels) if settings != "all" else ():
        if settings == "released" or pair.bars_tuned:
            found.add(pair.tuned)
        elif not pair.needs_plain:
            found.add(pair.plain)
    return found
