"""One run as the reports see it: its record, and its metrics on demand."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

import numpy as np

from benchmark._files import digest
from benchmark._metrics.catalog import CLEAN
from benchmark._metrics.families import FAMILY_OF, Scores
from benchmark._store.folder import DamagedRecord, ResultsFolder
from benchmark._store.record import Failure, Record

log = logging.getLogger("benchmark")


class Run(ABC):
    shipped = False

    def __init__(self, record: Record) -> None:
        self.record = record
        self.damaged = False

    @property
    def failed(self) -> bool:
        return isinstance(self.record, Failure)

    def scores(self, rule: str, metric: str) -> Mapping[str, float]:
        """The metric under each condition that has it."""
        if self.damaged or self.failed or rule not in self.record.epochs:
            return {}
        if metric in FAMILY_OF:
            return self._computed(rule, metric)
        cost = getattr(self.record, metric)
        return {} if cost is None else {CLEAN: cost}

    @abstractmethod
    def _computed(self, rule: str, metric: str) -> Mapping[str, float]: ...

    @abstractmethod
    def arrays(self, rule: str, names: Collection[str]) -> dict[str, np.ndarray]:
        """Those of the named per-row arrays that the run has, named without the rule's prefix."""

    @abstractmethod
    def split_hash(self) -> str:
        """Identifies the test rows. Empty if they are unknown."""


class StoredRun(Run):
    """A run in a results folder. If its arrays cannot be read, it warns once and has no scores."""

    def __init__(self, record: Record, folder: ResultsFolder, bins: int) -> None:
        super().__init__(record)
        self._folder, self._bins = folder, bins
        self._scores: dict[str, Scores] = {}
        path = folder.path(record, ".npz")
        if not self.failed and not (path.is_file() and path.stat().st_size == record.arrays_bytes):
            self._give_up("it is missing or has the wrong size")

    def _computed(self, rule: str, metric: str) -> Mapping[str, float]:
        known, family = self._scores.setdefault(rule, {}), FAMILY_OF[metric]
        if metric not in known:
            known.update({name: {} for name in family.metrics})
            try:
                known.update(
                    family.scores(self.arrays(rule, family.inputs), self.record.conditions, self._bins)
                )
            except KeyError as error:
                self._give_up(f"it lacks the array {error}")
            except (IndexError, TypeError, ValueError) as error:
                self._give_up(str(error))
        return known[metric]

    def arrays(self, rule: str, names: Collection[str]) -> dict[str, np.ndarray]:
        if self.failed or self.damaged:
            return {}
        try:
            found = self._folder.arrays(self.record, {*names, *(f"{rule}/{name}" for name in names)})
        except DamagedRecord as error:
            self._give_up(str(error.__cause__))
            return {}
        return {name.removeprefix(f"{rule}/"): array for name, array in found.items()}

    def split_hash(self) -> str:
        rows = self.arrays("", ["test_rows"]).get("test_rows")
        return "" if rows is None else digest(np.sort(rows).tolist(), 8)

    def _give_up(self, cause: str) -> None:
        if not self.damaged:
            path = self._folder.path(self.record, ".npz")
            log.warning("warning: %s is damaged (%s): delete it and repeat the run", path, cause)
        self.damaged = True


class ShippedRun(Run):
    """A run of the reference results, which keep metrics and no per-row data."""

    shipped = True

    def __init__(self, record: Record, scores: Mapping[str, Scores], bins: int, split: str) -> None:
        super().__init__(record)
        self.bins = bins
        self._scores, self._split = scores, split

    def _computed(self, rule: str, metric: str) -> Mapping[str, float]:
        return self._scores[rule].get(metric, {})

    def arrays(self, rule: str, names: Collection[str]) -> dict[str, np.ndarray]:
        return {}

    def split_hash(self) -> str:
        return self._split
