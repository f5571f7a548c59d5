"""What is stored about a run. docs/results.md describes the files and their arrays."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from benchmark._encode.encoders import Encoder
from benchmark._files import digest
from benchmark._protocol.protocol import Protocol

FORMAT = 3
CALIBRATION = 1  # Raise this whenever `--calibrate` gives other values. Calibrated runs are then repeated.

R = TypeVar("R", bound="Request")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class MethodInfo:
    name: str
    title: str
    group: str  # trusted, non-trusted, ours or reference
    fidelity: str  # official, paper or reconstruction
    citation: str
    code: str  # Stands for a built-in's version, or for a plugin's code and the modules that it imports.


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    title: str
    content_hash: str
    n_samples: int
    view_dims: list[int]
    view_names: list[str]
    class_names: list[str]
    grouped: bool = False  # Whether whole groups were kept on one side of the split.
    notes: list[str] = field(default_factory=list)
    caveat: str = ""  # Words that every table must print about this dataset under this split.
    location: str = ""  # The path of a user's data. Empty for a built-in, or where it is unknown.
    positive: str = ""  # The class that its card calls positive.
    encoders: list[Encoder | None] = field(default_factory=list)  # One for each view, if any view is raw.


@dataclass(frozen=True, kw_only=True)
class Request:
    """One run, as it is asked for: a method and its config, on one split of a dataset."""

    key: str  # Names its files. No two runs of a folder have the same.
    method: MethodInfo
    dataset: DatasetInfo
    seed: int
    fold: int
    protocol: Protocol
    numerics: int
    config: dict[str, Any]  # Every setting as trained, less any `added` one that is at its default.
    defaults: dict[str, Any]  # Every setting, as the method has it for this dataset and scenario.
    settings: dict[str, Any]  # What the user asked for, less what is the default on every dataset.
    chosen: dict[str, Any] = field(default_factory=dict)  # What tuning chose for this seed.
    trial: bool = False  # A tuning trial: its "test" rows are held-out training rows.
    caveat: str = ""  # Words that tables must print about this config.
    scenario: str = ""  # As in "label-noise-0.4". Empty for a clean run.
    scenario_code: str = ""
    scenario_rows: str = ""  # A hash of the rows that a user's scenario makes of one fixed split.
    scenario_defaults: dict[str, Any] = field(default_factory=dict)  # Those of `defaults` that it brings.
    calibration: int = 0  # The version of the calibration, in a run that has one.
    revision: str = ""  # When its cell was trained anew, because the earlier runs did not repeat.
    stem: str = ""  # Where its files lie, once it has been read from a folder. It is not stored.

    @property
    def cell(self) -> str:
        """A hash that the runs of one cell share: they differ only in seed, fold and what tuning chose."""
        config = {name: x for name, x in self.config.items() if self.trial or name not in self.tuned}
        method, data = (self.method.name, self.method.code), (self.dataset.name, self.dataset.content_hash)
        protocol = dataclasses.asdict(self.protocol), self.numerics, self.calibration, self.trial
        return digest([method, config, data, protocol, self.scenario, self.scenario_code])

    @property
    def replicate(self) -> tuple[int, int]:
        return self.seed, self.fold

    def is_like(self, other: "Request") -> bool:
        """Whether two runs of one cell and replicate were asked to do the same."""
        return (self.config, self.scenario_rows) == (other.config, other.scenario_rows)

    @property
    def dataset_label(self) -> str:
        return f"{self.dataset.name}[{self.scenario}]" if self.scenario else self.dataset.name

    @property
    def differing(self) -> dict[str, Any]:
        """The settings that the user changed from this dataset's defaults, or from what tuning chose."""
        own = {k: v for k, v in self.config.items() if k not in self.tuned}
        return {k: v for k, v in own.items() if k in self.chosen or v != self.defaults.get(k)}

    @property
    def tuned(self) -> dict[str, Any]:
        """What tuning chose, less what the user has set on top of that."""
        return {name: value for name, value in self.chosen.items() if name not in self.settings}

    @property
    def shortened(self) -> bool:
        return self.config.get("epochs", 0) < self.defaults.get("epochs", 0)

    def serves(self, settings: Mapping[str, Any]) -> bool:
        """Whether asking for `settings` on this dataset gives this run.

        One run can serve several rows: `beta=0` is also the plain method where 0 is the default.
        """
        return {**self.defaults, **self.chosen, **settings} == {**self.defaults, **self.config}

    def recast(self, kind: type[R], **facts: Any) -> R:
        """A `Result` or a `Failure` of this request, or the `Request` behind one."""
        return kind(**{f.name: getattr(self, f.name) for f in dataclasses.fields(Request)} | facts)


@dataclass(frozen=True, kw_only=True)
class Result(Request):
    """A run that finished."""

    created: str = ""  # ISO 8601, UTC.
    epochs: dict[str, int] = field(default_factory=dict)  # Rule -> its epoch, 0 without epochs.
    conditions: list[str] = field(default_factory=list)  # "clean" first; a name repeats for each draw.
    condition_codes: dict[str, str] = field(default_factory=dict)  # Of any that is not at version "1".
    factors: dict[str, list[list[float]]] = field(default_factory=dict)  # Condition -> [draw][view].
    mean_fill: bool = False  # Some views were absent, and the method got the training mean in their place.
    shortfalls: list[str] = field(default_factory=list)  # Sentences on what too few rows could not promise.
    unknown_classes: list[int] = field(default_factory=list)  # In an open set, those never trained on.
    seconds: float = 0.0  # Training and per-epoch scoring: this seed's share of its stack's time.
    parameters: int | None = None
    flops: int | None = None  # Of predicting one row. None where they were not counted.
    plan: dict[str, Any] = field(default_factory=dict)
    device: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    arrays_bytes: int = 0
    format: int = FORMAT


@dataclass(frozen=True, kw_only=True)
class Failure(Request):
    """A run that failed. It has no arrays."""

    error: str  # The cause, in one line.
    traceback: str | None = None
    created: str = ""
    format: int = FORMAT


Record = Result | Failure


@dataclass(frozen=True)
class Evaluation:
    """One more condition, scored on a finished run's model. With an `error`, it has no arrays."""

    condition: str
    code: str  # Stands for a built-in's version, or for a plugin's code.
    draws: int = 1
    rows: str = ""  # A hash of the rows that a user's condition makes of one fixed split.
    factors: list[list[float]] = field(default_factory=list)
    retrained: bool = False  # Of another model than the run's. None is written, and asking replaces one.
    error: str | None = None
    run: str = ""  # A hash of the arrays of the run that it belongs to.
    created: str = ""
    stem: str = ""  # As in `Request`.
    format: int = FORMAT


@dataclass(frozen=True)
class Announcement:
    """What one command last asked of one version of a method. It names sweeps, and dates versions."""

    method: str
    code: str
    protocol: Protocol
    settings: dict[str, Any]  # As in `Request.settings`, without the swept ones.
    sweep: dict[str, list[Any]]  # Setting -> values. The runs are the product. Empty without --sweep.
    datasets: dict[str, str] = field(default_factory=dict)  # Name -> content hash.
    scenarios: dict[str, str] = field(default_factory=dict)  # Name -> code.
    seeds: list[int] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)  # For printing a command. Never imported.
    created: str = ""
    format: int = FORMAT
