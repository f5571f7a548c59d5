"""The thresholds that keep a promise, from rows that are like new ones and have served nothing else."""

import math

import numpy as np

from benchmark._api.rows import exact

# Another batch or machine rounds otherwise. That must not carry all rows of one value over a threshold.
_MARGIN = 1e-4


def least_probability(of_label: np.ndarray, coverage: float) -> float:
    """A set holds each class of at least this probability. `of_label` is that of each held-out row's class.

    This is split conformal prediction: a new row is equally likely to take any of the n + 1 places in their
    order, and misses only if it takes one below the threshold.

    >>> least_probability(np.arange(1, 20) / 20, 0.9), least_probability(np.ones(8), 0.9)
    (0.1, -inf)
    """
    may_miss = math.floor((len(of_label) + 1) * (1 - exact(coverage)))
    least = float(np.sort(of_label)[may_miss - 1]) if may_miss else -math.inf
    if least < 0:
        return least
    margin = _MARGIN * min(least, 1 - least)
    return least - margin if np.count_nonzero(np.abs(of_label - least) <= margin) > 1 else least


def rows_for_sets(coverage: float) -> int:
    """With fewer, every set holds every class."""
    return math.ceil(1 / (1 - exact(coverage))) - 1


def doubt_limit(doubt: np.ndarray, wrong: np.ndarray, risk: float, assurance: float) -> float:
    """A row is answered if its doubt is below this.

    Each candidate lies just under the doubt at a fixed place in the rows' order. Given its value, the rows
    below it are a random sample of those that it would answer, so their errors have an exact binomial test.
    The candidates share the chance of a false pass equally, so the error need not rise with the doubt.
    """
    from scipy.special import bdtr

    rows, fewest = len(doubt), rows_for_answers(risk, assurance)
    if rows < fewest:
        return -math.inf
    count = int(3 * math.sqrt(rows / fewest)) - 2  # More lie closer together, but each test is then stricter.
    first = min(rows, rows_for_answers(risk, 1 - (1 - assurance) / count))
    order = np.argsort(doubt)
    limits = np.append(doubt[order], math.inf)[np.linspace(rows, first, count).round().astype(int)]
    limits *= 1 - _MARGIN * np.sign(limits)
    answered = np.searchsorted(doubt[order], limits)
    errors = np.append(0, np.cumsum(wrong[order]))[answered]
    passes = bdtr(errors, answered, risk) <= (1 - assurance) / count
    return float(limits[passes].max(initial=-math.inf))


def rows_for_answers(risk: float, assurance: float) -> int:
    """With fewer, nothing is answered, even if all are right."""
    return math.ceil(math.log1p(-assurance) / math.log1p(-risk))
