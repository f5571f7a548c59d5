"""Whether a run did any better than guessing."""

import math
from collections.abc import Sequence

_STANDARD_ERRORS = 2


def is_at_chance(balanced_accuracy: float, class_sizes: Sequence[float]) -> bool:
    """`balanced_accuracy` is in percent, and `class_sizes` counts the test rows of each class.

    Any guess, even of the largest class every time, scores 1/K on average, however unequal the K classes.
    A run must beat that by two of guessing's standard errors. With very few rows, half-way to 100 will do.
    """
    sizes = [size for size in class_sizes if size]
    if len(sizes) < 2:
        return False
    chance = 1 / len(sizes)
    error = math.sqrt(chance * (1 - chance) * sum(1 / size for size in sizes)) / len(sizes)
    return balanced_accuracy / 100 <= chance + min(_STANDARD_ERRORS * error, (1 - chance) / 2)
