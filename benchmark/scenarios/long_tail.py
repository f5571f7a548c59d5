"""Classes of very unequal size."""

import bisect

import numpy as np

from benchmark import Rows, scenario
from benchmark._api.rows import exact

VERSION = 1


@scenario("long-tail", at_least=1)
def long_tail(train: Rows, test: Rows, level: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Class sizes fall geometrically, until the largest is LEVEL times the smallest."""
    classes, sizes = np.unique(train.labels, return_counts=True)
    kept = np.zeros(len(train.labels), bool)
    for rank, label in enumerate(classes[np.lexsort((rng.random(len(classes)), -sizes))]):
        rows = rng.permutation(np.flatnonzero(train.labels == label))
        kept[rows[: max(2, _quota(int(sizes.max()), level, rank, len(classes) - 1))]] = True
    return train.take(kept), test


def _quota(largest: int, level: float, rank: int, last: int) -> int:
    """⌊largest · level^(−rank/last)⌋, in whole numbers, since a root may round to just below one."""
    bound = largest**last / exact(level) ** rank
    return bisect.bisect_right(range(largest + 1), bound, key=lambda count: count**last) - 1
