"""Which version of a method, dataset, scenario, condition or plugin's input is the current one.

It is the one that was run, or asked for, last. The user's own count as newer than any shipped one.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from benchmark._analysis.cells import Cell
from benchmark._analysis.naming import family_and_level
from benchmark._analysis.runs import Run
from benchmark._store.record import Announcement

Date = tuple[bool, str]


class _Input(NamedTuple):
    """A file or variable that one version of a plugin read."""

    kind: str
    plugin: str
    code: str
    name: str


class _History:
    """The versions of each thing of one kind."""

    def __init__(self) -> None:
        self.dates: dict[Hashable, dict[str, Date]] = defaultdict(dict)

    def note(self, thing: Hashable, version: str, date: Date) -> None:
        self.dates[thing][version] = max(date, self.dates[thing].get(version, date))

    def oldest_first(self, thing: Hashable) -> list[str]:
        return sorted(self.dates[thing], key=self.dates[thing].__getitem__)

    def is_current(self, thing: Hashable, version: str) -> bool:
        return self.oldest_first(thing)[-1] == version


class Versions:
    def __init__(self, runs: Sequence[Run], announcements: Sequence[Announcement]) -> None:
        self.oldest_first = sorted(runs, key=_date)
        self._code, self._data, self._scenarios, self._inputs = _History(), _History(), _History(), _History()
        renamed = {}
        for run in self.oldest_first:
            record, date = run.record, _date(run)
            self._code.note(record.method.name, record.method.code, date)
            self._data.note(record.dataset.name, record.dataset.content_hash, date)
            self._scenarios.note(_family(record.scenario), record.scenario_code, date)
            renamed[run.stored_name, record.dataset.content_hash] = record.dataset.name
            for source, content in _inputs(run).items():
                self._inputs.note(source, content, date)
        for asked in announcements:
            if asked.created:  # A shipped one has no date: it only names a sweep.
                self._code.note(asked.method, asked.code, (True, asked.created))
                for data in renamed.keys() & asked.datasets.items():
                    self._data.note(renamed[data], data[1], (True, asked.created))
                for scenario, code in asked.scenarios.items():
                    self._scenarios.note(_family(scenario), code, (True, asked.created))
        self._conditions = _condition_versions(runs)
        self._numerics = max((run.record.numerics for run in runs), default=0)
        by_code = sorted(self.oldest_first, key=self._code_date)
        by_data = sorted(self.oldest_first, key=self._data_date)
        self.methods = {run.record.method.name: run.record.method for run in by_code}
        self.datasets = {run.record.dataset.name: run.record.dataset for run in by_data}

    def newest_cell(self, runs: Sequence[Run]) -> Cell:
        """The cell of the best version among `runs`, which come oldest first."""
        if not runs:
            return Cell()
        best = max(reversed(runs), key=self._merit)
        members: dict[tuple[int, int], Run] = {}
        inputs: dict[_Input, str] = {}
        for run in reversed(runs):
            replicate = run.record.seed, run.record.fold
            agrees = all(inputs.get(source, content) == content for source, content in _inputs(run).items())
            if _version(run) == _version(best) and agrees and replicate not in members:
                members[replicate] = run
                inputs |= _inputs(run)
        record = best.record
        changed = sorted(source for source in inputs if not self._inputs.is_current(source, inputs[source]))
        return Cell(
            [members[key] for key in sorted(members)],
            older_code=not self._code.is_current(record.method.name, record.method.code),
            older_numerics=record.numerics != self._numerics,
            older_data=not self._on_current_data(best),
            older_scenario=not self._scenarios.is_current(_family(record.scenario), record.scenario_code)
            or any(source.kind == "scenario" for source in changed),
            older_inputs=[source.name for source in changed],
            versions=self._conditions,
        )

    def _merit(self, run: Run) -> tuple[Any, ...]:
        """Current data comes first, then the user's own runs, then the newest code."""
        record = run.record
        scenario = self._scenarios.dates[_family(record.scenario)][record.scenario_code]
        return self._on_current_data(run), scenario, not run.shipped, self._code_date(run), record.numerics

    def _code_date(self, run: Run) -> Date:
        return self._code.dates[run.record.method.name][run.record.method.code]

    def _data_date(self, run: Run) -> Date:
        return self._data.dates[run.record.dataset.name][run.record.dataset.content_hash]

    def _on_current_data(self, run: Run) -> bool:
        return run.record.dataset.content_hash == self.datasets[run.record.dataset.name].content_hash


def _date(run: Run) -> Date:
    return not run.shipped, run.record.created


def _family(name: str) -> str:
    return family_and_level(name)[0]


def _inputs(run: Run) -> dict[_Input, str]:
    if run.failed:
        return {}
    result = run.result
    readers = {
        ("method", result.method.name, result.method.code): result.inputs,
        ("scenario", _family(result.scenario), result.scenario_code): result.scenario_inputs,
    }
    return {
        _Input(*reader, name): content for reader, read in readers.items() for name, content in read.items()
    }


def _condition_versions(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Those of each condition, oldest first. A level is also out of date if another has newer code."""
    levels, families, with_files = _History(), _History(), set()
    for run in runs:
        for name, version in ((name, each) for name, each in run.conditions.items() if each.code):
            levels.note(name, version.code, (not run.shipped, version.created))
            with_files |= {_family(name)} if version.reads_files else set()
    for level, dates in levels.dates.items():
        for code, date in dates.items():
            families.note(_family(str(level)), code, date)
    names = list(map(str, levels.dates))
    return {
        n: levels.oldest_first(n) if _family(n) in with_files else families.oldest_first(_family(n))
        for n in names
    }


def _version(run: Run) -> tuple[Any, ...]:
    record = run.record
    return run.shipped, record.method.code, record.numerics, record.dataset.content_hash, record.scenario_code
