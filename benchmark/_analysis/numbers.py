"""One way to average and one way to print, so that a value reads the same wherever it stands.

Values are averaged over a condition's draws, then over a seed's folds, then seeds, then datasets.
"""

import math
from collections.abc import Collection

_SETTLED_DIGITS = 9


def mean(values: Collection[float]) -> float:
    """It does not depend on the order of the values."""
    return math.fsum(values) / len(values)


def spread(values: Collection[float]) -> float | None:
    """The population standard deviation. One value has none."""
    if len(values) < 2:
        return None
    centre = mean(values)
    return math.sqrt(mean([(value - centre) ** 2 for value in values]))


def settled(value: float) -> float:
    """For ranking: without the last bits, which can differ between two means that are equal."""
    return round(float(value), _SETTLED_DIGITS)


def printed(value: float, digits: int = 2, signed: bool = False) -> str:
    text = f"{value:{'+' if signed else ''}.{digits}f}"
    return text.lstrip("+-") if float(text) == 0 else text
