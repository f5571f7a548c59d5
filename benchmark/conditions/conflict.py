"""Views that disagree: RCML's conflictive rows, and BML's noisy correspondence."""

from dataclasses import replace

import numpy as np

from benchmark import BenchError, Rows, condition
from benchmark._api.rows import exact

VERSION = 1

NOISY_SHARE, NOISE = 0.1, 0.5


def _donors(train: Rows, v: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes that have view `v` in training, and that view of each one's first such row."""
    having = np.flatnonzero(train.present[:, v])
    classes, first = np.unique(train.labels[having], return_index=True)
    return classes, train.views[v][having[first]]


@condition("conflict", default=0.4, at_least=0, at_most=1)
def conflict(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """A tenth of the rows get noise, and in a share LEVEL of the rows one view is the next class's."""
    views, rows = [view.copy() for view in test.views], len(test.labels)
    corrupted = np.zeros(rows, bool)
    for row in rng.choice(rows, int(exact(NOISY_SHARE) * rows), replace=False):
        for v in rng.choice(len(views), rng.integers(len(views)), replace=False):
            views[v][row] += rng.normal(0, NOISE, views[v].shape[1])
            corrupted[row] |= test.present[row, v]
    donors = [_donors(train, v) for v in range(len(views))]
    for row in rng.choice(rows, int(exact(level) * rows), replace=False):
        v = rng.integers(len(views))
        classes, values = donors[v]
        if test.present[row, v] and len(classes):  # The rival is the next class with a donor.
            views[v][row] = values[np.searchsorted(classes, test.labels[row], side="right") % len(classes)]
            corrupted[row] = True
    return replace(test, views=tuple(views), corrupted=corrupted)


@condition("mismatch", at_least=0, at_most=1)
def mismatch(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """In a share LEVEL of the rows, half of the views are shuffled among those rows."""
    rows, count = test.present.shape
    if count < 2:
        raise BenchError("it needs at least 2 views")
    marked = np.zeros((rows, count), bool)
    chosen = rng.choice(rows, int(exact(level) * rows), replace=False)
    marked[chosen] = rng.permuted(np.tile(np.arange(count) < count // 2, (len(chosen), 1)), axis=1)
    views = [view.copy() for view in test.views]
    for view, takers in zip(views, map(np.flatnonzero, (marked & test.present).T), strict=True):
        view[takers] = view[rng.permutation(takers)]
    return replace(test, views=tuple(views))
