"""How datasets, scenarios and conditions are written: `uci[label-noise-0.4]`, `noise-0.5`."""

import re
from collections.abc import Iterable

_LABEL = re.compile(r"(.+?)\s*\[([^\[\]]+)\]")
_LEVELLED = re.compile(r"(.+?)-(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)")


def dataset_label(dataset: str, scenario: str) -> str:
    return f"{dataset}[{scenario}]" if scenario else dataset


def dataset_and_scenario(label: str) -> tuple[str, str | None]:
    """`uci[missing-0.3]` is ("uci", "missing-0.3"), and `uci` is ("uci", None)."""
    match = _LABEL.fullmatch(label.strip())
    return (match[1], match[2]) if match else (label, None)


def family_and_level(name: str) -> tuple[str, float | None]:
    """`noise-0.5` is ("noise", 0.5), and `conflict` is ("conflict", None)."""
    match = _LEVELLED.fullmatch(name)
    return (match[1], float(match[2])) if match else (name, None)


def by_family(names: Iterable[str]) -> list[str]:
    """Each name once: the families in the order that they first appear, and their levels rising."""
    parts = {name: family_and_level(name) for name in names}
    families = list(dict.fromkeys(family for family, _ in parts.values()))
    return sorted(parts, key=lambda name: (families.index(parts[name][0]), parts[name][1] or 0))


def split_names(text: str | None) -> list[str]:
    """The items of a comma-separated option. A comma inside square brackets belongs to its item."""
    return [name.strip() for name in re.findall(r"(?:\[[^\]]*\]|[^,])+", text or "") if name.strip()]
