"""The thresholds alone, on scores whose distribution is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from benchmark._protocol import thresholds

SHARES = st.sampled_from([0.5, 0.7, 0.8, 0.9, 0.95])


@given(st.lists(st.integers(0, 30), min_size=1, max_size=60), SHARES)
def test_of_any_rows_enough_are_covered_by_the_others(scores, coverage):
    scores = np.array(scores) / 30
    covered = sum(
        x >= thresholds.least_probability(np.delete(scores, i), coverage) for i, x in enumerate(scores)
    )
    assert covered >= coverage * len(scores) - 1e-9
    if len(set(scores)) == len(scores):
        assert covered < coverage * len(scores) + 1


@pytest.mark.parametrize(("coverage", "rows"), [(0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_the_fewest_rows_for_sets(coverage, rows):
    assert thresholds.rows_for_sets(coverage) == rows
    found = [thresholds.least_probability(np.linspace(0.5, 1, n), coverage) for n in (rows - 1, rows)]
    assert found == [-np.inf, 0.5]


@pytest.mark.parametrize(("risk", "rows"), [(0.1, 22), (0.05, 45), (0.01, 230)])
def test_the_fewest_rows_for_answers(risk, rows):
    assert thresholds.rows_for_answers(risk, 0.9) == rows
    limits = [
        thresholds.doubt_limit(np.arange(n) / n, np.zeros(n, bool), risk, 0.9) for n in (rows - 1, rows)
    ]
    assert limits == [-np.inf, np.inf]


def test_rounding_carries_no_tie_over_a_threshold():
    values = np.repeat([0.2, 0.5, 0.9], [50, 300, 150])
    wrong = (values > 0.2) & (np.arange(500) % 2 == 0)
    for rounded in (0.5 * (1 - 1e-6), 0.5 * (1 + 1e-6)):
        assert 0.2 < thresholds.least_probability(values, 0.8) < rounded
        assert 0.2 < thresholds.doubt_limit(values, wrong, 0.1, 0.9) < rounded


GRID = (np.arange(1000) + 0.5) / 1000
ERRORS = {  # The chance of an error, by a row's place in the order of doubt.
    "rising": 0.3 * GRID**2,
    "just too high everywhere": np.full(1000, 0.051),
    "the surest are wrong": np.where(GRID < 0.05, 0.4, 0.2 * GRID**4),
}


@pytest.mark.parametrize("levels", [1000, 4], ids=["distinct", "tied"])
@pytest.mark.parametrize("shape", ERRORS)
def test_the_error_among_answers_is_too_high_no_more_often_than_stated(shape, levels):
    rng, chances, doubts, broken, shares = (
        np.random.default_rng(0),
        ERRORS[shape],
        GRID // (1 / levels),
        0,
        [],
    )
    for _ in range(600):
        rows = rng.integers(1000, size=2000)
        limit = thresholds.doubt_limit(doubts[rows], rng.random(2000) < chances[rows], 0.05, 0.9)
        shares.append((answered := doubts < limit).mean())
        broken += answered.any() and chances[answered].mean() > 0.05
    assert broken <= binom.ppf(0.99, 600, 0.1)
    if shape == "rising":  # At best, 71% can be answered.
        assert np.mean(shares) > 0.45
