"""`benchmark.evidential` against SciPy and the textbook formulas, in float32 (series) and float64."""

import functools
import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats

from benchmark import evidential

# PyTorch's float64 trigamma is itself accurate to only about 1e-9.
precisions = pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.float64, 1e-8)])


def powers_of_ten(shape, low, high):
    exponents = arrays(np.float64, shape, elements=st.floats(low, high), fill=st.nothing())
    return exponents.map(lambda e: (10**e).astype(np.float32).astype(np.float64))


def value_and_gradient(function, x, dtype):
    x = torch.tensor(x, dtype=dtype, requires_grad=True)
    value = function(x)
    assert value.dtype == dtype
    return value.detach().numpy(), torch.autograd.grad(value.sum(), x)[0].numpy()


def first_class(dtype, classes=4):
    return torch.eye(classes, dtype=dtype)[:1]


@precisions
@given(x=powers_of_ten(8, -6, 15))
def test_digamma_and_trigamma(dtype, tolerance, x):
    for order, function in enumerate((evidential.digamma, evidential.trigamma)):
        value, gradient = value_and_gradient(function, x, dtype)
        near_a_root = tolerance * (order == 0)
        np.testing.assert_allclose(value, special.polygamma(order, x), rtol=tolerance, atol=near_a_root)
        np.testing.assert_allclose(gradient, special.polygamma(order + 1, x), rtol=tolerance)


@precisions
@given(alpha=powers_of_ten((3, 4), -3, 12))
def test_fit_is_the_expected_cross_entropy(dtype, tolerance, alpha):
    value, gradient = value_and_gradient(
        lambda a: evidential.dirichlet_fit(a, first_class(dtype)), alpha, dtype
    )
    strength = alpha.sum(-1)
    np.testing.assert_allclose(value, special.psi(strength) - special.psi(alpha[:, 0]), tolerance, tolerance)
    expected = special.polygamma(1, strength)[:, None] - np.eye(4)[0] * special.polygamma(1, alpha)
    assert np.all(abs(gradient - expected) <= tolerance * special.polygamma(1, alpha))


@precisions
@given(alpha=powers_of_ten((3, 4), -3, 5))
def test_kl_is_the_entropy_lost_from_the_uniform_dirichlet(dtype, tolerance, alpha):
    value, gradient = value_and_gradient(
        lambda a: evidential.dirichlet_kl(a, first_class(dtype)), alpha, dtype
    )
    wrong = np.where(np.eye(4)[0], 1, alpha)
    expected = [stats.dirichlet.entropy(np.ones(4)) - stats.dirichlet.entropy(row) for row in wrong]
    np.testing.assert_allclose(value, expected, tolerance, tolerance)
    strength = wrong.sum(-1, keepdims=True)
    slope = (wrong - 1) * special.polygamma(1, wrong) - (strength - 4) * special.polygamma(1, strength)
    np.testing.assert_allclose(gradient[:, 1:], slope[:, 1:], tolerance, tolerance)
    assert not gradient[:, 0].any()


@given(huge=powers_of_ten((), 7, 18))
def test_float32_kl_does_not_cancel_when_a_wrong_class_has_huge_evidence(huge):
    # With α = (1, a, 1, 1) the density is a (a + 1)(a + 2) p^(a − 1), so the divergence is elementary.
    a, alpha = float(huge), np.array([[5.0, huge, 1, 1]])
    one_hot = first_class(torch.float32)
    value, gradient = value_and_gradient(lambda x: evidential.dirichlet_kl(x, one_hot), alpha, torch.float32)
    expected = np.log(a * (a + 1) * (a + 2) / 6) - (a - 1) * (1 / a + 1 / (a + 1) + 1 / (a + 2))
    assert value[0] == pytest.approx(expected, rel=1e-5)
    assert gradient[0, 1] == pytest.approx(3 / a, rel=1e-4, abs=0)


@given(alpha=powers_of_ten(4, -2, 4))
def test_squared_error_is_bias_plus_variance(alpha):
    expected = np.sum((np.eye(4)[0] - stats.dirichlet.mean(alpha)) ** 2 + stats.dirichlet.var(alpha))
    value = evidential.dirichlet_squared_error(torch.tensor(alpha), first_class(torch.float64))
    assert value.item() == pytest.approx(expected)


@given(evidence=powers_of_ten((3, 4), -3, 2))
def test_dempster_equals_the_rule_on_beliefs(evidence):
    def combine(first, second):
        (b1, u1), (b2, u2) = first, second
        agreement = 1 - (np.outer(b1, b2).sum() - b1 @ b2)
        return (b1 * b2 + b1 * u2 + b2 * u1) / agreement, u1 * u2 / agreement

    belief, uncertainty = functools.reduce(
        combine, [(e / (e.sum() + 4), 4 / (e.sum() + 4)) for e in evidence]
    )
    np.testing.assert_allclose(
        evidential.dempster(torch.tensor(evidence)), 4 * belief / uncertainty, rtol=1e-9
    )


@given(evidence=powers_of_ten((3, 4), -20, 10))
def test_float32_dempster_keeps_its_precision_for_tiny_and_huge_evidence(evidence):
    expected = 4 * np.expm1(np.log1p(evidence / 4).sum(0))
    np.testing.assert_allclose(evidential.dempster(torch.tensor(evidence).float()), expected, rtol=1e-5)


def test_view_pairs_come_in_lexicographic_order():
    first, second = evidential.view_pairs(torch.arange(4))
    assert list(zip(first.tolist(), second.tolist(), strict=True)) == list(
        itertools.combinations(range(4), 2)
    )


def test_dempster_keeps_its_probabilities_with_many_confident_views():
    evidence = torch.tensor([300.0, 270.0]).expand(20, 1, 2)
    probabilities, uncertainty = evidential.opinion(evidential.dempster(evidence))
    odds = (151 / 136) ** 20  # The ratio of the products of 1 + e/K.
    assert probabilities[0, 0].item() == pytest.approx(odds / (1 + odds), rel=1e-4)
    assert uncertainty.item() < 1e-20
