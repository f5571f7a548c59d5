"""The four references, against scikit-learn."""

import dataclasses

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmark import TrainingRows
from benchmark.methods import _classical, logreg, svm

classical = pytest.mark.parametrize("name", ["logreg", "svm"])


def fitted(kit, name, rows, classes=None, **settings):
    dims = [view.shape[1] for view in rows.views]
    model = kit.build(name, dims, classes or rows.labels.max() + 1, len(rows.labels), **settings)
    model.fit(rows)
    return model


def accuracy(model, rows):
    return np.mean(model.predict(rows.views).classes == rows.labels)


@pytest.mark.parametrize("classes", [2, 4])
def test_logreg_gives_scikit_learns_probabilities(kit, classes):
    train, test = (kit.blobs(classes=classes, noise=1.5, seed=seed) for seed in (0, 1))
    model = fitted(kit, "logreg", train, c=0.5, standardise="yes")
    expected = make_pipeline(StandardScaler(), LogisticRegression(C=0.5)).fit(
        np.hstack(train.views), train.labels
    )
    kit.same(model.predict(test.views).probabilities, expected.predict_proba(np.hstack(test.views)), 1e-6)


def test_narrowing_wide_rows_keeps_their_inner_products(kit):
    wide = np.hstack(kit.blobs(10, (30,)).views)
    narrow = logreg.narrowed(wide)
    assert narrow.shape == (10, 10)
    kit.same(narrow @ narrow.T, wide @ wide.T)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel_rows", [0, 1000])
def test_svm_scores_are_scikit_learns_worst_duels(kit, monkeypatch, classes, kernel_rows):
    monkeypatch.setattr(svm, "KERNEL_ROWS", kernel_rows)
    monkeypatch.setattr(svm, "PREDICTION_ROWS", 25)
    train, test = (kit.blobs(classes=classes, noise=1.5, seed=seed) for seed in (0, 1))
    model = fitted(kit, "svm", train, c=3, gamma=1, standardise="yes")
    expected = make_pipeline(StandardScaler(), SVC(C=3, decision_function_shape="ovo"))
    margins = expected.fit(np.hstack(train.views), train.labels).decision_function(np.hstack(test.views))
    duels = np.full((60, classes, classes), np.inf)
    earlier, later = np.triu_indices(classes, 1)
    duels[:, earlier, later] = -margins[:, None] if classes == 2 else margins
    duels[:, later, earlier] = -duels[:, earlier, later]
    worst, prediction = duels.min(-1), model.predict(test.views)
    kit.same(prediction.probabilities, kit.tensor(model.state()["slope"] * worst).softmax(-1), 1e-3)
    undefeated = worst.max(-1) > 0
    assert undefeated.mean() > 0.9
    assert np.array_equal(prediction.classes[undefeated], expected.predict(np.hstack(test.views))[undefeated])


def test_svm_slope_recovers_the_slope_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 3))
    labels = (2.5 * scores + rng.gumbel(size=scores.shape)).argmax(1)
    assert svm.fit_slope(scores, labels, svm.SLOPE_RANGE) == pytest.approx(2.5, abs=0.15)


@classical
@pytest.mark.parametrize("signal_scale", [1e-4, 1.0])
def test_cross_validation_standardises_only_when_that_helps(kit, name, signal_scale):
    def sample(seed):
        rows = kit.blobs(dims=(3,), seed=seed)
        noise = 0.01 * np.random.default_rng(seed + 10).normal(size=(60, 5 if signal_scale < 1 else 150))
        return dataclasses.replace(rows, views=(signal_scale * rows.views[0], noise))

    model = fitted(kit, name, sample(0))
    assert np.all(model.state()["scale"] == 1) == (signal_scale == 1)
    assert accuracy(model, sample(1)) > 0.8


@classical
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 0, 0, 3], [0, 0, 1, 1, 1, 3], list(range(4))])
def test_tiny_and_absent_classes_are_survived(kit, name, labels):
    labels = np.array(labels)
    views = (
        labels[:, None] + 0.1 * np.random.default_rng(0).random((len(labels), 2)),
        np.ones((len(labels), 1)),
    )
    probabilities = fitted(kit, name, TrainingRows(views, labels, 0), classes=4).predict(views).probabilities
    kit.same(probabilities.sum(1), np.ones(len(labels)))
    assert not np.delete(probabilities, labels, axis=1).any()


@classical
def test_state_is_numeric_and_restores_the_model(kit, monkeypatch, name):
    monkeypatch.setattr(_classical, "SEARCH_ROWS", 30)
    rows = kit.blobs()
    model, restored = fitted(kit, name, rows), kit.build(name, (4, 3), 3)
    assert all(array.dtype.kind in "if" for array in model.state().values())
    restored.load_state(model.state())
    kit.same(restored.predict(rows.views).probabilities, model.predict(rows.views).probabilities)
    assert restored.parameter_count() == model.parameter_count() > 0


def test_folds_are_stratified_and_keep_groups_whole(kit):
    rows = dataclasses.replace(kit.blobs(54), groups=np.arange(54) % 18)
    folds = _classical.stratified_folds(rows, 3)
    assert sorted(np.concatenate([scored for _, scored in folds])) == list(range(54))
    for fitted_rows, scored in folds:
        assert not set(rows.groups[fitted_rows]) & set(rows.groups[scored])
        assert np.bincount(rows.labels[scored]).tolist() == [6, 6, 6]


def test_mlp_minimises_the_log_loss_of_its_own_prediction(kit):
    rows, model = kit.blobs(), kit.build("mlp", (4, 3), 3).eval()
    terms = model.loss(kit.batch(rows.labels, [*map(torch.tensor, rows.views)], 3), kit.progress())
    kit.same_total(terms, log_loss(rows.labels, model.predict(rows.views).probabilities))


def test_mean_mlp_trains_each_view_alone_and_averages_them(kit):
    rows, model = kit.blobs(), kit.build("mean-mlp", (4, 3), 3).eval()
    prediction = model.predict(rows.views)
    kit.same(prediction.probabilities, prediction.view_probabilities.mean(0))
    terms = model.loss(kit.batch(rows.labels, [*map(torch.tensor, rows.views)], 3), kit.progress())
    kit.same_total(terms, sum(log_loss(rows.labels, view) for view in prediction.view_probabilities))
