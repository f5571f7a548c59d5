"""The metrics of a positive class, and where that class comes from."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import benchmark
from benchmark._analysis.catalog import metric_named


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10)), max_size=40), st.integers(0, 1))
def test_they_equal_scikit_learns(rows, positive):
    labels, tenths = np.array([(0, 3), (1, 6), *rows]).T
    chances = np.column_stack([10 - tenths, tenths]) / 10
    predicted = chances.argmax(1)
    outcome = benchmark.Outcome(labels, predicted, chances.max(1), probabilities=chances, positive=positive)
    expected = {
        "sensitivity": metrics.recall_score(labels, predicted, pos_label=positive),
        "specificity": metrics.recall_score(labels, predicted, pos_label=1 - positive),
        "f1": metrics.f1_score(labels, predicted, pos_label=positive),
        "average_precision": metrics.average_precision_score(labels == positive, chances[:, positive]),
    }
    assert {name: metric_named(name).function(outcome) / 100 for name in expected} == pytest.approx(expected)
    unnamed = benchmark.Outcome(labels, predicted, chances.max(1), probabilities=chances)
    assert [metric_named(name).function(unnamed) for name in expected] == [None] * 4


@pytest.mark.parametrize("typed", ["auroc", "AUROC", "auc", "ROC-AUC"])
def test_auroc_is_the_area_under_the_roc_curve(typed):
    assert metric_named(typed).name == "roc_auc"


def test_the_card_decides_for_every_stored_run(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    ill = np.arange(100) < 30
    values = np.random.default_rng(0).normal(size=(100, 2)) + ill[:, None]
    frame = pd.DataFrame(values, columns=["a_1", "b_1"]).assign(label=np.where(ill, "ill", "well"))
    frame.to_csv("data.csv", index=False)
    (card := tmp_path / "card.toml").write_text('path = "data.csv"\n')
    assert bench("run", "--methods", "logreg", "--datasets", card, "--seeds", 7).code == 0
    assert 'as in positive = "ill"' in bench("report", "accuracy", "--metric", "sensitivity").err

    outcome = benchmark.load_runs()[0].outcome()
    for number, name in enumerate(["ill", "well"]):
        card.write_text(f'path = "data.csv"\npositive = "{name}"\n')
        shown = bench("report", "accuracy", "--metric", "sensitivity").out
        assert f"{100 * outcome.correct[outcome.labels == number].mean():.2f}" in shown
        assert f"the positive class is {name}" in shown

    assert bench("run", "--methods", "logreg", "--datasets", card, "--seeds", 7).code == 0
    assert bench("run", "--methods", "logreg", "--datasets", "data.csv", "--seeds", 101).code == 0
    card.unlink()
    assert [run.outcome().positive for run in benchmark.load_runs()] == [1, 1]


def test_the_metrics_of_a_promise_count_each_group_once():
    labels, groups = np.array([0, 0, 0, 1, 1]), np.array([5, 5, 5, 5, 9])
    sets = np.array([[1, 0], [1, 1], [0, 1], [0, 0], [0, 1]], bool)
    flags = {"sets": sets, "groups": groups, "accepted": np.array([1, 0, 0, 1, 1], bool)}
    outcome = benchmark.Outcome(labels, np.array([0, 0, 1, 0, 1]), np.ones(5), **flags)
    expected = {"coverage": 75, "worst_class_coverage": 200 / 3, "set_size": 1, "accepted": 75}
    expected["accepted_error"] = 100 / 6
    assert {name: metric_named(name).function(outcome) for name in expected} == pytest.approx(expected)
