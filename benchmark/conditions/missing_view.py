"""A view that is lost at test time."""

from dataclasses import replace

import numpy as np

from benchmark import BenchError, Rows, condition
from benchmark._api.rows import exact

VERSION = 1


@condition("missing-view", default=1, at_least=0, at_most=1)
def missing_view(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """A share LEVEL of the rows each lose one view, unless it is their last."""
    rows, count = len(test.labels), len(test.views)
    if count < 2:
        raise BenchError("it needs at least 2 views")
    lost: np.ndarray = rng.integers(count, size=rows)
    for row in np.flatnonzero(~test.present[np.arange(rows), lost] & test.present.any(1)):
        lost[row] = rng.choice(np.flatnonzero(test.present[row]))
    chosen = rng.permutation(rows)[: int(exact(level) * rows)]
    chosen = chosen[test.present[chosen].sum(1) > 1]
    present = test.present.copy()
    present[chosen, lost[chosen]] = False
    return replace(test, present=present)
