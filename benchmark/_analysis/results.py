"""A set of runs, arranged in rows and cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from benchmark._analysis.cells import Cell
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Run
from benchmark._protocol.protocol import Protocol
from benchmark._store.record import Announcement, DatasetInfo, MethodInfo


class Results:
    def __init__(self, runs: Sequence[Run], requests: Sequence[Announcement]) -> None:
        self.runs, self.requests = runs, requests
        self.methods: dict[str, MethodInfo] = {}  # Each in its newest version.
        self.datasets: dict[str, DatasetInfo] = {}  # Likewise.
        self._runs_at: dict[tuple[str, Protocol, str], list[Run]] = defaultdict(list)
        self._code_dates: dict[tuple[str, str], tuple[bool, str]] = {}
        self._cells: dict[tuple[Row, str], Cell] = {}
        data_dates: dict[tuple[str, str], tuple[bool, str]] = {}
        for run in sorted(runs, key=_recency):
            record = run.record
            data_dates[_data_version(run)] = _recency(run)
            self._runs_at[record.method.name, record.protocol, record.dataset.name].append(run)
            self._code_dates[record.method.name, record.method.code] = _recency(run)
        for request in requests:
            if request.created:  # A shipped request has no date: it only names a sweep.
                version = (request.method, request.code)
                self._code_dates[version] = max(
                    self._code_dates.get(version, (False, "")), (True, request.created)
                )
                for data in data_dates.keys() & request.datasets.items():
                    data_dates[data] = max(data_dates[data], (True, request.created))
        for run in sorted(runs, key=lambda run: (data_dates[_data_version(run)], _recency(run))):
            self.datasets[run.record.dataset.name] = run.record.dataset
        self._newest_code = dict(sorted(self._code_dates, key=self._code_dates.__getitem__))
        for run in sorted(runs, key=lambda run: (self._code_date(run), _recency(run))):
            self.methods[run.record.method.name] = run.record.method
        self._newest_numerics = max((run.record.numerics for run in runs), default=0)

    @cached_property
    def rows(self) -> list[Row]:
        """Every row that somebody asked for and that has a run."""
        rows = [Row.of(r.record.method.name, r.record.settings, r.record.protocol) for r in self.runs]
        # A request can be met wholly by runs that were stored under other settings.
        asked = [Row.of(r.method, r.settings, r.protocol) for r in self.requests if not r.sweep]
        return [row for row in dict.fromkeys(rows + asked) if self.datasets_of(row)]

    def datasets_of(self, row: Row) -> list[str]:
        return [dataset for dataset in self.datasets if self.cell(row, dataset).runs]

    def cell(self, row: Row, dataset: str) -> Cell:
        if (row, dataset) not in self._cells:
            candidates = self._runs_at.get((row.method, row.protocol, dataset), [])
            serving = [run for run in candidates if run.record.serves(dict(row.settings))]
            self._cells[row, dataset] = self._newest(serving)
        return self._cells[row, dataset]

    def distinct_cells(self) -> Iterator[tuple[Row, str, Cell]]:
        """Each run once, in the row of the settings that differ from its own dataset's defaults."""
        for (method, protocol, dataset), runs in self._runs_at.items():
            groups = defaultdict(list)
            for run in runs:
                groups[Row.of(method, run.record.differing, protocol)].append(run)
            for row, group in groups.items():
                yield row, dataset, self._newest(group)

    def _newest(self, runs: Sequence[Run]) -> Cell:
        """The cell of the best version among `runs`: current data first, then the user's own, then newest."""
        if not runs:
            return Cell()
        best = max(
            runs,
            key=lambda r: (self._on_current_data(r), not r.shipped, self._code_date(r), r.record.numerics),
        )
        members = {(run.record.seed, run.record.fold): run for run in runs if _version(run) == _version(best)}
        method = best.record.method
        return Cell(
            [members[key] for key in sorted(members)],
            older_code=method.code != self._newest_code[method.name],
            older_numerics=best.record.numerics != self._newest_numerics,
            older_data=not self._on_current_data(best),
        )

    def _code_date(self, run: Run) -> tuple[bool, str]:
        return self._code_dates[run.record.method.name, run.record.method.code]

    def _on_current_data(self, run: Run) -> bool:
        return run.record.dataset.content_hash == self.datasets[run.record.dataset.name].content_hash


def _recency(run: Run) -> tuple[bool, str]:
    """The user's own runs count as newer than any shipped one."""
    return not run.shipped, run.record.created


def _data_version(run: Run) -> tuple[str, str]:
    return run.record.dataset.name, run.record.dataset.content_hash


def _version(run: Run) -> tuple[bool, str, int, str]:
    return run.shipped, run.record.method.code, run.record.numerics, run.record.dataset.content_hash
