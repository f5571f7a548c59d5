"""A run in a results folder, whose metrics are computed from its predictions."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.chance import is_at_chance
from benchmark._analysis.further import FurtherOutputs
from benchmark._analysis.measuring import Measurer, Scores
from benchmark._analysis.outcomes import OF_THE_DRAWS, OF_THE_ROWS, Draws, linked, read_outcomes
from benchmark._analysis.runs import ConditionVersion, Fault, Run
from benchmark._api.outcome import Outcome
from benchmark._files import digest
from benchmark._store.folder import DamagedRecord, ResultsFolder
from benchmark._store.record import Evaluation, Failure, Record, Result

log = logging.getLogger("benchmark")


class StoredRun(Run):
    """If its arrays cannot be read, it warns once and has no scores."""

    def __init__(self, record: Record, folder: ResultsFolder, measurer: Measurer) -> None:
        super().__init__(record, measurer)
        self.stored, self.folder = record, folder
        self._measured: dict[tuple[str, str], Scores] = {}
        self._spoilt: dict[str, dict[str, Fault]] = {}  # By rule, once its outcomes have been read.
        self._guessing: set[str] = set()
        path = folder.path(record, ".npz")
        if not self.failed and not (path.is_file() and path.stat().st_size == self.result.arrays_bytes):
            self._give_up("it is missing or has the wrong size")

    @cached_property
    def conditions(self) -> dict[str, ConditionVersion]:
        apart = self._evaluations.items()
        return super().conditions | {
            name: ConditionVersion(e.code, e.created, e.rows, e.retrained) for name, e in apart
        }

    def at_chance(self, rule: str) -> bool:
        return bool(self.scores(rule, "accuracy")) and rule in self._guessing

    def outcomes(self, rule: str, condition: str) -> list[Outcome]:
        if rule not in self.rules:
            return []
        return self._outcomes(rule, in_full=True, only=condition).get(condition, [])

    def arrays(
        self, rule: str, names: Collection[str], evaluation: Evaluation | None = None
    ) -> dict[str, np.ndarray]:
        if self.failed or self.damaged:
            return {}
        try:
            found = self.folder.arrays(self.stored, {*names, *(f"{rule}/{n}" for n in names)}, evaluation)
        except DamagedRecord as error:
            self._give_up(str(error.__cause__))
            return {}
        return {name.removeprefix(f"{rule}/"): array for name, array in found.items()}

    def curves(self) -> dict[str, np.ndarray]:
        """By epoch: `loss/TERM`, and `test_accuracy` and any `validation_accuracy` in percent."""
        try:
            arrays = {} if self.failed or self.damaged else self.folder.arrays(self.stored)
        except DamagedRecord as error:
            self._give_up(str(error.__cause__))
            return {}
        return {
            name.removeprefix("curve/"): array.astype(float) * (1 if name.startswith("curve/loss/") else 100)
            for name, array in arrays.items()
            if name.startswith("curve/") and len(array)
        }

    @cached_property
    def split_hash(self) -> str:
        rows = self.arrays("", ["test_rows"]).get("test_rows")
        return "" if rows is None else digest(np.sort(rows).tolist(), 8)

    def _scores(self, rule: str, metric: Metric) -> Mapping[str, float]:
        if (rule, metric.name) not in self._measured:
            self._measure(rule, metric)
        return self._measured[rule, metric.name].values

    def _faults(self, rule: str, metric: Metric) -> dict[str, Fault]:
        self._scores(rule, metric)
        return self._spoilt[rule] | dict.fromkeys(
            self._measured[rule, metric.name].errors, Fault.METRIC_FAILED
        )

    def _measure(self, rule: str, metric: Metric) -> None:
        """Outcomes are too large to keep, so all the built-in metrics are computed at one reading."""
        outcomes, together = self._outcomes(rule, in_full=not metric.builtin), [metric]
        if metric.builtin:
            together = [each for each in self.measurer.metrics.values() if each.builtin and each.function]
        where = f"{self.record.method.name} on {self.record.dataset_label}"
        for each in together:
            if (rule, each.name) not in self._measured:
                self._measured[rule, each.name] = self.measurer.scores(each, outcomes, where)
        self._spoilt[rule] = {name: Fault.NON_FINITE for name, draws in outcomes.items() if not draws}
        self._spoilt[rule] |= {
            name: Fault.CONDITION_FAILED for name, e in self._evaluations.items() if e.error
        }
        if any(map(is_at_chance, outcomes.get(CLEAN, ()))):
            self._guessing.add(rule)

    def _outcomes(self, rule: str, in_full: bool, only: str | None = None) -> dict[str, Draws]:
        """Those of every condition, or of the clean one and `only`. `in_full` adds all the probabilities."""
        record, names = self.result, [*OF_THE_DRAWS, "all_probabilities"] if in_full else OF_THE_DRAWS
        own = self.arrays(rule, [*OF_THE_ROWS, *names])
        rows = {name: own[name] for name in OF_THE_ROWS if name in own}
        apart = {name: e for name, e in self._evaluations.items() if only in (None, name)}
        sources = [(own, record.conditions)]
        sources += [
            (self.arrays(rule, names, e) | rows, [n] * e.draws) for n, e in apart.items() if not e.error
        ]
        views, classes = len(record.dataset.view_dims), tuple(record.dataset.class_names)
        shared = {"class_names": classes, "scenario": record.scenario, "bins": self.measurer.bins}
        shared["positive"] = classes.index(record.dataset.positive) if record.dataset.positive else None
        found: dict[str, Draws] = {}
        try:
            for arrays, draws in () if self.damaged else sources:
                found |= read_outcomes(arrays, draws, views, **shared)
        except (IndexError, TypeError, ValueError) as error:
            self._give_up(str(error))
        if self.damaged:
            return {}
        known = ~rows["unknown"] if "unknown" in rows else None
        usable = [name for name in found if not (name in apart and apart[name].error)]
        return linked({name: self._fetching(found[name], rule, name) for name in usable}, known)

    def _fetching(self, draws: Draws, rule: str, condition: str) -> Draws:
        assert isinstance(self.stored, Result)
        further = FurtherOutputs(self.folder, self.stored, rule, condition, self._evaluations.get(condition))
        return [replace(outcome, _fetch=partial(further.output, i)) for i, outcome in enumerate(draws)]

    @cached_property
    def _evaluations(self) -> dict[str, Evaluation]:
        if isinstance(self.stored, Failure) or self.damaged:
            return {}
        return {evaluation.condition: evaluation for evaluation in self.folder.evaluations(self.stored)}

    def _give_up(self, cause: str) -> None:
        if not self.damaged:
            path = self.folder.path(self.stored, ".npz")
            log.warning("warning: %s is damaged (%s): repeat the command that made it", path, cause)
        self.damaged = True
