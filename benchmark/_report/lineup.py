"""What a client of the reporter knows about methods, beyond what their runs say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Lineup:
    order: Sequence[str] = ()  # Within a group, these methods come first, in this order.
    titles: Mapping[str, str] = field(default_factory=dict)  # For methods that have no run.
    subject: str | None = None  # The method that tests compare with.
    symbols: Mapping[str, str] = field(default_factory=dict)  # Setting -> how it is printed.
