"""The paper's Theorems 4.1 and 4.2, checked numerically."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from benchmark import Prediction


@given(st.integers(0, 10**6), st.integers(2, 12), st.floats(0.01, 100))
def test_scaling_evidence_lowers_uncertainty_and_raises_the_supported_classes(seed, classes, scale):
    pattern = torch.tensor(np.random.default_rng(seed).exponential(size=classes))
    total, t = float(pattern.sum()), torch.tensor(scale, dtype=torch.float64)

    def opinion(t):
        prediction = Prediction.from_evidence((t * pattern)[None])
        return prediction.uncertainty[0], prediction.probabilities[0]

    du, dp = torch.autograd.functional.jacobian(opinion, t)
    assert float(du) == pytest.approx(-classes * total / (classes + scale * total) ** 2)  # (28)
    assert du < 0
    assert torch.equal(dp > 0, pattern > total / classes)  # (39)
    assert opinion(2 * t)[1].argmax() == opinion(t)[1].argmax()


def best_weights(loss, experts):
    simplex = {"type": "eq", "fun": lambda w: w.sum() - 1}
    start = np.full(experts, 1 / experts)
    return minimize(loss, start, bounds=[(0, 1)] * experts, constraints=simplex, tol=1e-12).x


def gap_and_bound(losses, statistic, mu, experts=3):
    """Both sides of (34). The best local rule takes the best weights for each value of the statistic."""
    oracle = np.array([best_weights(loss, experts) for loss in losses])
    local = variance = 0.0
    for value in set(statistic):
        members = np.flatnonzero(np.array(statistic) == value)

        def shared(weights, members=members):
            return sum(losses[i](weights) for i in members)

        local += shared(best_weights(shared, experts))
        variance += ((oracle[members] - oracle[members].mean(0)) ** 2).sum()
    least = sum(loss(weights) for loss, weights in zip(losses, oracle, strict=True))
    return (local - least) / len(losses), mu / 2 * variance / len(losses)


def fusion_losses(seed, mu):
    """The log-loss of a mixture of three experts, which a quadratic term makes mu-strongly convex."""
    true_class = np.random.default_rng(seed).uniform(0.05, 0.95, (8, 3))
    return [lambda w, p=p: -np.log(w @ p) + mu / 2 * w @ w for p in true_class]


@pytest.mark.parametrize("seed", range(6))
def test_local_weighting_loses_at_least_the_conditional_variance(seed):
    mu = 0.5 + seed
    gap, bound = gap_and_bound(fusion_losses(seed, mu), [0, 1] * 4, mu)
    assert gap >= bound > 1e-4


def test_the_bound_is_tight_for_a_quadratic_loss():
    targets = np.random.default_rng(0).dirichlet(np.ones(3), 8)
    gap, bound = gap_and_bound([lambda w, t=t: (w - t) @ (w - t) for t in targets], [0, 1] * 4, mu=2)
    assert gap == pytest.approx(bound, rel=1e-4)


def test_a_router_that_tells_the_samples_apart_has_no_gap():
    assert gap_and_bound(fusion_losses(0, 1), range(8), 1) == pytest.approx((0, 0), abs=1e-9)
