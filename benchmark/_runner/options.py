"""What a command asks for, and how it wants that carried out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmark._data import DataOptions
from benchmark._protocol.protocol import SEEDS, Protocol


@dataclass(frozen=True)
class Grid:
    methods: Sequence[str]
    datasets: Sequence[str]
    seeds: Sequence[Any] = SEEDS
    epochs: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    protocol: Protocol = field(default_factory=Protocol)
    conditions: Sequence[str] = ()  # Besides the standard ones.
    scenarios: Sequence[str] = ()  # None means the clean one.
    tuned: bool = False  # Start from the settings that tuning chose.


@dataclass(frozen=True)
class Execution:
    """None of this decides which run is which."""

    results: Path
    data: DataOptions = field(default_factory=DataOptions)
    plugins: tuple[Path, ...] = ()
    device: str = "auto"
    jobs: int | None = None
    threads: int = 1
    engine: str = "auto"
    stack: int | None = None
    shard: tuple[int, int] | None = None  # (which, counted from 1; of how many)
    force: bool = False  # Train the runs that are stored too.
    trust: bool = False  # Reuse a plugin's runs without training one again.
    debug: bool = False  # Run in this process.
    dry_run: bool = False
    executor: str = "local"
    slurm: dict[str, str | bool] = field(default_factory=dict)  # sbatch options, without their dashes.
    slurm_setup: tuple[str, ...] = ()
    detach: bool = False

    def loading(self, keep_absent: bool) -> DataOptions:
        """How this process loads a dataset. A cluster's `device` need not be on the machine that submits."""
        device = self.device if self.executor == "local" else "auto"
        return replace(self.data, keep_absent=keep_absent, device=device)
