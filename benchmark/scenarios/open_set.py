"""Classes that first appear at test time."""

import math

import numpy as np

from benchmark import BenchError, Rows, scenario
from benchmark._api.rows import exact

VERSION = 1


@scenario("open-set", open_set=True, at_least=0, below=1)
def open_set(train: Rows, test: Rows, level: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """A share LEVEL of the classes, rounded up, lose all their training rows."""
    classes = np.unique(train.labels)
    count = math.ceil(exact(level) * len(classes))
    if len(classes) - count < 2:
        raise BenchError(f"it would leave {len(classes) - count} of {len(classes)} classes, and 2 are needed")
    return train.take(~np.isin(train.labels, rng.choice(classes, count, replace=False))), test
