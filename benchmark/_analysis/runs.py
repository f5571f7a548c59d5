"""One run as the reports see it: its record, and its metrics on demand."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.measuring import Measurer
from benchmark._api.outcome import Outcome
from benchmark._store.record import Failure, Record, Result

FIRST_VERSION = "1"


class Fault(StrEnum):
    """Why a run lacks a value that it should have."""

    NON_FINITE = "non-finite"
    METRIC_FAILED = "metric failed"
    CONDITION_FAILED = "condition failed"
    NOT_EVALUATED = "not evaluated"
    OLDER_CONDITION = "older condition"
    NOT_SHIPPED = "not shipped"


@dataclass(frozen=True)
class ConditionVersion:
    code: str  # Empty if the evaluation failed, which then says nothing of the version.
    created: str
    rows: str = ""  # A hash of the rows that a user's condition made.
    retrained: bool = False


class Run(ABC):
    shipped = False

    def __init__(self, record: Record, measurer: Measurer) -> None:
        self.record = record  # The analysis may rename its dataset, and turn a default into a setting.
        self.stored_name = record.dataset.name
        self.measurer = measurer
        self.failed, self.damaged = isinstance(record, Failure), False

    @property
    def result(self) -> Result:
        """The record of a run that did not fail."""
        assert isinstance(self.record, Result)
        return self.record

    @property
    def rules(self) -> Collection[str]:
        return () if self.failed else self.result.epochs

    @property
    def splitting(self) -> tuple[str, int]:
        return self.record.protocol.split, self.record.protocol.folds

    @property
    def version(self) -> Hashable:
        """Runs of one row and dataset may be averaged only if they agree in this."""
        record = self.record
        data = record.dataset.content_hash, record.dataset.grouped, record.protocol.stored_validation
        return record.method.code, record.numerics, record.calibration, data, record.scenario_code

    @property
    def hardware(self) -> str:
        on_gpu = self.result.device not in ("", "cpu")
        unrecorded = "a processor that was not recorded"
        return self.result.device if on_gpu else self.result.versions.get("processor", unrecorded)

    @cached_property
    def conditions(self) -> dict[str, ConditionVersion]:
        if self.failed:
            return {}
        codes, created = self.result.condition_codes, self.result.created
        return {
            name: ConditionVersion(codes.get(name, FIRST_VERSION), created) for name in self.result.conditions
        }

    def scores(self, rule: str, metric: str) -> Mapping[str, float]:
        """The metric under each condition that has it."""
        described = self._described(rule, metric)
        if described is None:
            return {}
        if described.function:
            return self._scores(rule, described)
        cost = getattr(self.result, metric)
        return {} if cost is None else {CLEAN: float(cost)}

    def faults(self, rule: str, metric: str) -> dict[str, Fault]:
        """The conditions that should have the metric and do not."""
        described = self._described(rule, metric)
        return self._faults(rule, described) if described and described.function else {}

    def _described(self, rule: str, metric: str) -> Metric | None:
        return None if self.damaged or rule not in self.rules else self.measurer.metrics.get(metric)

    @abstractmethod
    def _scores(self, rule: str, metric: Metric) -> Mapping[str, float]: ...

    @abstractmethod
    def _faults(self, rule: str, metric: Metric) -> dict[str, Fault]: ...

    @abstractmethod
    def at_chance(self, rule: str) -> bool:
        """Whether it did no better than guessing on the clean rows."""

    @property
    @abstractmethod
    def split_hash(self) -> str:
        """Identifies the test rows. Empty if they are unknown."""

    def outcomes(self, rule: str, condition: str) -> list[Outcome]:
        """One for each draw. There are none if the run keeps no predictions, or they are not finite."""
        return []

    def arrays(self, rule: str, names: Collection[str]) -> dict[str, np.ndarray]:
        """Those of the named per-row arrays that the run has, named without the rule's prefix."""
        return {}

    def curves(self) -> dict[str, np.ndarray]:
        return {}
