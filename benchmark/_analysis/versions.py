"""Which version of a method, dataset, scenario or condition is the current one.

It is the one that was run, or asked for, last. The user's own count as newer than any shipped one.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.cells import Cell, Outdated
from benchmark._analysis.runs import Run
from benchmark._protocol.naming import family_and_level
from benchmark._store.record import CALIBRATION, Announcement, Record

Date = tuple[bool, str]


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
        self._code, self._data, self._scenarios, self._spoilt = _History(), _History(), _History(), _History()
        self._revised: dict[tuple[str, str], str] = defaultdict(str)  # By method and code.
        self._tested = _History()
        self._commands: dict[tuple[str, str], list[Announcement]] = defaultdict(list)  # The newest first.
        renamed = {}
        for run in self.oldest_first:
            record, date = run.record, _date(run)
            self._code.note(record.method.name, record.method.code, date)
            self._data.note(record.dataset.name, record.dataset.content_hash, date)
            self._scenarios.note(_family(record.scenario), record.scenario_code, date)
            renamed[run.stored_name, record.dataset.content_hash] = record.dataset.name
            method = record.method.name, record.method.code
            self._revised[method] = max(self._revised[method], record.revision)
            if run.split_hash:
                self._tested.note(*_split(run), date)
            for name, (rows, created) in _spoilt_rows(run).items():
                self._spoilt.note(_place(run, name), rows, (not run.shipped, created))
        for asked in sorted(announcements, key=lambda each: each.created, reverse=True):
            if asked.created:  # A shipped one has no date: it only names a sweep.
                self._commands[asked.method, asked.code].append(asked)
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
        for run in reversed(runs):
            if (run.shipped, run.version) == (best.shipped, best.version):
                members.setdefault((run.record.seed, run.record.fold), run)
        record = best.record
        method = record.method.name, record.method.code
        last = next((each for each in self._commands[method] if _asks_for(each, record)), None)
        confirmed = max(record.created, last.created if last else "")
        spoilt_otherwise = {
            name
            for run in members.values()
            for name, (rows, _) in _spoilt_rows(run).items()
            if not self._spoilt.is_current(_place(run, name), rows)
        }
        scenario = _family(record.scenario), record.scenario_code
        outdated = {
            Outdated.CODE: not self._code.is_current(*method),
            Outdated.UNCONFIRMED: confirmed < self._revised[method],
            Outdated.NUMERICS: record.numerics != self._numerics
            or (record.protocol.calibrated and record.calibration < CALIBRATION),
            Outdated.DATA: not self._on_current_data(best),
            Outdated.SCENARIO: not self._scenarios.is_current(*scenario) or CLEAN in spoilt_otherwise,
            Outdated.SPLIT: any(
                run.split_hash and not self._tested.is_current(*_split(run)) for run in members.values()
            ),
        }
        return Cell(
            [members[key] for key in sorted(members)],
            asked=frozenset([*(last.seeds if last else ()), *(seed for seed, _ in members)]),
            outdated=[reason for reason, applies in outdated.items() if applies],
            spoilt_otherwise=spoilt_otherwise - {CLEAN},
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


def _asks_for(command: Announcement, record: Record) -> bool:
    config = record.defaults | record.config
    return (
        command.protocol == record.protocol
        and record.dataset.content_hash in command.datasets.values()
        and record.scenario in (command.scenarios or [""])
        and all(config.get(name) in values for name, values in command.sweep.items())
        and record.serves(command.settings | {name: config[name] for name in command.sweep})
    )


def _family(name: str) -> str:
    return family_and_level(name)[0]


def _spoilt_rows(run: Run) -> dict[str, tuple[str, str]]:
    """The hash and date of the rows that each of a user's conditions made; under `clean`, a scenario's."""
    made = {name: (each.rows, each.created) for name, each in run.conditions.items() if each.rows}
    if not run.failed and run.result.scenario_rows:
        made[CLEAN] = run.result.scenario_rows, run.result.created
    return made


def _place(run: Run, condition: str) -> Hashable:
    """Runs that share this should have been damaged alike."""
    record = run.record
    return record.dataset.name, record.dataset.content_hash, *run.splitting, record.scenario, condition


def _split(run: Run) -> tuple[Hashable, str]:
    """Runs that share the first should have been split alike. The second says how this one was."""
    record = run.record
    place = _place(run, CLEAN), record.scenario_code, record.seed, record.fold
    return place, run.split_hash + record.protocol.stored_validation


def _condition_versions(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Those of each condition, oldest first. A level is also out of date if another has newer code."""
    families, names = _History(), set()
    for run in runs:
        for name, version in run.conditions.items():
            if version.code:
                families.note(_family(name), version.code, (not run.shipped, version.created))
                names.add(name)
    return {name: families.oldest_first(_family(name)) for name in names}
