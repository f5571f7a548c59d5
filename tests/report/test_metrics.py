"""The metrics against scikit-learn, and against their definitions written out plainly."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from benchmark._metrics import ranking
from benchmark._metrics.calibration import expected_calibration_error
from benchmark._metrics.classwise import classwise_scores
from benchmark._metrics.families import FAMILY_OF

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def pairs(first, second, most=30):
    return st.lists(st.tuples(first, second), min_size=1, max_size=most).map(lambda p: np.array(p).T)


@given(pairs(st.integers(0, 60), st.integers(0, 1)), st.sampled_from([1, 2, 10, 15]))
def test_ece_bins_include_their_upper_edge_even_in_float32(rows, bins):
    exact = [(Fraction(int(sixtieths), 60), int(hit)) for sixtieths, hit in rows.T]
    gaps = [
        sum(c - hit for c, hit in exact if Fraction(b, bins) < c <= Fraction(b + 1, bins) or c == b == 0)
        for b in range(bins)
    ]
    found = expected_calibration_error((rows[0] / 60).astype(np.float32), rows[1], bins)
    assert found == pytest.approx(float(sum(map(abs, gaps)) / len(exact)), abs=1e-6)


def test_ece_scores_each_condition_on_its_own():
    confidence, correct = np.array([[0.9, 0.9, 0.2], [0.5, 0.5, 0.5]]), np.array([[1, 0, 1], [1, 1, 1]])
    assert expected_calibration_error(confidence, correct, 15) == pytest.approx([(0.8 + 0.8) / 3, 0.5])


@given(pairs(st.integers(0, 4), st.integers(0, 5)))
def test_classwise_scores_equal_scikit_learns_when_classes_are_absent(rows):
    labels, predicted = rows
    found = classwise_scores(np.stack([labels, predicted]), labels)
    assert found["macro_f1"] == pytest.approx([1, sk.f1_score(labels, predicted, average="macro")])
    assert found["weighted_f1"] == pytest.approx([1, sk.f1_score(labels, predicted, average="weighted")])
    assert found["balanced_accuracy"] == pytest.approx([1, sk.balanced_accuracy_score(labels, predicted)])


@given(pairs(st.integers(0, 5), st.integers(0, 1)))
def test_auroc_equals_scikit_learns_with_ties(rows):
    scores, positive = rows[0], rows[1].astype(bool)
    expected = sk.roc_auc_score(positive, scores) if 0 < positive.sum() < len(scores) else np.nan
    assert ranking.auroc(scores[positive], scores[~positive]) == pytest.approx(expected, nan_ok=True)


@given(pairs(st.integers(0, 2), st.integers(0, 1), most=5))
def test_aurc_is_the_mean_over_every_way_of_breaking_ties(rows):
    doubt, wrong = rows
    orders = [
        list(order) for order in permutations(range(len(doubt))) if (np.diff(doubt[list(order)]) >= 0).all()
    ]
    risks = [wrong[order[:k]].mean() for order in orders for k in range(1, len(doubt) + 1)]
    assert ranking.aurc(doubt, wrong.astype(bool)) == pytest.approx(np.mean(risks))


@pytest.fixture
def run():
    rng = np.random.default_rng(0)
    labels, probabilities = np.arange(60) % 3, rng.dirichlet(np.ones(3), (4, 60))
    one_hot = np.eye(3)[labels]
    return probabilities, {
        "labels": labels,
        "predicted": probabilities.argmax(-1),
        "probabilities": probabilities[0],
        "confidence": probabilities.max(-1),
        "true_probability": (probabilities * one_hot).sum(-1),
        "brier": ((probabilities - one_hot) ** 2).sum(-1),
        "uncertainty": rng.random((4, 60)),
        "corrupted": np.array([np.zeros(60), np.ones(60), np.ones(60), np.arange(60) < 20], bool),
    }


def score(arrays, metric):
    return FAMILY_OF[metric].scores(arrays, ["clean", "drawn", "drawn", "partly"], 15).get(metric)


def test_a_runs_metrics_equal_scikit_learns(run):
    probabilities, arrays = run
    labels, predicted, u = arrays["labels"], arrays["predicted"], arrays["uncertainty"]
    expected = {
        "accuracy": 100 * sk.accuracy_score(labels, predicted[0]),
        "log_loss": sk.log_loss(labels, probabilities[0]),
        "roc_auc": 100 * sk.roc_auc_score(labels, probabilities[0], multi_class="ovr"),
        "error_auroc": 100 * sk.roc_auc_score(predicted[0] != labels, u[0]),
        "brier": 3 * sk.mean_squared_error(np.eye(3)[labels], probabilities[0]),
    }
    assert {metric: score(arrays, metric)["clean"] for metric in expected} == pytest.approx(expected)


def test_corrupted_rows_are_set_against_untouched_rows_and_draws_are_averaged(run):
    _, arrays = run
    u, is_noisy = arrays["uncertainty"], np.arange(120) >= 60
    drawn = np.mean([sk.roc_auc_score(is_noisy, np.concatenate([u[0], u[draw]])) for draw in (1, 2)])
    partly = sk.roc_auc_score(arrays["corrupted"][3], u[3])
    assert score(arrays, "corruption_auroc") == pytest.approx({"drawn": 100 * drawn, "partly": 100 * partly})


def test_rows_are_ranked_by_the_score_then_the_uncertainty_then_the_confidence(run):
    _, arrays = run
    wrong = arrays["predicted"] != arrays["labels"]
    assert score(arrays | {"uncertainty_score": wrong * 1.0}, "error_auroc")["clean"] == 100
    del arrays["uncertainty"]
    expected = 100 * sk.roc_auc_score(wrong[0], 1 - arrays["confidence"][0])
    assert score(arrays, "error_auroc")["clean"] == pytest.approx(expected)
    assert score(arrays, "u_ece") is None
