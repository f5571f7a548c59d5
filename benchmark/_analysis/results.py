"""A set of runs, arranged in rows and cells."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmark import _data
from benchmark._analysis.catalog import Metric
from benchmark._analysis.cells import Cell
from benchmark._analysis.rows import OWN_SPLIT, Row
from benchmark._analysis.runs import Run
from benchmark._analysis.sweeps import Sweep, sweeps_of
from benchmark._analysis.versions import Versions
from benchmark._errors import BenchError
from benchmark._protocol.naming import by_family, dataset_label
from benchmark._protocol.protocol import HELD_OUT_FRACTION, Protocol
from benchmark._store.record import Announcement, Request


class Results:
    def __init__(
        self, runs: Sequence[Run], announcements: Sequence[Announcement], whole: "Results | None" = None
    ) -> None:
        """If a filter took the runs from a `whole`, their rows keep the names that they have there."""
        self.runs, self.announcements = runs, announcements
        self._versions = Versions(runs, announcements)
        self.methods, self.datasets = self._versions.methods, self._versions.datasets
        self.labels: dict[str, tuple[str, str]] = {}  # "uci[missing-0.3]" -> ("uci", "missing-0.3")
        self._runs_at: dict[tuple[str, str], list[Run]] = defaultdict(list)
        self._cells: dict[tuple[Row, str], Cell] = {}
        self._by_members: dict[tuple[Run, ...], Cell] = {}
        for run in self._versions.oldest_first:
            record = run.record
            self.labels[record.dataset_label] = record.dataset.name, record.scenario
            self._runs_at[record.method.name, record.dataset_label].append(run)
        always_drawn = {name for name, card in _data.cards().items() if card.in_all}
        given = {run.record.dataset.name for run in runs if run.splitting[0] == "given"}
        self._with_stored_split: set[str] = whole._with_stored_split if whole else given - always_drawn

    def own_split(self, label: str) -> str:
        """The split that a plain row has on this dataset: the stored one, if any run has used it."""
        return "given" if self._dataset_of(label) in self._with_stored_split else "random"

    def _dataset_of(self, label: str) -> str:
        return self.labels[label][0] if label in self.labels else label

    def samples_of(self, label: str) -> str:
        """The same for datasets that hold the same samples, and so are not independent of each other."""
        return self._samples.get(self._dataset_of(label), label)

    @cached_property
    def _samples(self) -> dict[str, str]:
        cards = _data.cards()
        built_in = {info.content_hash: name for name, info in self.datasets.items() if name in cards}
        found = {name: card.same_samples_as or name for name, card in cards.items()}
        for name, info in self.datasets.items():
            original = built_in.get(info.content_hash, name) if info.location else name
            card = cards.get(original)
            with suppress(BenchError):
                card = card or (_data.card_at(Path(info.location)) if info.location else None)
            found[name] = card.same_samples_as if card and card.same_samples_as else original
        return {name: _first_with_its_samples(name, found) for name in found}

    def row_of(self, run: Request, settings: Mapping[str, Any]) -> Row:
        return self._row(run.method.name, settings, run.protocol, run.dataset_label)

    def _row(self, method: str, settings: Mapping[str, Any], protocol: Protocol, label: str) -> Row:
        if protocol.stored_validation:
            protocol = _without_shares(protocol)
        is_own = protocol.split == self.own_split(label)
        return Row.of(method, settings, replace(protocol, split=OWN_SPLIT) if is_own else protocol)

    def _announced(self, asked: Announcement) -> Row:
        hashes = asked.datasets.values()
        label = next((label for label, info in self.datasets.items() if info.content_hash in hashes), "")
        return self._row(asked.method, asked.settings, asked.protocol, label)

    @cached_property
    def rows(self) -> list[Row]:
        """Every row that somebody asked for and that has a run."""
        rows = [self.row_of(run.record, run.record.settings) for run in self.runs]
        # A request can be met wholly by runs that were stored under other settings.
        asked = [self._announced(each) for each in self.announcements if not each.sweep]
        return [row for row in dict.fromkeys(rows + asked) if self.datasets_of(row)]

    @cached_property
    def rows_by_name(self) -> dict[str, Row]:
        """Those rows, and the ones that the export has."""
        return {row.name: row for row in (*self.rows, *(row for row, _, _ in self.distinct_cells))}

    @cached_property
    def shipped_methods(self) -> set[str]:
        return {run.record.method.name for run in self.runs if run.shipped}

    @cached_property
    def sweeps(self) -> list[Sweep]:
        return sweeps_of((self._announced(each), each) for each in self.announcements)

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
            protocol = row.protocol
            if protocol.split == OWN_SPLIT:
                protocol = replace(protocol, split=self.own_split(label))
            candidates = self._runs_at.get((row.method, label), [])
            serving = [run for run in candidates if _serves(run.record, protocol, dict(row.settings))]
            self._cells[row, label] = self._cell_of(serving)
        return self._cells[row, label]

    @cached_property
    def distinct_cells(self) -> list[tuple[Row, str, Cell]]:
        """Each run once, in the row of the settings that differ from its own dataset's defaults."""
        found = []
        for (_, label), runs in self._runs_at.items():
            groups = defaultdict(list)
            for run in runs:
                groups[self.row_of(run.record, run.record.differing)].append(run)
            found += [(row, label, self._cell_of(group)) for row, group in groups.items()]
        return found

    def _cell_of(self, runs: Sequence[Run]) -> Cell:
        """Rows that have the same runs share a cell, and so its measurements."""
        if tuple(runs) not in self._by_members:
            self._by_members[tuple(runs)] = self._versions.newest_cell(runs)
        return self._by_members[tuple(runs)]


def _first_with_its_samples(name: str, same_as: Mapping[str, str]) -> str:
    """A card may name a dataset whose own card names a third, or names it back."""
    chain = []
    while name not in chain:
        chain.append(name)
        name = same_as.get(name, name)
    return min(chain[chain.index(name) :])


def _serves(run: Request, protocol: Protocol, settings: Mapping[str, Any]) -> bool:
    """A stored validation part takes the place of whatever share of the rows a row asks to hold out."""
    if run.protocol.stored_validation:
        return _without_shares(run.protocol) == _without_shares(protocol) and run.serves(settings)
    return run.protocol == protocol and run.serves(settings)


def _without_shares(protocol: Protocol) -> Protocol:
    holdout = HELD_OUT_FRACTION if protocol.trials else 0.0
    return replace(protocol, validation=0.0, tuning_fraction=holdout, stored_validation="")
