from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmark._analysis import statistics


@given(st.integers(0, 10**6), st.integers(3, 8))
def test_the_corrected_test_widens_the_paired_t_interval_as_nadeau_and_bengio_say(seed, seeds):
    differences = np.random.default_rng(seed).normal(size=seeds)
    found, plain = statistics.on_drawn_splits(differences, 0.2), stats.ttest_1samp(differences, 0)
    widening = np.sqrt(1 + seeds * 20 / 80)
    assert found.margin() == pytest.approx(np.ptp(plain.confidence_interval()) / 2 * widening)
    assert found.p == pytest.approx(2 * stats.t.sf(abs(plain.statistic) / widening, seeds - 1))


def nearest_mean_hits(view, labels, train, test):
    means = [view[train][labels[train] == k].mean(0) for k in (0, 1)]
    distances = [((view[test] - mean) ** 2).sum(1) for mean in means]
    return (distances[1] < distances[0]) == labels[test]


def test_two_equal_methods_are_called_different_about_one_time_in_twenty_on_drawn_splits():
    """Each method is a nearest-mean classifier on a view of its own, and the two views are equally good."""
    rng, labels, corrected, plain = np.random.default_rng(0), np.arange(200) % 2, [], []
    for _ in range(600):
        views, differences = rng.normal(0.7 * labels[:, None], size=(2, 200, 3)), []
        for _ in range(5):
            test, train = np.split(rng.permutation(200), [40])
            first, second = (nearest_mean_hits(view, labels, train, test).mean() for view in views)
            differences.append(first - second)
        corrected.append(statistics.on_drawn_splits(np.array(differences), 0.2, 1e-9).sign() != 0)
        plain.append(abs(np.mean(differences)) > stats.t.ppf(0.975, 4) * stats.sem(differences))
    assert np.mean(corrected) < 0.065
    assert np.mean(plain) > 0.12


@pytest.mark.parametrize("luck_of_a_seed", [0, 0.5])
def test_two_equal_methods_are_rarely_called_different_on_a_stored_split(luck_of_a_seed):
    """A row is easy or hard for a method whatever the seed, so the seeds alone understate the noise."""
    rng, called = np.random.default_rng(0), []
    for _ in range(600):
        hits = rng.normal(1, 1, (2, 1, 120)) + luck_of_a_seed * rng.normal(size=(2, 5, 120)) > 0
        gains = hits[0].astype(float) - hits[1]  # [seeds, rows]
        without = (gains.mean(0).sum() - gains.mean(0)) / 119
        called.append(statistics.on_stored_split(gains.mean(1), without).sign() != 0)
    assert 0.01 < np.mean(called) < 0.06


def test_independent_datasets_combine_as_in_welchs_test_and_the_same_samples_add_nothing():
    one, two = np.array([1.0, 2.5, 1.7]), np.array([0.2, 0.9, -0.4, 3.0, 1.1])
    first, second = (statistics.on_drawn_splits(each, test_share=0) for each in (one, two))
    found = statistics.averaged([[first], [second]])
    low, high = stats.ttest_ind(one, -two, equal_var=False).confidence_interval()
    assert (found.mean - found.margin(), found.mean + found.margin()) == pytest.approx((low / 2, high / 2))
    assert statistics.averaged([[first, first]]).p == pytest.approx(first.p)


def test_a_difference_that_does_not_vary_gets_no_verdict():
    found = statistics.on_drawn_splits(np.array([2.439024, 2.439025, 2.439024]), 0.2, resolution=0.0025)
    assert (found.p, found.margin(), found.sign()) == (None, None, 0)


def test_wilcoxons_test_is_exact_with_a_tie_among_14_datasets():
    assert statistics.wilcoxon(np.array([1, 1, 3, 4, -5, *range(6, 15)])) == pytest.approx(0.00110, abs=5e-6)


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=9))
def test_wilcoxons_test_counts_every_way_to_flip_the_signs(differences):
    kept = np.array([each for each in differences if each])
    ranks = stats.rankdata(np.abs(kept))
    sums = np.array([np.dot(signs, ranks) for signs in product((1, -1), repeat=len(kept))])
    expected = np.mean(np.abs(sums) >= abs(np.dot(np.sign(kept), ranks)))
    assert statistics.wilcoxon(np.array(differences)) == pytest.approx(expected)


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


@pytest.mark.parametrize("folds", [1, 5])
def test_equal_methods_are_rarely_called_different_over_datasets_two_of_which_share_their_samples(folds):
    rng, labels, called = np.random.default_rng(0), np.arange(100) % 2, []
    for _ in range(1000 // folds):
        estimates = []
        for _ in range(2):
            views, differences = rng.normal(0.7 * labels[:, None], size=(2, 100, 3)), []
            for _ in range(3):
                order = rng.permutation(100)
                for fold in range(folds):
                    test, train = np.split(np.roll(order, 20 * fold), [20])
                    first, second = (nearest_mean_hits(view, labels, train, test).mean() for view in views)
                    differences.append(first - second)
            estimates.append(statistics.on_drawn_splits(np.array(differences), 0.2, 1e-9))
        called.append(statistics.averaged([[estimates[0]] * 2, [estimates[1]]]).sign() != 0)
    assert np.mean(called) < 0.06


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
    assert "for a seed there: broken" in outcome.out
    assert (runs.root / "report" / "critical-difference-accuracy.pdf").exists()


def test_a_baseline_that_was_picked_for_winning_is_corrected_for_every_pair(runs, report):
    for number in range(6):
        for method, accuracy in (("a", 90), ("b", 80 - number), ("c", 60 - 2 * number)):
            runs.add(method, f"set{number}", [accuracy], uncertainty=None)
    report("statistics")
    assert float(runs.table("ranks-accuracy")[1]["Holm p"]) == pytest.approx(3 * 2 / 2**6, abs=1e-6)


def test_datasets_with_the_same_samples_count_once_in_the_tests(runs, report):
    for number, dataset in enumerate(("handwritten", "uci", "pie", "cub", "bbc", "scene")):
        runs.add("a", dataset, [90], uncertainty=None)
        runs.add("b", dataset, [80 - number], uncertainty=None)
    outcome = report("statistics", "--baseline", "a")
    line = runs.table("ranks-accuracy")[1]
    assert (line["Win/tie/loss"], float(line["Wilcoxon p"]), line["Significant"]) == ("5/0/0", 2 / 2**5, "no")
    assert "handwritten and uci hold the same samples" in outcome.out
