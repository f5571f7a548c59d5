"""The commands that fill in what a report lacks, quoted for a shell."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence

from benchmark._analysis.rows import STANDARD, Row, value_text
from benchmark._data import cards
from benchmark._protocol.protocol import HELD_OUT_FRACTION

_MOST_COMMANDS = 3


def fill_in(gaps: Iterable[tuple[Row, str]]) -> list[str]:
    """Few commands that run these cells. They leave out a user's own data, whose path is not stored."""
    lacking = defaultdict(set)
    for row, dataset in gaps:
        if dataset in cards():
            lacking[row].add(dataset)
    exact = _grouped(lacking, lambda row: (_flags(row), frozenset(lacking[row])))
    # Beyond a few, one command serves each kind of row, though it may repeat some cells.
    groups = exact if len(exact) <= _MOST_COMMANDS else _grouped(lacking, _flags)
    return [_command(rows, set().union(*map(lacking.__getitem__, rows))) for rows in groups]


def _grouped(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.protocol.trials, key(row)].append(row)
    return list(groups.values())


def _command(rows: Sequence[Row], datasets: Collection[str]) -> str:
    verb = "tune" if rows[0].protocol.trials else "run"
    methods, names = [row.method for row in rows], [name for name in cards() if name in datasets]
    return shlex.join(
        ["bench", verb, "--methods", ",".join(methods), "--datasets", ",".join(names), *_flags(rows[0])]
    )


def _flags(row: Row) -> tuple[str, ...]:
    protocol, words = row.protocol, []
    for name, value in row.settings:
        words += (
            ["--epochs", str(value)]
            if name == "epochs"
            else ["--set", f"{row.method}.{name}={value_text(value)}"]
        )
    for name in ("trials", "split", "folds", "validation", "precision"):
        if getattr(protocol, name) != getattr(STANDARD, name):
            words += [f"--{name}", str(getattr(protocol, name))]
    if protocol.tuning_fraction not in (0, HELD_OUT_FRACTION):
        words += ["--holdout", str(protocol.tuning_fraction)]
    return (*words, *["--calibrate"] * protocol.calibrated)
