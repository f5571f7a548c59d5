"""What a user can ask of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmark._analysis.catalog import DEFAULT_BINS
from benchmark._data.dataset import DataOptions


@dataclass(frozen=True)
class ReportOptions:
    results: Path
    out: Path | None = None  # By default `report` inside `results`.
    latex: bool = False
    selection: str = "last"
    reference: bool = False
    methods: Sequence[str] = ()
    datasets: Sequence[str] = ()
    seeds: Sequence[int] = ()
    epochs: int | None = None
    items: Sequence[str] = ()  # Without any, all that the results allow.
    metric: str | None = None
    ours: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    bins: int = DEFAULT_BINS
    data: DataOptions = field(default_factory=DataOptions)
    baseline: str | None = None
    scenarios: Sequence[str] = ()
    settings: str | None = None  # best, released or all. By default best with `reference`, and else all.
    plugins: Sequence[Path] = ()

    @property
    def folder(self) -> Path:
        """Where the report goes."""
        return Path(self.out or Path(self.results) / "report")
