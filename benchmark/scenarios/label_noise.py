"""Wrong training labels: at random, or between neighbouring classes."""

from dataclasses import replace

import numpy as np

from benchmark import Rows, scenario
from benchmark._api.rows import exact

VERSION = 1


def _shifted(train: Rows, level: float, rng: np.random.Generator, furthest: int) -> Rows:
    """Move the chosen labels on by 1 to `furthest` classes."""
    classes, labels = np.unique(train.labels, return_inverse=True)
    chosen = rng.choice(len(labels), int(exact(level) * len(labels)), replace=False)
    labels[chosen] += rng.integers(1, furthest + 1, len(chosen))
    return replace(train, labels=classes[labels % len(classes)])


@scenario("label-noise", at_least=0, at_most=1)
def label_noise(train: Rows, test: Rows, level: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """A share LEVEL of the training rows each get one of the other classes, at random."""
    return _shifted(train, level, rng, len(np.unique(train.labels)) - 1), test


@scenario("pair-noise", at_least=0, at_most=1)
def pair_noise(train: Rows, test: Rows, level: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """A share LEVEL of the training rows move to the next class."""
    return _shifted(train, level, rng, 1), test
