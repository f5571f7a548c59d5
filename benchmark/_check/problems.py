"""Small generated problems. They test code, and never yield a result."""

import dataclasses

import numpy as np

from benchmark._data import Dataset
from benchmark._pipeline.parts import Parts, split
from benchmark._protocol.protocol import Protocol

TEST_ROWS = 30
GIVEN = Protocol(split="given")
_SEPARATION = 3  # Of the class centres, in standard deviations of the noise.


def dataset(classes: int = 4, rows: int = 68, views: int = 3, seed: int = 0) -> Dataset:
    """Gaussian classes that every view separates: `rows` training rows, then the test rows."""
    rng = np.random.default_rng(seed)
    labels = np.concatenate([rng.permutation(rows), rng.permutation(TEST_ROWS)]) % classes
    widths = [9 + 2 * view for view in range(views)]
    raw = tuple(
        _SEPARATION * rng.normal(size=(classes, w))[labels] + rng.normal(size=(len(labels), w))
        for w in widths
    )
    names = tuple(map(str, range(classes))), tuple(f"view{view + 1}" for view in range(views))
    return Dataset(
        "check", "the check's data", raw, labels, *names, given_test=np.arange(len(labels)) >= rows
    )


def with_constant_columns(data: Dataset) -> Dataset:
    views = [view.copy() for view in data.views]
    views[0][:, :2], views[-1][:-TEST_ROWS, -1] = (0.0, 7.0), 1.0  # The last is constant in training only.
    return dataclasses.replace(data, views=tuple(views))


def with_absent_views(data: Dataset) -> Dataset:
    """Every other row lacks one view."""
    rows, count = np.arange(len(data.labels)), len(data.views)
    views = (np.where((rows % (2 * count) == 2 * v)[:, None], np.nan, x) for v, x in enumerate(data.views))
    return dataclasses.replace(data, views=tuple(views))


def parts_of(data: Dataset, seed: int = 0) -> Parts:
    return split(data, GIVEN, seed)
