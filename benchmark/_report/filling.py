"""The commands that fill in what a report lacks, quoted for a shell."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.naming import family_and_level
from benchmark._analysis.rows import STANDARD, Row, value_text
from benchmark._data import cards
from benchmark._plugins import built_in
from benchmark._protocol.protocol import HELD_OUT_FRACTION, SEEDS
from benchmark._report.scope import Scope
from benchmark._report.wording import is_standard

TO_FILL_IN = "To fill in what was not run: "
_MOST_COMMANDS = 3


@dataclass(frozen=True)
class Gap:
    row: Row
    dataset: str
    scenario: str = ""
    condition: str = CLEAN


def hints(scope: Scope, gaps: Iterable[Gap], seeds: Sequence[int] = SEEDS) -> list[str]:
    return [TO_FILL_IN + command for command in fill_in(scope, gaps, seeds)]


def fill_in(scope: Scope, gaps: Iterable[Gap], seeds: Sequence[int] = SEEDS) -> list[str]:
    """Few commands that run these cells."""
    gaps = list(gaps)
    lacking = defaultdict(set)
    for gap in gaps:
        lacking[gap.row, gap.scenario].add(gap.dataset)

    def kind(gap: Gap) -> Hashable:
        return _flags(gap.row), gap.scenario

    exact = _grouped(gaps, lambda gap: (kind(gap), frozenset(lacking[gap.row, gap.scenario])))
    # Beyond a few, one command serves each kind of row, though it may repeat some cells.
    groups = exact if len(exact) <= _MOST_COMMANDS else _grouped(gaps, kind)
    return [_command(scope, group, seeds) for group in groups]


def _grouped(gaps: Iterable[Gap], key: Callable[[Gap], Hashable]) -> list[list[Gap]]:
    groups = defaultdict(list)
    for gap in gaps:
        groups[key(gap)].append(gap)
    return list(groups.values())


def _command(scope: Scope, gaps: Sequence[Gap], seeds: Sequence[int]) -> str:
    row, scenario, options = gaps[0].row, gaps[0].scenario, scope.options
    methods = list(dict.fromkeys(gap.row.method for gap in gaps))
    names = {gap.dataset for gap in gaps}
    own = sorted(names - cards().keys())
    conditions = list(dict.fromkeys(gap.condition for gap in gaps if not is_standard(gap.condition)))
    lists = {
        "--methods": methods,
        "--datasets": [*(name for name in cards() if name in names), *(_path(scope, name) for name in own)],
        "--scenarios": [scenario] * bool(scenario),
        "--conditions": conditions,
        "--seeds": [] if {*seeds} == {*SEEDS} else list(map(str, seeds)),
    }
    words = ["bench", "tune" if row.protocol.trials else "run"]
    words += [word for flag, values in lists.items() if values for word in (flag, ",".join(values))]
    words += _flags(row)
    families = [family_and_level(name)[0] for name in (*conditions, scenario) if name]
    for file in _plugin_files(
        scope, [*(m for m in methods if m not in built_in.modules("method")), *families]
    ):
        words += ["--plugin", file]
    words += ["--impute"] * bool(own and options.data.impute)
    words += ["--drop-incomplete"] * bool(own and options.data.drop_incomplete)
    words += ["--results", str(options.results)] * (Path(options.results) != Path("results"))
    return shlex.join(words)


def _path(scope: Scope, dataset: str) -> str:
    """Where a user's own data was read from. Results of the first format do not say."""
    info = scope.results.datasets.get(dataset)
    return _near(info.location) if info and info.location else dataset


def _near(path: str | Path) -> str:
    """Relative, if it lies under the present folder."""
    full, here = Path(path).resolve(), Path.cwd().resolve()
    return str(full.relative_to(here) if full.is_relative_to(here) else full)


def _plugin_files(scope: Scope, names: Collection[str]) -> list[str]:
    """The files given to this report, and for each name the newest file of an earlier command that has it."""
    given = [Path(file) for file in scope.options.plugins]
    announcements = sorted(scope.results.requests, key=lambda each: each.created, reverse=True)
    earlier = [Path(file) for each in announcements for file in each.plugins]
    texts = {file: file.read_text(errors="replace").lower() for file in {*given, *earlier} if file.is_file()}
    for name in names:
        quoted = (f'"{name}"', f"'{name}'")
        given += [f for f in (*given, *earlier) if any(word in texts.get(f, "") for word in quoted)][:1]
    return list(dict.fromkeys(map(_near, given)))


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
