"""Turns `--set`, `--sweep`, `--epochs` and `--seeds` into checked values, before any training."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmark._api.config import kinds
from benchmark._errors import BenchError, unknown
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol.protocol import SEEDS


@dataclass(frozen=True)
class Variant:
    """A method with the settings that a command gives it."""

    entry: MethodEntry
    settings: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, list[Any]] = field(default_factory=dict)

    def points(self) -> Iterator[dict[str, Any]]:
        """The settings at each point of the sweep."""
        for values in itertools.product(*self.sweep.values()):
            yield self.settings | dict(zip(self.sweep, values, strict=True))


def variants(
    methods: Sequence[MethodEntry],
    settings: Mapping[str, Any],
    sweep: Mapping[str, Sequence[Any]],
    epochs: int | None,
    ignored: Sequence[str] = (),
) -> list[Variant]:
    """Keys are `method.setting`, or a bare `setting` for each method that has it."""
    if epochs is not None and epochs < 1:
        raise BenchError(f"epochs={epochs} is out of range: give a value at least 1")
    found = {
        e.name: Variant(e, {"epochs": epochs} if epochs and "epochs" in kinds(e.cls.Config) else {})
        for e in methods
    }

    def targets(key: str) -> Iterator[tuple[Variant, str]]:
        method, _, name = key.strip().lower().rpartition(".")
        if method and method not in found and method not in ignored:
            raise BenchError(
                f"{key} is for a method that is not being run: {unknown('method', method, found)}"
            )
        known = {m: [k.lower() for k in kinds(v.entry.cls.Config)] for m, v in found.items()}
        chosen = [m for m in found if m == method or (not method and name in known[m])]
        if not method and not chosen:
            raise unknown("setting", name, {k for names in known.values() for k in names})
        return ((found[m], name) for m in chosen)

    for key in sorted(settings, key=lambda key: "." in key):  # A method's own value wins over a bare one.
        for variant, name in targets(key):
            variant.settings.update(variant.entry.parse({name: settings[key]}))
    for key, values in sweep.items():
        if isinstance(values, str) or not len(values):
            raise BenchError(f"the sweep of {key} needs a list of values")
        for variant, name in targets(key):
            parsed = [variant.entry.parse({name: value}).popitem() for value in values]
            variant.sweep[parsed[0][0]] = list(dict.fromkeys(value for _, value in parsed))
            variant.settings.pop(parsed[0][0], None)
    return list(found.values())


def without_defaults(entry: MethodEntry, settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, less those that change nothing on any dataset."""
    configs = [
        entry.config(dataset, None, scenario)
        for dataset in (None, *entry.cls.per_dataset)
        for scenario in ("", *entry.cls.per_scenario)
    ]
    return {key: value for key, value in settings.items() if any(getattr(c, key) != value for c in configs)}


def checked_seeds(seeds: Sequence[Any]) -> list[int]:
    """In one fixed order, since a stack's order changes its rounding."""
    for seed in seeds:
        if not (str(seed).isdecimal() and int(seed) < 2**32):
            raise BenchError(f"the seed {seed!r} is not a whole number from 0 to {2**32 - 1}")
    if not len(seeds):
        raise BenchError("give at least one seed, as in --seeds 3407,7")
    return sorted(set(map(int, seeds)), key=lambda s: SEEDS.index(s) if s in SEEDS else len(SEEDS) + s)
