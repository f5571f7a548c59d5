"""A run of the reference results, which keep metrics and no per-row data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from benchmark._analysis.catalog import Metric
from benchmark._analysis.measuring import Measurer
from benchmark._analysis.runs import Fault, Run
from benchmark._store.record import Record


@dataclass(frozen=True)
class Kept:
    """What is left of a run's arrays."""

    scores: Mapping[str, Mapping[str, Mapping[str, float]]]  # Rule -> metric -> condition -> value.
    bins: int
    split: str
    faults: Mapping[str, dict[str, Fault]] = field(default_factory=dict)  # Rule -> condition -> fault.
    at_chance: Collection[str] = ()  # Rules.


class ShippedRun(Run):
    shipped = True

    def __init__(self, record: Record, kept: Kept, measurer: Measurer) -> None:
        super().__init__(record, measurer)
        self.kept = kept

    def at_chance(self, rule: str) -> bool:
        return rule in self.kept.at_chance

    def split_hash(self) -> str:
        return self.kept.split

    def _scores(self, rule: str, metric: Metric) -> Mapping[str, float]:
        return self.kept.scores[rule].get(metric.name, {}) if metric.builtin else {}

    def _faults(self, rule: str, metric: Metric) -> dict[str, Fault]:
        if not metric.builtin:
            return dict.fromkeys(self.conditions, Fault.NOT_SHIPPED)
        return self.kept.faults.get(rule, {})
