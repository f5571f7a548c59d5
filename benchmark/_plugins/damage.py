"""A condition or scenario at one level, from a name such as `noise-0.5`."""

import math
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from benchmark._errors import BenchError, unknown
from benchmark._plugins import built_in, loading, registry
from benchmark._plugins.entries import DamageEntry

E = TypeVar("E", bound=DamageEntry)

CLEAN = "clean"


@dataclass(frozen=True)
class Damage(Generic[E]):
    name: str  # In one spelling, as in results.
    entry: E
    level: float
    rows: str = ""  # Once a user's has been tried on a dataset, a hash of the rows that it made.

    def stream(self, *seed: int) -> np.random.Generator:
        return np.random.default_rng([*seed, zlib.crc32(self.name.encode())])


def select(kind: str, names: Sequence[str], files: Iterable[Path | str] = ()) -> list[Damage]:
    """Each of the named conditions or scenarios once. `clean` is left out."""
    wanted = [name for name in names if name.strip().lower() != CLEAN]
    broken = loading.load(files, [kind]) if wanted else []
    found = {}
    for text in wanted:
        try:
            damage = named(kind, text)
        except BenchError:
            family = _without_level(text)
            culprit = next((plugin for plugin in broken if plugin.might_define(family)), None)
            if culprit and family not in registry.BY_KIND[kind]:
                raise BenchError(str(culprit)) from None
            raise
        found[damage.name] = damage
    return list(found.values())


def named(kind: str, text: str) -> Damage:
    """Among those that are registered."""
    entries: Mapping[str, DamageEntry] = registry.BY_KIND[kind]
    name = text.strip().lower()
    if name in entries:
        if (level := entries[name].default) is None:
            raise BenchError(
                f"the {kind} {name} needs a level, as in {name}-{example_level(entries[name]):g}"
            )
        return Damage(name, entries[name], float(level))
    for family in sorted(entries, key=len, reverse=True):
        if name.startswith(f"{family}-") and (level := _number(name[len(family) + 1 :])) is not None:
            if not entries[family].allows(level):
                raise BenchError(f"{name} is out of range: give {family} a level {entries[family].levels}")
            return Damage(f"{family}-{repr(level).removesuffix('.0')}", entries[family], level)
    head, _, tail = name.rpartition("-")
    if head in entries and _without_level(name) not in entries and not tail.isalpha():
        raise BenchError(f"the level of {name} is not a number: write it as in {head}-0.5")
    other = "scenario" if kind == "condition" else "condition"
    built_in.load(other)
    if (family := _without_level(name)) in registry.BY_KIND[other]:
        raise BenchError(f"{family} is a {other}, not a {kind}: give it with --{other}s")
    raise unknown(kind, _without_level(text), [*entries, CLEAN])


def example_level(entry: DamageEntry) -> float:
    if entry.default is not None:
        return entry.default
    middle = sum(entry.limits.values()) / max(1, len(entry.limits))
    return next((level for level in (0.5, 2, middle, middle + 1, middle - 1) if entry.allows(level)), middle)


def _without_level(text: str) -> str:
    return re.sub(r"--?[\d.]+(e[+-]?\d+)?$", "", text.strip().lower())


def _number(text: str) -> float | None:
    try:
        return float(text) + 0.0 if math.isfinite(float(text)) else None  # Adding 0 turns -0 into 0.
    except ValueError:
        return None
