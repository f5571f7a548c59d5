"""One way to average and one way to print, so that a value reads the same wherever it stands.

Values are averaged over a condition's draws, then over a seed's folds, then seeds, then datasets.
"""

import math
from collections.abc import Collection, Iterable


def mean(values: Collection[float]) -> float:
    """It does not depend on the order of the values."""
    return math.fsum(values) / len(values)


def printed(value: float, digits: int = 2, signed: bool = False) -> str:
    """The last bits are dropped first, so that two equal means on a rounding edge print alike."""
    text = f"{round(float(value), digits + 3):{'+' if signed else ''}.{digits}f}"
    return text.lstrip("+-") if float(text) == 0 else text


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def seeds_in_words(seeds: Collection[int]) -> str:
    return f"{counted(len(seeds), 'seed')} ({', '.join(map(str, seeds))})"


def listed(names: Iterable[str]) -> str:
    *rest, last = names
    return f"{', '.join(rest)} and {last}" if rest else last
