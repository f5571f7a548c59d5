"""From the names of tables and figures to the runs that they take."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmark._errors import unknown
from benchmark._paper import paper
from benchmark._paper.paper import ITEMS


@dataclass(frozen=True)
class Need:
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, list[Any]] = field(default_factory=dict)
    datasets: list[str] = field(default_factory=list)


def item_names(items: Sequence[str]) -> list[str]:
    """The checked names, in the report's order. `all`, or none, means every one."""
    known = {re.sub(r"[\W_]", "", name): name for name in (*ITEMS, "all")}
    chosen = set()
    for item in items:
        key = re.sub(r"[\W_]", "", item.lower())
        if key not in known:
            raise unknown("table or figure", item, known.values())
        chosen.add(known[key])
    return [name for name in ITEMS if name in chosen or "all" in chosen or not chosen]


def needs(
    items: Sequence[str], methods: Sequence[str] | None = None, datasets: Sequence[str] | None = None
) -> list[Need]:
    """The runs behind `items`, each method with its settings once. `methods` and `datasets` narrow them."""
    names = item_names(items)
    names += [part for name in names for part in ITEMS[name].parts]
    merged: dict[str, Need] = {}
    for name in dict.fromkeys(names):
        for need in _needs_of(name, methods or (), datasets_of(name, datasets or (), names)):
            known = merged.setdefault(repr((need.method, need.settings, need.sweep)), need)
            known.datasets.extend([dataset for dataset in need.datasets if dataset not in known.datasets])
    return [need for need in merged.values() if need.datasets]


def _needs_of(name: str, methods: Sequence[str], datasets: list[str]) -> Iterator[Need]:
    item = ITEMS[name]
    for method in methods_of(name, methods):
        extra = [paper.UNIFORM] if name == "lead" and method == paper.METHOD else []
        for variant in (*item.variants, *extra):
            sweep = {setting: list(values) for setting, values in item.sweep.items()}
            yield Need(method, dict(variant.settings), sweep, list(datasets))


def methods_of(name: str, named: Sequence[str]) -> list[str]:
    """An item's methods among those `named`, then the other named ones that it can show."""
    item, named = ITEMS[name], [method.strip().lower() for method in named]
    whole = not named or "all" in named or "paper" in named
    own = [method for method in item.methods if whole or method in named]
    others = [method for method in dict.fromkeys(named) if method not in (*item.methods, "all", "paper")]
    if item.guests == "none" or not item.methods:
        return own
    if item.guests == "new":
        return own + [method for method in others if method not in paper.METHODS] or others
    return own + others


def datasets_of(name: str, named: Sequence[str], requested: Collection[str]) -> list[str]:
    """An item's datasets among those `named`, then the other named ones, unless its other half has them."""
    item = ITEMS[name]
    named = [d.strip().lower() if d.strip().lower() in (*paper.DATASETS, "all") else d for d in named]
    own = [dataset for dataset in item.datasets if not named or "all" in named or dataset in named]
    others = [dataset for dataset in dict.fromkeys(named) if dataset not in (*item.datasets, "all")]
    if item.continues in requested:
        return own
    if item.continued_in and item.continued_in in requested:
        return own + [dataset for dataset in others if dataset not in ITEMS[item.continued_in].datasets]
    return own + others
