"""Views that are absent, in training and at test time."""

from dataclasses import replace

import numpy as np

from benchmark import BenchError, Rows, scenario
from benchmark._api.rows import exact

VERSION = 1


@scenario("missing", at_least=0, below=1)
def missing(train: Rows, test: Rows, level: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """A share LEVEL of the views of training and test rows are hidden, and every row keeps one."""
    count = len(train.views)
    if exact(level) * count > count - 1:
        raise BenchError(f"with {count} views, of which each row keeps one, the most is {count - 1}/{count}")
    return _with_hidden(train, level, rng), _with_hidden(test, level, rng)


def _with_hidden(rows: Rows, level: float, rng: np.random.Generator) -> Rows:
    exposed = rows.present.copy()
    exposed[np.arange(len(exposed)), (rng.random(exposed.shape) + exposed).argmax(1)] = False  # The safe one.
    count = int(exact(level) * exposed.size)
    if count > exposed.sum():
        raise BenchError("too many of its views are absent already")
    present = rows.present.copy()
    present.flat[rng.choice(np.flatnonzero(exposed), count, replace=False)] = False
    return replace(rows, present=present)
