"""The metrics against scikit-learn, and against their definitions written out plainly."""

import doctest
from dataclasses import replace
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from benchmark import Outcome
from benchmark._api import outcome as outcome_module
from benchmark.metrics import calibration, classification, open_set, ranking, subsets

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def pairs(first, second, most=30):
    return st.lists(st.tuples(first, second), min_size=1, max_size=most).map(lambda p: np.array(p).T)


def doubting(doubt, wrong=None, **fields):
    labels = np.zeros(len(doubt), int)
    return Outcome(labels, labels if wrong is None else wrong, np.ones(len(doubt)), doubt, **fields)


@given(pairs(st.integers(0, 60), st.integers(0, 1)), st.sampled_from([1, 2, 10, 15]))
def test_ece_bins_include_their_upper_edge_even_in_float32(rows, bins):
    exact = [(Fraction(int(sixtieths), 60), int(hit)) for sixtieths, hit in rows.T]
    gaps = [
        sum(c - hit for c, hit in exact if Fraction(b, bins) < c <= Fraction(b + 1, bins) or c == b == 0)
        for b in range(bins)
    ]
    outcome = Outcome(np.ones(len(exact), int), rows[1], (rows[0] / 60).astype(np.float32), bins=bins)
    assert calibration.prob_ece(outcome) == pytest.approx(100 * sum(map(abs, gaps)) / len(exact), abs=1e-4)


@given(pairs(st.integers(0, 4), st.integers(0, 5)))
def test_classwise_scores_equal_scikit_learns_when_classes_are_absent(rows):
    outcome = Outcome(*rows, np.ones(rows.shape[1]))
    assert classification.macro_f1(outcome) == pytest.approx(100 * sk.f1_score(*rows, average="macro"))
    assert classification.weighted_f1(outcome) == pytest.approx(100 * sk.f1_score(*rows, average="weighted"))
    assert classification.balanced_accuracy(outcome) == pytest.approx(100 * sk.balanced_accuracy_score(*rows))


@given(pairs(st.integers(0, 5), st.integers(0, 1)))
def test_auroc_equals_scikit_learns_with_ties(rows):
    doubt, wrong = rows
    expected = pytest.approx(100 * sk.roc_auc_score(wrong, doubt)) if 0 < wrong.sum() < len(doubt) else None
    assert ranking.error_auroc(doubting(doubt, wrong)) == expected


@given(pairs(st.integers(0, 2), st.integers(0, 1), most=5))
def test_aurc_is_the_mean_over_every_way_of_breaking_ties(rows):
    doubt, wrong = rows
    orders = [
        list(order) for order in permutations(range(len(doubt))) if (np.diff(doubt[list(order)]) >= 0).all()
    ]
    risks = [wrong[order[:k]].mean() for order in orders for k in range(1, len(doubt) + 1)]
    assert ranking.aurc(doubting(doubt, wrong)) == pytest.approx(100 * np.mean(risks))


@pytest.fixture
def outcome():
    rng = np.random.default_rng(0)
    labels, chances = np.arange(60) % 3, rng.dirichlet(np.ones(3), 60)
    return Outcome(
        labels,
        chances.argmax(1),
        chances.max(1),
        rng.random(60),
        chances,
        true_probability=chances[np.arange(60), labels],
        brier=((chances - np.eye(3)[labels]) ** 2).sum(1),
    )


def test_metrics_of_probabilities_equal_scikit_learns(outcome):
    labels, chances = outcome.labels, outcome.probabilities
    assert classification.accuracy(outcome) == pytest.approx(
        100 * sk.accuracy_score(labels, outcome.predicted)
    )
    assert calibration.log_loss(outcome) == pytest.approx(sk.log_loss(labels, chances))
    assert calibration.brier(outcome) == pytest.approx(3 * sk.mean_squared_error(np.eye(3)[labels], chances))
    assert ranking.roc_auc(outcome) == pytest.approx(
        100 * sk.roc_auc_score(labels, chances, multi_class="ovr")
    )


def test_corrupted_rows_are_set_against_untouched_rows_or_else_the_clean_set(outcome):
    noisy = replace(outcome, uncertainty=outcome.uncertainty**0.5, clean=outcome, corrupted=np.ones(60, bool))
    expected = sk.roc_auc_score(
        np.arange(120) >= 60, np.concatenate([outcome.uncertainty, noisy.uncertainty])
    )
    assert ranking.corruption_auroc(noisy) == pytest.approx(100 * expected)
    partly = replace(noisy, corrupted=np.arange(60) < 20)
    expected = sk.roc_auc_score(partly.corrupted, partly.uncertainty)
    assert ranking.corruption_auroc(partly) == pytest.approx(100 * expected)
    assert ranking.corruption_auroc(outcome) is None


def test_rows_are_ranked_by_the_score_then_the_uncertainty_then_the_confidence(outcome):
    assert ranking.error_auroc(replace(outcome, uncertainty_score=~outcome.correct * 1.0)) == 100
    plain = replace(outcome, uncertainty=None)
    expected = 100 * sk.roc_auc_score(~outcome.correct, 1 - outcome.confidence)
    assert ranking.error_auroc(plain) == pytest.approx(expected)
    assert calibration.u_ece(plain) is None


@given(st.integers(0, 10**6), st.integers(1, 70), st.sampled_from([3, 1000]))
def test_unknown_rows_are_the_positives_as_on_scikit_learns_roc_curve(seed, count, distinct):
    rng = np.random.default_rng(seed)
    known, unknown = rng.integers(distinct, size=40), rng.integers(distinct, size=count) + distinct // 3
    outcome = doubting(known, unknown=doubting(unknown))
    truth, scores = np.arange(40 + count) >= 40, np.concatenate([known, unknown])
    false_rate, true_rate, _ = sk.roc_curve(truth, scores, drop_intermediate=False)
    assert open_set.unknown_auroc(outcome) == pytest.approx(100 * sk.roc_auc_score(truth, scores))
    assert open_set.unknown_fpr95(outcome) == pytest.approx(100 * false_rate[true_rate >= 0.95][0])
    assert open_set.unknown_auroc_by_confidence(outcome) == 50


def test_the_thirds_of_a_long_tail_go_by_training_rows():
    labels, sizes = np.arange(10), np.array([2, 90, 80, 70, 30, 20, 10, 9, 3, 4])
    predicted = np.where(np.isin(labels, [1, 2, 3, 4, 0]), labels, 1)
    outcome = Outcome(labels, predicted, np.ones(10), class_sizes=sizes, scenario="long-tail-10")
    thirds = (subsets.head_accuracy, subsets.middle_accuracy, subsets.tail_accuracy)
    assert [metric(outcome) for metric in thirds] == pytest.approx([100, 25, 100 / 3])
    assert subsets.head_accuracy(replace(outcome, scenario="")) is None


def test_the_example_of_an_outcome():
    assert doctest.testmod(outcome_module) == (0, 2)
