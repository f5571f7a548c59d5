"""Every command that a report suggests, quoted for a shell."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.rows import STANDARD, Row, protocol_tags, value_text
from benchmark._data import cards
from benchmark._plugins import built_in
from benchmark._protocol.naming import family_and_level
from benchmark._protocol.protocol import HELD_OUT_FRACTION, SEEDS
from benchmark._report.choices import ReportOptions
from benchmark._report.scope import Scope
from benchmark._report.wording import is_standard

_TO_FILL_IN = "To fill in what was not run: "
_MOST_COMMANDS = 3


@dataclass(frozen=True)
class Gap:
    row: Row
    dataset: str
    scenario: str = ""
    condition: str = CLEAN


def hints(scope: Scope, gaps: Iterable[Gap], seeds: Sequence[int] = SEEDS) -> list[str]:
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
    return [_TO_FILL_IN + _run(scope, group, seeds) for group in groups]


def command(options: ReportOptions, *words: str, **flags: Iterable[object]) -> str:
    """`bench WORDS` on the report's results folder. A flag without any value is left out."""
    verb = list(takewhile(lambda word: not word.startswith("--"), words))
    line = ["bench", *verb]
    for name, values in flags.items():
        if joined := ",".join(dict.fromkeys(map(str, values))):
            line += [f"--{name}", joined]
    line += words[len(verb) :]
    if Path(options.results) != Path("results"):
        line += ["--results", str(options.results)]
    return shlex.join(line)


def _grouped(gaps: Iterable[Gap], key: Callable[[Gap], Hashable]) -> list[list[Gap]]:
    groups = defaultdict(list)
    for gap in gaps:
        groups[key(gap)].append(gap)
    return list(groups.values())


def _run(scope: Scope, gaps: Sequence[Gap], seeds: Sequence[int]) -> str:
    row, scenario, options = gaps[0].row, gaps[0].scenario, scope.options
    methods = [gap.row.method for gap in gaps]
    names = {gap.dataset for gap in gaps}
    own = sorted(names - cards().keys())
    conditions = [gap.condition for gap in gaps if not is_standard(gap.condition)]
    words = ["tune" if row.protocol.trials else "run", *_flags(row)]
    plugged = [method for method in methods if method not in built_in.modules("method")]
    plugged += [family_and_level(name)[0] for name in (*conditions, scenario) if name]
    for file in _plugin_files(scope, dict.fromkeys(plugged)):
        words += ["--plugin", file]
    if own and options.data.impute:
        words.append("--impute")
    if own and options.data.drop_incomplete:
        words.append("--drop-incomplete")
    return command(
        options,
        *words,
        methods=methods,
        datasets=[*(name for name in cards() if name in names), *(_path(scope, name) for name in own)],
        scenarios=[scenario],
        conditions=conditions,
        seeds=[] if {*seeds} == {*SEEDS} else seeds,
    )


def _path(scope: Scope, dataset: str) -> str:
    """Where a user's own data was read from. Not every run says."""
    info = scope.results.datasets.get(dataset)
    return _near(info.location) if info and info.location else dataset


def _near(path: str | Path) -> str:
    """Relative, if it lies under the present folder."""
    full, here = Path(path).resolve(), Path.cwd().resolve()
    return str(full.relative_to(here) if full.is_relative_to(here) else full)


def _plugin_files(scope: Scope, names: Collection[str]) -> list[str]:
    """The files given to this report, and for each name the newest file of an earlier command that has it."""
    given = [Path(file) for file in scope.options.plugins]
    announcements = sorted(scope.results.announcements, key=lambda each: each.created, reverse=True)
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
    if protocol.calibrated:
        words.append("--calibrate")
    for tag in protocol_tags(replace(STANDARD, promise=protocol.promise)):
        words += f"--{tag}".split("=")
    return tuple(words)
