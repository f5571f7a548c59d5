"""Whether a run did any better than guessing."""

import math

import numpy as np

from benchmark._api.outcome import Outcome
from benchmark.metrics.classification import balanced_accuracy
from benchmark.metrics.ranking import roc_auc

_STANDARD_ERRORS = 2


def is_at_chance(outcome: Outcome) -> bool:
    """Whether it beats guessing in none of accuracy, balanced accuracy and AUROC.

    The best guess for accuracy is the largest class. In balanced accuracy every guess scores 1/K on average,
    however unequal the K classes.
    """
    sizes = np.unique(outcome.labels, return_counts=True)[1]
    if len(sizes) < 2:
        return False
    largest, even = sizes.max() / sizes.sum(), 1 / len(sizes)
    return not (
        _beats(outcome.correct.mean(), largest, rows=sizes.sum())
        or _beats(balanced_accuracy(outcome) / 100, even, rows=len(sizes) ** 2 / (1 / sizes).sum())
        or _orders_the_rows(outcome, sizes)
    )


def _orders_the_rows(outcome: Outcome, sizes: np.ndarray) -> bool:
    """With a rare class, a method can always name the common one and still order the rows well."""
    area, rows = roc_auc(outcome), sizes.sum()
    variances = (rows + 1) / (12 * sizes * (rows - sizes))  # Of each class's AUROC under guessing.
    error = math.sqrt(variances.mean() / (len(sizes) - 1))
    return area is not None and area / 100 > 0.5 + min(_STANDARD_ERRORS * error, 0.25)


def _beats(score: float, chance: float, rows: float) -> bool:
    """By two standard errors of a share of `rows`. With very few rows, half-way to perfect will do."""
    error = math.sqrt(chance * (1 - chance) / rows)
    return score > chance + min(_STANDARD_ERRORS * error, (1 - chance) / 2)
