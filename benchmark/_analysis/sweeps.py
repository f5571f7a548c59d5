"""The sweeps that were asked for, as grids of rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from benchmark._analysis.rows import Row
from benchmark._store.record import Announcement


@dataclass(frozen=True)
class Sweep:
    base: Row  # With the settings that stay fixed.
    axes: tuple[tuple[str, tuple[Any, ...]], ...]  # Each setting and its values.
    seeds: tuple[int, ...] = field(default=(), repr=False)  # Those that it was asked for, if they are known.

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.axes]

    @cached_property
    def points(self) -> list[dict[str, Any]]:
        """The last setting varies fastest."""
        return [dict(zip(self.names, point, strict=True)) for point in product(*(v for _, v in self.axes))]

    @cached_property
    def rows(self) -> list[Row]:
        return [self.base.with_settings(point) for point in self.points]


def sweeps_of(announced: Iterable[tuple[Row, Announcement]]) -> list[Sweep]:
    """Each distinct sweep once, with its settings and their values in order."""
    seeds = defaultdict(set)
    for base, asked in announced:
        if asked.sweep and all(asked.sweep.values()):
            axes = tuple((name, _ordered(values)) for name, values in sorted(asked.sweep.items()))
            seeds[base, axes].update(asked.seeds)
    sweeps = [Sweep(base, axes, tuple(sorted(found))) for (base, axes), found in seeds.items()]
    return sorted(sweeps, key=lambda sweep: (sweep.base.name, repr(sweep.axes)))


def _ordered(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(sorted(set(values), key=lambda value: (isinstance(value, str), value)))
