"""Views of unequal strength. The TMUR paper does not define its rescaling, so this one is ours."""

from dataclasses import replace

import numpy as np

from benchmark import Rows, condition

VERSION = 1


@condition("strength", draws=10, above=0)
def strength(test: Rows, train: Rows, level: float, rng: np.random.Generator) -> Rows:
    """Each view is multiplied by one factor, log-uniform between 1/LEVEL and LEVEL."""
    factors = level ** rng.uniform(-1, 1, len(test.views))
    views = tuple(factor * view for factor, view in zip(factors, test.views, strict=True))
    return replace(test, views=views, corrupted=np.ones(len(test.labels), bool), factors=factors.tolist())
