"""What is stored about a run. docs/results.md describes the files and their arrays."""

import dataclasses
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from benchmark._protocol.protocol import Protocol

FORMAT = 2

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
    location: str = ""  # The path of a user's data. Empty for a built-in, and in format 1.


@dataclass(frozen=True, kw_only=True)
class Request:
    """One run, as it is asked for: a method and its config, on one split of a dataset."""

    key: str  # A hash of all that decides the run, apart from what a plugin reads while it trains.
    method: MethodInfo
    dataset: DatasetInfo
    seed: int
    fold: int
    protocol: Protocol
    numerics: int
    config: dict[str, Any]  # Every setting as trained, less any that format 1 lacked and is at its default.
    defaults: dict[str, Any]  # Every setting, as the method has it for this dataset and scenario.
    settings: dict[str, Any]  # What the user asked for, less what is the default on every dataset.
    chosen: dict[str, Any] = field(default_factory=dict)  # What tuning chose for this seed.
    trial: bool = False  # A tuning trial: its "test" rows are held-out training rows.
    caveat: str = ""  # Words that tables must print about this config.
    scenario: str = ""  # As in "label-noise-0.4". Empty for a clean run.
    scenario_code: str = ""
    scenario_defaults: dict[str, Any] = field(default_factory=dict)  # Those of `defaults` that it brings.
    former_key: str | None = None  # What format 1 called the same run, if that differs.
    revision: str = ""  # When its cell was trained anew, because the earlier runs did not repeat.

    @property
    def dataset_label(self) -> str:
        return f"{self.dataset.name}[{self.scenario}]" if self.scenario else self.dataset.name

    @property
    def differing(self) -> dict[str, Any]:
        """The settings that the user changed from this dataset's defaults."""
        return {k: v for k, v in self.config.items() if k not in self.chosen and v != self.defaults.get(k)}

    @property
    def shortened(self) -> bool:
        return self.config.get("epochs", 0) < self.defaults.get("epochs", 0)

    def serves(self, settings: Mapping[str, Any]) -> bool:
        """Whether asking for `settings` on this dataset gives this run.

        One run can serve several rows: `beta=0` is also the plain method where 0 is the default.
        """
        return {**self.defaults, **self.chosen, **settings} == {**self.defaults, **self.config}

    def ended_as(self, kind: type[R], **facts: Any) -> R:
        """A `Result` or a `Failure` of this request."""
        return kind(**{f.name: getattr(self, f.name) for f in dataclasses.fields(Request)} | facts)


@dataclass(frozen=True, kw_only=True)
class Result(Request):
    """A run that finished."""

    created: str = ""  # ISO 8601, UTC.
    epochs: dict[str, int] = field(default_factory=dict)  # Rule -> its epoch, 0 without epochs.
    conditions: list[str] = field(default_factory=list)  # "clean" first; a name repeats for each draw.
    condition_codes: dict[str, str] = field(default_factory=dict)  # Of any that is not at version "1".
    factors: dict[str, list[list[float]]] = field(default_factory=dict)  # Condition -> [draw][view].
    inputs: dict[str, str] = field(default_factory=dict)  # What the method's plugin read -> its hash.
    scenario_inputs: dict[str, str] = field(default_factory=dict)
    scenario_rows: str = ""  # A hash of the rows that a user's scenario made.
    mean_fill: bool = False  # Some views were absent, and the method got the training mean in their place.
    unknown_classes: list[int] = field(default_factory=list)  # In an open set, those never trained on.
    seconds: float = 0.0  # Training and per-epoch scoring: this seed's share of its stack's time.
    parameters: int | None = None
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
    code: str  # Stands for the condition's code and its `inputs`.
    draws: int = 1
    rows: str = ""  # A hash of the rows that a user's condition made.
    inputs: dict[str, str] = field(default_factory=dict)
    factors: list[list[float]] = field(default_factory=list)
    retrained: bool = False  # On a model trained anew, whose clean predictions were not quite the run's.
    error: str | None = None
    run: str = ""  # A hash of the arrays of the run that it belongs to.
    created: str = ""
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
    former_code: str | None = None  # What format 1 called the same code.
    created: str = ""
    format: int = FORMAT


def record_from_json(value: Any) -> Record:
    """A result or a failure, in any format. Format 1 gave both every field."""
    return from_json(Failure if isinstance(value, dict) and value.get("error") is not None else Result, value)


def from_json(kind: Any, value: Any) -> Any:
    """Rebuild the dataclass `kind` from parsed JSON. Raise ValueError if any part has another type."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else from_json(arguments[0], value)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        try:
            return kind(
                **{
                    f.name: from_json(f.type, value[f.name])
                    for f in dataclasses.fields(kind)
                    if f.name in value
                }
            )
        except TypeError as error:
            raise ValueError(f"a field of {kind.__name__} is missing") from error
    if origin is list and isinstance(value, list):
        return [from_json(arguments[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: from_json(arguments[1], item) for key, item in value.items()}
    if kind is Any or (origin is None and isinstance(value, int | float if kind is float else kind)):
        return value
    raise ValueError(f"expected {getattr(kind, '__name__', kind)}, found {type(value).__name__}")
