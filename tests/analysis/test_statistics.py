import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmark._analysis import statistics


@given(st.integers(0, 10**6), st.integers(2, 8))
def test_a_difference_on_one_dataset_has_the_paired_t_interval(seed, seeds):
    first, second = np.random.default_rng(seed).normal(size=(2, seeds))
    found = statistics.paired_difference([(dict(enumerate(first)), dict(enumerate(second)))])
    test = stats.ttest_rel(first, second)
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx(
        tuple(test.confidence_interval())
    )
    assert (found.sign != 0) == (test.pvalue < 0.05)


def test_two_datasets_combine_as_in_welchs_test():
    one, two = [1.0, 2.5, 1.7], [0.2, 0.9, -0.4, 3.0, 1.1]
    found = statistics.paired_difference(
        [(dict(enumerate(d)), dict.fromkeys(range(9), 0)) for d in (one, two)]
    )
    low, high = stats.ttest_ind(one, -np.array(two), equal_var=False).confidence_interval()
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx((low / 2, high / 2))


def test_one_shared_seed_gives_no_difference_and_equal_values_give_noise():
    assert statistics.paired_difference([({1: 5, 2: 6}, {2: 1, 3: 1})]) is None
    assert statistics.paired_difference([({1: 5, 2: 6}, {1: 5, 2: 6})]).sign == 0


def test_holm_steps_down_and_never_reorders():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_critical_differences_match_demsars_table():
    assert statistics.critical_difference(4, 14) == pytest.approx(2.569 * np.sqrt(20 / 84), abs=1e-3)
    assert statistics.critical_difference(10, 6) == pytest.approx(3.164 * np.sqrt(110 / 36), abs=1e-3)


def test_cliques_are_the_longest_runs_within_the_difference():
    assert statistics.cliques([1, 1.5, 2.2, 2.4, 5], 1) == [(0, 1), (1, 3)]


def test_methods_that_always_tie_are_not_told_apart():
    assert statistics.friedman(np.ones((3, 4))) == (0, 1)
    assert statistics.wilcoxon(np.zeros(5)) == 1


def test_the_table_compares_on_the_datasets_that_all_methods_finished(runs, report):
    scores = {"a": [90, 80, 70, 60, 50, 40], "b": [89, 78, 67, 56, 45, 34], "c": [90, 70, 75, 40, 30, 20]}
    for method, values in scores.items():
        for number, value in enumerate(values):
            runs.add(method, f"set{number}", [value], uncertainty=None)
        runs.add(method, "broken", [10], uncertainty=None, failed=method == "b")
    outcome = report("statistics", "--baseline", "a")
    table = {line["Method"]: line for line in runs.table("ranks-accuracy")}
    assert float(table["A"]["Mean rank"]) == pytest.approx((1.5 + 1 + 2 + 1 + 1 + 1) / 6, abs=1e-4)
    assert (table["B"]["Win/tie/loss"], table["C"]["Win/tie/loss"]) == ("6/0/0", "4/1/1")
    assert (float(table["B"]["Wilcoxon p"]), float(table["B"]["Holm p"])) == (2 / 2**6, 4 / 2**6)
    assert f"Friedman test: χ² = {stats.friedmanchisquare(*scores.values()).statistic:.2f}" in outcome.out
    assert "did not finish there: broken" in outcome.out
    assert (runs.root / "report" / "critical-difference-accuracy.pdf").exists()
