"""A row of a table is a method with its settings and protocol. Runs of two rows are never averaged."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from benchmark._protocol.promise import ASSURANCE, RANKINGS
from benchmark._protocol.protocol import HELD_OUT_FRACTION, Protocol

OWN_SPLIT = "auto"  # In a row: whichever split each dataset has by default.
STANDARD = Protocol(split=OWN_SPLIT)


@dataclass(frozen=True)
class Row:
    method: str
    settings: tuple[tuple[str, Any], ...] = ()  # Sorted by name.
    protocol: Protocol = STANDARD

    @classmethod
    def of(cls, method: str, settings: Mapping[str, Any], protocol: Protocol = STANDARD) -> "Row":
        return cls(method, tuple(sorted(settings.items())), protocol)

    def with_settings(self, settings: Mapping[str, Any]) -> "Row":
        return Row.of(self.method, {**dict(self.settings), **settings}, self.protocol)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that make this a variant of the method, as opposed to a longer or shorter run."""
        return {name: value for name, value in self.settings if name != "epochs"}

    @property
    def tags(self) -> list[str]:
        """All that sets the row apart from the plain method."""
        return [f"{name}={value_text(value)}" for name, value in self.settings] + protocol_tags(self.protocol)

    @property
    def name(self) -> str:
        """As in `bench export`: `mine`, or `mine[lr=0.1,calibrated]`."""
        return tagged(self.method, self.tags)


def tagged(method: str, tags: list[str]) -> str:
    return f"{method}[{','.join(tags)}]" if tags else method


def value_text(value: Any) -> str:
    """A setting's value as one would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def protocol_tags(protocol: Protocol) -> list[str]:
    promise = protocol.promise
    tags = {
        "tuned": protocol.trials,
        f"trials={protocol.trials}": protocol.trials,
        f"holdout={protocol.tuning_fraction}": protocol.tuning_fraction not in (0, HELD_OUT_FRACTION),
        "inherited": protocol.inherited,
        "calibrated": protocol.calibrated,
        f"coverage={promise.coverage}": promise.coverage,
        "per-class": promise.per_class,
        f"risk={promise.risk}": promise.risk,
        f"assurance={promise.assurance}": promise.assurance != ASSURANCE,
        f"rank-by={promise.rank_by}": promise.rank_by != RANKINGS[0],
        f"split={protocol.split}": protocol.split != STANDARD.split,
        f"folds={protocol.folds}": protocol.folds != STANDARD.folds,
        f"validation={protocol.validation}": protocol.validation,
        f"precision={protocol.precision}": protocol.precision != STANDARD.precision,
    }
    return [tag for tag, applies in tags.items() if applies]
