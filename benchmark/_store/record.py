"""What is stored about one run. docs/results.md describes the files and their arrays."""

import dataclasses
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from benchmark._protocol.protocol import Protocol

FORMAT = 1


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class MethodInfo:
    name: str
    title: str
    group: str  # trusted, non-trusted, ours or reference
    fidelity: str  # official, paper or reconstruction
    citation: str
    code: str  # A hash of the method's code and of the local modules that it imports.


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


@dataclass(frozen=True)
class Record:
    key: str  # A hash of all that decides whether the run can be reused.
    method: MethodInfo
    dataset: DatasetInfo
    seed: int
    fold: int
    protocol: Protocol
    numerics: int
    config: dict[str, Any]  # Every setting, as trained.
    defaults: dict[str, Any]  # Every setting, as the method has it for this dataset.
    settings: dict[str, Any]  # What the user asked for, less what is the default on every dataset.
    chosen: dict[str, Any] = field(default_factory=dict)  # What tuning chose for this seed.
    trial: bool = False  # A tuning trial: its "test" rows are held-out training rows.
    caveat: str = ""  # Words that tables must print about this config.
    created: str = ""  # ISO 8601, UTC.
    error: str | None = None  # The cause of a failure, in one line. A failed run has no arrays.
    traceback: str | None = None
    epochs: dict[str, int] = field(default_factory=dict)  # Rule -> its epoch, 0 without epochs.
    conditions: list[str] = field(default_factory=list)  # "clean" first; a name repeats for each draw.
    factors: dict[str, list[list[float]]] = field(default_factory=dict)  # Condition -> [draw][view].
    seconds: float = 0.0  # Training and per-epoch scoring: this seed's share of its stack's time.
    parameters: int | None = None
    plan: dict[str, Any] = field(default_factory=dict)
    device: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    arrays_bytes: int = 0
    format: int = FORMAT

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
        return {**self.defaults, **self.chosen, **settings} == self.config


@dataclass(frozen=True)
class Request:
    """What one command last asked of one version of a method. It names sweeps, and dates versions."""

    method: str
    code: str
    protocol: Protocol
    settings: dict[str, Any]  # As in `Record.settings`, without the swept ones.
    sweep: dict[str, list[Any]]  # Setting -> values. The runs are the product. Empty without --sweep.
    datasets: dict[str, str] = field(default_factory=dict)  # Name -> content hash.
    created: str = ""
    format: int = FORMAT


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
