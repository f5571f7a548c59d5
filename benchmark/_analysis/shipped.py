"""A run of the reference results, which keep metrics and no per-row data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.chance import is_at_chance
from benchmark._analysis.measuring import Measurer
from benchmark._analysis.runs import Fault, Run
from benchmark._protocol.protocol import TEST_FRACTION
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
        """Files of format 1 hold no verdict, so they are judged as if their classes were of one size."""
        balanced, dataset = self.scores(rule, "balanced_accuracy").get(CLEAN), self.record.dataset
        sizes = [TEST_FRACTION * dataset.n_samples / len(dataset.class_names)] * len(dataset.class_names)
        is_unjudged = balanced is not None and self.record.format == 1
        return rule in self.kept.at_chance or (is_unjudged and is_at_chance(balanced or 0, sizes))

    def split_hash(self) -> str:
        return self.kept.split

    def _scores(self, rule: str, metric: Metric) -> Mapping[str, float]:
        return self.kept.scores[rule].get(metric.name, {}) if metric.builtin else {}

    def _faults(self, rule: str, metric: Metric) -> dict[str, Fault]:
        if not metric.builtin:
            return dict.fromkeys(self.conditions, Fault.NOT_SHIPPED)
        return self.kept.faults.get(rule, {})
