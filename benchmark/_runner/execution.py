"""How a command wants its runs carried out. None of it is part of a run's key."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmark._data import DataOptions


@dataclass(frozen=True)
class Execution:
    results: Path
    data: DataOptions = field(default_factory=DataOptions)
    plugins: tuple[Path, ...] = ()
    device: str = "auto"
    jobs: int | None = None
    threads: int = 1
    engine: str = "auto"
    stack: int | None = None
    shard: tuple[int, int] | None = None  # (which, counted from 1; of how many)
    force: bool = False  # Repeat the runs that are stored too.
    debug: bool = False  # Run in this process.
    dry_run: bool = False
    executor: str = "local"
    slurm: dict[str, str | bool] = field(default_factory=dict)  # sbatch options, without their dashes.
    slurm_setup: tuple[str, ...] = ()
    detach: bool = False
