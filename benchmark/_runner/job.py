"""What a worker is asked to do. It travels as JSON."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark._data import DataOptions
from benchmark._files import digest
from benchmark._store.record import Record


@dataclass(frozen=True)
class Job:
    """One stack: runs that differ only in seed and fold. It is always trained whole."""

    records: list[Record]  # Without their outcomes.
    plan: dict[str, Any]  # The fields of an engine `Plan`.
    source: str  # The dataset's name or path.
    results: str
    data_dir: str | None
    impute: bool
    drop_incomplete: bool
    plugins: list[str]
    module: str  # The module that registers the method. "__main__" cannot be sent to a worker.
    threads: int
    cost: float  # A rough guess of its seconds, for ordering and progress only.
    memory: int  # A rough guess of its peak, in bytes.
    uses_gpu: bool = True

    @property
    def id(self) -> str:
        return digest([record.key for record in self.records])

    @property
    def data(self) -> DataOptions:
        """Always offline: the command fetches datasets before it starts any worker."""
        folder = Path(self.data_dir) if self.data_dir else None
        return DataOptions(folder, True, self.impute, self.drop_incomplete)

    @property
    def label(self) -> str:
        return run_label(self.records[0])


def run_label(record: Record) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in (record.differing | record.chosen).items())
    name = f"{record.method.name}[{settings}]" if settings else record.method.name
    return f"{'trial of ' * record.trial}{name} on {record.dataset.name}"


def seed_label(record: Record) -> str:
    return f"{record.seed}/{record.fold + 1}" if record.protocol.folds > 1 else str(record.seed)
