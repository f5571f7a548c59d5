"""Corruptions that played no part in the development of TMUR+. Conditions see min-max scaled rows."""

from dataclasses import replace

import numpy as np

from benchmark import Rows, condition


@condition("zeroed", at_least=0, at_most=1)
def zeroed(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """A share LEVEL of the features become 0."""
    return replace(test, views=tuple(x * (rng.random(x.shape) >= level) for x in test.views))


@condition("salt-and-pepper", at_least=0, at_most=1)
def salt_and_pepper(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """A share LEVEL of the features become 0 or 1."""
    views = (np.where(rng.random(x.shape) < level, rng.integers(2, size=x.shape), x) for x in test.views)
    return replace(test, views=tuple(views))


@condition("offset")
def offset(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """LEVEL is added to every feature."""
    return replace(test, views=tuple(x + level for x in test.views))


@condition("quantised", at_least=1)
def quantised(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """Every feature is rounded to a multiple of 1/LEVEL."""
    return replace(test, views=tuple(np.round(x * level) / level for x in test.views))


@condition("power", above=0)
def power(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """Every feature is raised to the power LEVEL, and keeps its sign."""
    return replace(test, views=tuple(np.sign(x) * np.abs(x) ** level for x in test.views))


@condition("scrambled-view")
def scrambled_view(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """In a share LEVEL of the rows, one view has its features in random order."""
    rows = len(test.labels)
    chosen = np.where(rng.random(rows) < level, rng.integers(len(test.views), size=rows), -1)
    views = (np.where(chosen[:, None] == v, rng.permuted(x, axis=1), x) for v, x in enumerate(test.views))
    return replace(test, views=tuple(views))
