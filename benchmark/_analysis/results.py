"""A set of runs, arranged in rows and cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from benchmark._analysis.catalog import Metric
from benchmark._analysis.cells import Cell
from benchmark._analysis.naming import by_family, dataset_label
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Run
from benchmark._analysis.versions import Versions
from benchmark._protocol.protocol import Protocol
from benchmark._store.record import Announcement


class Results:
    def __init__(self, runs: Sequence[Run], requests: Sequence[Announcement]) -> None:
        self.runs, self.requests = runs, requests
        self._versions = Versions(runs, requests)
        self.methods, self.datasets = self._versions.methods, self._versions.datasets
        self.labels: dict[str, tuple[str, str]] = {}  # "uci[missing-0.3]" -> ("uci", "missing-0.3")
        self._runs_at: dict[tuple[str, Protocol, str], list[Run]] = defaultdict(list)
        self._cells: dict[tuple[Row, str], Cell] = {}
        self._by_members: dict[tuple[Run, ...], Cell] = {}
        for run in self._versions.oldest_first:
            record = run.record
            self.labels[record.dataset_label] = record.dataset.name, record.scenario
            self._runs_at[record.method.name, record.protocol, record.dataset_label].append(run)

    @cached_property
    def rows(self) -> list[Row]:
        """Every row that somebody asked for and that has a run."""
        rows = [Row.of(r.record.method.name, r.record.settings, r.record.protocol) for r in self.runs]
        # A request can be met wholly by runs that were stored under other settings.
        asked = [Row.of(r.method, r.settings, r.protocol) for r in self.requests if not r.sweep]
        return [row for row in dict.fromkeys(rows + asked) if self.datasets_of(row)]

    @cached_property
    def scenarios(self) -> dict[str, list[str]]:
        """The datasets that each scenario was run on."""
        pairs = self.labels.values()
        names = by_family(sorted({scenario for _, scenario in pairs if scenario}))
        return {name: [dataset for dataset, scenario in pairs if scenario == name] for name in names}

    @cached_property
    def conditions(self) -> list[str]:
        return by_family(name for run in self.runs for name in run.conditions)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """All that these runs could have. One that does not apply to a run has no value there."""
        return self.runs[0].measurer.metrics if self.runs else {}

    def datasets_of(self, row: Row) -> list[str]:
        """The labels under which the row has runs."""
        return [label for label in self.labels if self.cell(row, label).runs]

    def cell(self, row: Row, dataset: str, scenario: str = "") -> Cell:
        """`dataset` is a name, or a label that includes the scenario."""
        label = dataset_label(dataset, scenario)
        if (row, label) not in self._cells:
            candidates = self._runs_at.get((row.method, row.protocol, label), [])
            self._cells[row, label] = self._cell_of(
                [r for r in candidates if r.record.serves(dict(row.settings))]
            )
        return self._cells[row, label]

    def distinct_cells(self) -> Iterator[tuple[Row, str, Cell]]:
        """Each run once, in the row of the settings that differ from its own dataset's defaults."""
        for (method, protocol, label), runs in self._runs_at.items():
            groups = defaultdict(list)
            for run in runs:
                groups[Row.of(method, run.record.differing, protocol)].append(run)
            for row, group in groups.items():
                yield row, label, self._cell_of(group)

    def _cell_of(self, runs: Sequence[Run]) -> Cell:
        """Rows that have the same runs share a cell, and so its measurements."""
        if tuple(runs) not in self._by_members:
            self._by_members[tuple(runs)] = self._versions.newest_cell(runs)
        return self._by_members[tuple(runs)]
