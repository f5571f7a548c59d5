"""Gaussian noise, in every view or in one."""

from dataclasses import replace

import numpy as np

from benchmark import BenchError, Rows, condition

VERSION = 1


def _noisy(view: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    return view + np.multiply(rng.standard_normal(view.shape, np.float32), deviation, dtype=float)


@condition("noise", at_least=0)
def noise(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """Every feature gets Gaussian noise of standard deviation LEVEL."""
    return replace(test, views=tuple(_noisy(view, level, rng) for view in test.views))


@condition("noisy-view", at_least=1)
def noisy_view(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """View LEVEL alone gets Gaussian noise of standard deviation 1."""
    if level not in range(1, len(test.views) + 1):
        raise BenchError(f"its level is the number of a view, from 1 to {len(test.views)}")
    views = (_noisy(view, 1, rng) if number == level else view for number, view in enumerate(test.views, 1))
    return replace(test, views=tuple(views))
