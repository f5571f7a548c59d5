"""Kernel ridge regression, against scikit-learn and against refitting without each row."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge

from benchmark import TrainingRows
from benchmark.methods import _classical, kernel_ridge


def kernel(views, known):
    return np.mean([np.exp(-cdist(x, y) / cdist(y, y).mean()) for x, y in zip(views, known, strict=True)], 0)


def refitted(among, targets, penalty, groups):
    scores = np.zeros_like(targets)
    for out in (groups == group for group in set(groups)):
        model = KernelRidge(penalty, kernel="precomputed").fit(among[~out][:, ~out], targets[~out])
        scores[out] = model.predict(among[out][:, ~out])
    return scores


@pytest.mark.parametrize("groups", [None, np.arange(30) // 4])
def test_it_is_scikit_learns_with_the_ridge_and_slope_that_suit_rows_left_out(kit, monkeypatch, groups):
    monkeypatch.setattr(kernel_ridge, "RIDGES", (0.001, 0.1, 1.0))
    monkeypatch.setattr(kernel_ridge, "PREDICTION_ROWS", 4)
    rows, new = dataclasses.replace(kit.blobs(30, noise=1.5), groups=groups), kit.blobs(9, seed=1).views
    among, targets = kernel(rows.views, rows.views), np.eye(3)[rows.labels]
    losses = {}
    for penalty in kernel_ridge.RIDGES:
        scores = refitted(among, targets, penalty, np.arange(30) if groups is None else groups)
        for slope in np.arange(0.01, 15, 0.01):
            losses[penalty, slope] = -np.log(softmax(slope * scores, 1)[targets > 0]).mean()
    penalty, slope = min(losses, key=losses.get)
    expected = KernelRidge(penalty, kernel="precomputed").fit(among, targets).predict(kernel(new, rows.views))
    model = kit.build("kernel-ridge", (4, 3), 3, 30)
    model.fit(rows)
    kit.same(model.predict(new).probabilities, softmax(slope * expected, 1), 1e-3)


def test_a_constant_view_leaves_the_others_to_decide(kit):
    rows, model = kit.blobs(), kit.build("kernel-ridge", (4, 3), 3, 60)
    rows.views[1][:] = 0.1
    model.fit(rows)
    test = kit.blobs(seed=1)
    assert (model.predict([test.views[0], rows.views[1]]).classes == test.labels).all()


@given(st.lists(st.integers(1, 9000), min_size=2, max_size=6))
def test_blocks_hold_every_row_and_each_is_full_and_has_every_class(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    found = _classical.blocks(TrainingRows((), labels, 0))
    assert len(found) == -(-len(labels) // 4000)
    assert len(np.unique(np.concatenate(found))) == len(labels)
    for block in found:
        assert min(len(labels), 4000) <= len(np.unique(block)) == len(block) <= 4000 + len(sizes)
        assert len(np.unique(labels[block])) == len(sizes)


@pytest.mark.parametrize(
    ("name", "settings"), [("kernel-ridge", {}), ("tmur-plus", {"epochs": 3, "folds": 2})]
)
def test_with_several_blocks_all_of_them_count_and_are_saved(kit, monkeypatch, name, settings):
    """Classes are scattered clusters of four rows, and one block of 40 rows misses some of the clusters."""
    monkeypatch.setattr(_classical, "BLOCK_ROWS", 40)
    rng = np.random.default_rng(0)
    places = np.repeat(rng.random((30, 50)), 4, 0)
    rows = TrainingRows((places + 0.01 * rng.normal(size=places.shape),), np.arange(120) // 4 % 3, 0)
    model, twin = (kit.build(name, (50,), 3, 120, **settings) for _ in range(2))
    model.fit(rows)
    twin.load_state(model.state())
    assert (model.predict([places]).classes == rows.labels).all()
    kit.same(twin.predict([places]).probabilities, model.predict([places]).probabilities, 0)
