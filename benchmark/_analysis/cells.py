"""The runs of one row on one dataset, under one scenario."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.numbers import mean
from benchmark._analysis.runs import Fault, Run
from benchmark._protocol.protocol import SEEDS


class Outdated(StrEnum):
    """Why newer runs have taken a cell's place in comparisons."""

    CODE = "older code"
    UNCONFIRMED = "unconfirmed"  # Since they were last asked for, another of its runs did not repeat.
    NUMERICS = "older harness"
    DATA = "older data"
    SCENARIO = "older scenario"
    SPLIT = "older split"


@dataclass(frozen=True)
class Measured:
    """One metric of a cell under one rule. Both fields are by condition."""

    values: Mapping[str, dict[int, float]]  # Seed -> value.
    faults: Mapping[str, dict[Fault, list[int]]]  # Why these seeds have none.


@dataclass(frozen=True, eq=False)
class Cell:
    """Runs that share their config, code, numerics and data, so that they can be averaged."""

    runs: Sequence[Run] = ()
    asked: frozenset[int] = frozenset()  # The seeds that have a run, or that its last command asked for.
    outdated: Sequence[Outdated] = ()
    spoilt_otherwise: Set[str] = frozenset()  # Conditions that have since made other rows of the same ones.
    versions: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Of each condition, oldest first.
    _measured: dict[tuple[str, str, int], Measured] = field(default_factory=dict, repr=False)

    @property
    def shipped(self) -> bool:
        return bool(self.runs) and self.runs[0].shipped

    @property
    def splitting(self) -> tuple[str, int]:
        return self.runs[0].splitting

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if not (run.failed or run.damaged)]

    @property
    def failed_seeds(self) -> set[int]:
        return {run.record.seed for run in self.runs if run.failed}

    @property
    def seeds(self) -> dict[int, list[Run]]:
        """The seeds whose folds have all finished."""
        folds = defaultdict(list)
        for run in self.finished:
            folds[run.record.seed].append(run)
        return {seed: runs for seed, runs in folds.items() if len(runs) == runs[0].record.protocol.folds}

    @cached_property
    def conditions(self) -> dict[str, str]:
        """Each condition that some run has, with the newest version of it among them. Only that counts."""
        found = defaultdict(list)
        for run in self.finished:
            for name, version in run.conditions.items():
                found[name].append(version.code)
        return {
            name: max(codes, key=["", *self.versions.get(name, filter(None, codes))].index)
            for name, codes in found.items()
        }

    @cached_property
    def older_conditions(self) -> set[str]:
        """Those of which another cell has a newer version."""
        return {
            name
            for name, code in self.conditions.items()
            if code and (self.versions.get(name, [code])[-1] != code or name in self.spoilt_otherwise)
        }

    @cached_property
    def retrained_conditions(self) -> set[str]:
        return {
            name for run in self.finished for name, version in run.conditions.items() if version.retrained
        }

    def is_current(self, condition: str = CLEAN) -> bool:
        """Whether running it again would give these values, as far as the records tell."""
        return not (self.outdated or condition in self.older_conditions | self.retrained_conditions)

    def values(self, rule: str, metric: str, condition: str = CLEAN) -> dict[int, float]:
        """The metric for each seed: the mean over the folds that it applies to."""
        return dict(self.measured(rule, metric).values.get(condition, {}))

    def measured(self, rule: str, metric: str) -> Measured:
        key = rule, metric, len(self.finished)
        if key not in self._measured:
            for run in self.finished:  # This may find a run damaged.
                run.scores(rule, metric)
            key = rule, metric, len(self.finished)
            self._measured[key] = self._measure(rule, metric)
        return self._measured[key]

    def at_chance(self, rule: str) -> list[int]:
        """The seeds that did no better than guessing, in any fold."""
        return [seed for seed, runs in self.seeds.items() if any(run.at_chance(rule) for run in runs)]

    def _measure(self, rule: str, metric: str) -> Measured:
        values: dict[str, dict[int, float]] = defaultdict(dict)
        faults: dict[str, dict[Fault, list[int]]] = defaultdict(lambda: defaultdict(list))
        for seed, runs in self.seeds.items():
            found = {c: f for run in runs for c, f in (run.faults(rule, metric) | self._lacks[run]).items()}
            for condition, fault in found.items():
                faults[condition][fault].append(seed)
            for condition, value in _over_folds([run.scores(rule, metric) for run in runs]).items():
                if condition not in found:
                    values[condition][seed] = value
        return Measured(dict(values), dict(faults))

    @cached_property
    def _lacks(self) -> dict[Run, dict[str, Fault]]:
        """The conditions that each run has in another version, or not at all."""
        return {
            run: {
                name: Fault.OLDER_CONDITION if name in run.conditions else Fault.NOT_EVALUATED
                for name, code in self.conditions.items()
                if name not in run.conditions or run.conditions[name].code not in (code, "")
            }
            for run in self.finished
        }


def _over_folds(folds: Sequence[Mapping[str, float]]) -> Mapping[str, float]:
    if len(folds) == 1:
        return folds[0]
    conditions = dict.fromkeys(name for scores in folds for name in scores)
    return {name: mean([scores[name] for scores in folds if name in scores]) for name in conditions}


def in_protocol_order(seeds: Iterable[int]) -> tuple[int, ...]:
    seeds = set(seeds)
    return (*(seed for seed in SEEDS if seed in seeds), *sorted(seeds - {*SEEDS}))
