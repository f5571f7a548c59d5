"""The parts of version 1 of TMUR+, against scikit-learn, SciPy and hand calculation."""

import dataclasses

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize

from benchmark import TrainingRows
from benchmark.methods import _classical, tmur_plus_1
from benchmark.methods.tmur_plus.encoding import Encoder
from benchmark.methods.tmur_plus.kernels import Whitener, view_weights
from benchmark.methods.tmur_plus_1 import KernelExperts


def encoded(rows):
    return dataclasses.replace(rows, views=tuple(Encoder.fit(x).encode(x)[0] for x in rows.views))


def test_word_counts_are_rooted_and_given_unit_length(kit):
    counts = np.random.default_rng(0).poisson(0.1, (40, 30))
    counts[0] = 0
    centred = normalize(np.sqrt(counts)) - normalize(np.sqrt(counts)).mean(0)
    kit.same(Encoder.fit(counts).encode(counts)[0], centred / np.sqrt((centred**2).sum(1).mean()))


@pytest.mark.parametrize("seed", range(5))
def test_the_encoding_ignores_the_unit_of_a_view(kit, seed):
    rng = np.random.default_rng(seed)
    raw, unit = rng.normal(seed, 1, (50, 6)) * rng.uniform(0.1, 9, 6), 10 ** rng.uniform(-6, 6)
    code = Encoder.fit(raw).encode(raw)[0]
    kit.same(Encoder.fit(unit * raw).encode(unit * raw)[0], code)
    assert (code**2).sum(1).mean() == pytest.approx(1)


def test_trust_falls_with_the_squared_distance_beyond_the_training_rows(kit):
    code, trust = Encoder.fit(np.array([[-1.0], [1.0]])).encode(np.array([[0.0], [1.0], [2.0], [-10.0]]))
    kit.same(trust, [1, 1, 1 / 4, 1 / 100])
    kit.same(code[:, 0], [0, 1, 1 / 2, -1 / 10])


@pytest.mark.parametrize("features", [5, 40])
def test_whitening_is_the_inverse_root_of_the_shrunk_scatter_within_classes(kit, features):
    rows = kit.blobs(21, (features,))
    x, labels = rows.views[0], rows.labels
    scatter = sum(np.cov(x[labels == k].T) for k in range(3))
    expected = x @ fractional_matrix_power(scatter + 0.02 * scatter.trace() * np.eye(features), -0.5).real
    kit.same(pdist(Whitener.fit(x, labels)(x)), pdist(expected) / np.sqrt((expected**2).sum(1).mean()))


def test_the_kernel_experts_equal_scikit_learns_kernel_ridge(kit, monkeypatch):
    monkeypatch.setattr(tmur_plus_1, "PREDICTION_ROWS", 4)
    rows, new, weights = kit.blobs(31, noise=1), kit.blobs(9, noise=1, seed=1).views, np.array([0.7, 0.3])
    experts = KernelExperts.fit(rows, 3, weights)
    one_hot = np.eye(3)[rows.labels]

    def kernels(views):
        total = 0
        for weight, whiten, x, known in zip(weights, experts.whiteners, views, rows.views, strict=True):
            distance = cdist(whiten(x), whiten(known))
            total += weight * np.stack([x @ known.T, np.exp(-(distance**2) / 2), np.exp(-distance)])
        return total

    expected = [
        KernelRidge(alpha, kernel="precomputed").fit(among, one_hot - one_hot.mean(0)).predict(across)
        for alpha, among, across in zip((0.05, 0.03, 0.01), kernels(rows.views), kernels(new), strict=True)
    ]
    kit.same(experts.scores(new), np.array(expected) + one_hot.mean(0), 1e-6)


def test_a_view_of_noise_gets_little_weight(kit):
    rows = kit.blobs(150)
    noise = np.random.default_rng(0).normal(size=(150, 4))
    assert view_weights(encoded(dataclasses.replace(rows, views=(rows.views[0], noise))), 3, 5)[1] < 0.1


def test_the_pool_recovers_the_weights_that_drew_the_labels(kit):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 20_000, 4))
    labels = rng.multinomial(1, softmax(1.5 * scores[0] + 0.5 * scores[1] - 0.1 * scores[2], 1)).argmax(1)
    kit.same(tmur_plus_1.pool_weights(scores, labels), [1.5, 0.5, 0], 0.05)


def test_the_pool_is_fitted_only_on_rows_that_the_experts_never_saw(kit):
    """With random labels, experts judged on their own rows would look perfect and make the pool sure."""
    rng = np.random.default_rng(0)
    views = tuple(rng.normal(size=(200, 60)) for _ in range(2))
    model = kit.build("tmur-plus-1", (60, 60), 2, 150, epochs=20, width=16)
    model.fit(TrainingRows(tuple(x[:150] for x in views), np.arange(150) % 2, 0))
    assert model.predict([x[150:] for x in views]).uncertainty.mean() > 0.35


def test_uncertainty_rises_at_each_step_of_noise(kit):
    model = kit.build("tmur-plus-1", (4, 3), 3, 60, epochs=5, width=16)
    model.fit(kit.blobs())
    clean, rng = kit.blobs(300, seed=1).views, np.random.default_rng(0)
    means = [
        model.predict(
            [x + level * np.ptp(x, axis=0) * rng.normal(size=x.shape) for x in clean]
        ).uncertainty.mean()
        for level in (0, 0.1, 1, 10)
    ]
    assert np.all(np.diff(means) > 0)
    assert means[0] < 0.1 < 0.99 < means[-1]


def test_one_row_of_each_class_is_enough(kit):
    rows, model = kit.blobs(3), kit.build("tmur-plus-1", (4, 3), 3, 3, epochs=5, width=16)
    model.fit(rows)
    prediction = model.predict(rows.views)
    assert prediction.classes.tolist() == [0, 1, 2]


def test_it_says_so_when_its_kernel_experts_leave_rows_out(kit, monkeypatch):
    said = []
    monkeypatch.setattr(tmur_plus_1.log, "warning", lambda text, *values: said.append(text % values))
    for module in (tmur_plus_1, _classical):
        monkeypatch.setattr(module, "SEARCH_ROWS", 30)
    for rows in (30, 60):
        model = kit.build("tmur-plus-1", (4, 3), 3, rows, epochs=1, width=4, folds=2)
        model.fit(kit.blobs(rows))
        assert len(model.kernels.memories[0].whitened) == 30
    assert len(said) == 1 and "see 30 of 60 training rows" in said[0]
