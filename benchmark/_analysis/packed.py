"""The format of the shipped results: metrics and provenance, and no per-row data.

A folder holds `METHOD/DATASET.jsonl`, a file of that kind for each scenario, and `METHOD/sweeps.json`.
Each line of the former is one run, and gives only those fields of its record that differ from the line
before. `packing` writes them.
"""

import json
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark import _paths
from benchmark._analysis.catalog import Metric
from benchmark._analysis.measuring import Measurer
from benchmark._analysis.runs import Fault, Run
from benchmark._files import safe_name
from benchmark._store import parsing
from benchmark._store.record import Announcement, Record, Result

log = logging.getLogger("benchmark")

_UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)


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

    @property
    def split_hash(self) -> str:
        return self.kept.split

    def _scores(self, rule: str, metric: Metric) -> Mapping[str, float]:
        return self.kept.scores[rule].get(metric.name, {}) if metric.builtin else {}

    def _faults(self, rule: str, metric: Metric) -> dict[str, Fault]:
        if not metric.builtin:
            return dict.fromkeys(self.conditions, Fault.NOT_SHIPPED)
        return self.kept.faults.get(rule, {})


def reference_folder() -> Path:
    return _paths.shipped("reports") / "reference"


def file_name(label: str) -> str:
    return f"{safe_name(label)}.jsonl"


def read(
    folder: Path, measurer: Measurer, labels: Collection[str] | None = None
) -> tuple[list[ShippedRun], list[Announcement]]:
    """The runs and sweeps in `folder`, or the runs on `labels`. A damaged file is named and left out."""
    runs: list[ShippedRun] = []
    sweeps: list[Announcement] = []
    patterns = ["*.jsonl", "sweeps.json"] if labels is None else map(file_name, labels)
    for path in sorted(path for pattern in patterns for path in folder.glob(f"*/{pattern}")):
        try:
            if path.suffix == ".jsonl":
                runs += list(_read_runs(path, measurer))
            else:
                sweeps += map(parsing.announcement, json.loads(path.read_bytes()))
        except _UNREADABLE as error:
            log.warning("warning: %s is damaged (%s): reinstall tmur-bench", path, error)
    return runs, sweeps


def _read_runs(path: Path, measurer: Measurer) -> Iterator[ShippedRun]:
    fields: dict[str, Any] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        fields |= json.loads(line)
        record = parsing.record(fields)
        rules, conditions = (record.epochs, record.conditions) if isinstance(record, Result) else ({}, [])
        scores = {rule: _scores(fields["scores"][rule], fields["metrics"], conditions) for rule in rules}
        faults = {
            rule: {condition: Fault(fault) for condition, fault in found.items()}
            for rule, found in fields.get("faults", {}).items()
        }
        kept = Kept(scores, fields["bins"], fields["split"], faults, fields.get("at_chance", ()))
        yield ShippedRun(record, kept, measurer)


def _scores(
    matrix: list[list[float | None]], metrics: Sequence[str], conditions: Sequence[str]
) -> dict[str, dict[str, float]]:
    return {
        metric: {c: float(v) for c, v in zip(conditions, values, strict=False) if v is not None}
        for metric, values in zip(metrics, matrix, strict=True)
    }
