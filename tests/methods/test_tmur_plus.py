"""TMUR+ and the damage that it learns from, against SciPy, scikit-learn and hand calculation."""

import dataclasses

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from sklearn.kernel_ridge import KernelRidge

from benchmark.methods._damage import damaged
from benchmark.methods.tmur_plus.experts import OWN_RIDGE, SLOPE, Experts
from benchmark.methods.tmur_plus.gaussians import Gaussian

DIMS = (30, 20, 25)


def scaled(rows):
    """Roughly between 0 and 1, as after min-max scaling."""
    return dataclasses.replace(rows, views=tuple(0.5 + x / 8 for x in rows.views))


def gaussian_of(rows):
    return Gaussian.fit(rows.views[0], rows.labels, np.ones(len(rows.labels), bool), 3, scalable=True)


@pytest.fixture(scope="module")
def fitted(kit):
    torch.manual_seed(0)
    model = kit.build("tmur-plus", DIMS, 3, 120, epochs=5)
    model.fit(scaled(kit.blobs(120, DIMS, noise=1)))
    return model, scaled(kit.blobs(300, DIMS, noise=1, seed=1))


@pytest.mark.parametrize("seed", range(5))
def test_damage_spares_half_the_rows_and_never_takes_a_last_view_or_brings_one_back(seed):
    torch.manual_seed(seed)
    views = [torch.rand(4000, d) for d in (3, 2, 4)]
    present = torch.rand(4000, 3) < 0.7
    present[~present.any(1), seed % 3] = True
    _, left = damaged(views, present)
    assert left.any(1).all() and not (left & ~present).any() and (present & ~left).any()
    changed, left = damaged(views, torch.ones_like(present))
    untouched = (torch.cat(changed, 1) == torch.cat(views, 1)).all(1) & left.all(1)
    assert untouched.double().mean() == pytest.approx(0.5, abs=0.03)


def test_the_gaussians_likelihoods_equal_scipys_with_the_pooled_covariance_plus_the_noise(kit):
    rows = scaled(kit.blobs(90, (5,), noise=1))
    x, gaussian = rows.views[0], gaussian_of(rows)
    centres = np.stack([x[rows.labels == k].mean(0) for k in range(3)])
    residuals = x - centres[rows.labels]
    reading = gaussian.read(x[:4])
    for i, found in enumerate(gaussian.fit_of_classes(reading)):
        covariance = residuals.T @ residuals / 87 + reading.noise[i] * np.eye(5)
        row = x[i] / np.exp(reading.log_scale[i])
        expected = np.array([multivariate_normal(centre, covariance).logpdf(row) for centre in centres])
        kit.same(found - found[0], expected - expected[0], 1e-8)


@pytest.mark.parametrize(("factor", "deviation"), [(1, 0), (4, 0), (0.25, 0), (1, 0.5), (1, 3)])
def test_the_gaussian_measures_a_rows_scale_and_noise(kit, factor, deviation):
    gaussian = gaussian_of(scaled(kit.blobs(600, (60,), noise=0.5)))
    x = scaled(kit.blobs(100, (60,), noise=0.5, seed=1)).views[0]
    reading = gaussian.read(factor * x + deviation * np.random.default_rng(2).normal(size=x.shape))
    scale = np.exp(reading.log_scale)
    assert np.median(scale * np.sqrt(reading.noise)) == pytest.approx(deviation, rel=0.15, abs=0.03 * factor)
    if deviation < 1:
        assert np.median(scale) == pytest.approx(factor, rel=0.1)


def test_a_views_own_expert_is_scikit_learns_kernel_ridge(kit):
    train, test = scaled(kit.blobs(60, DIMS, noise=2)), scaled(kit.blobs(9, DIMS, noise=2, seed=1))
    experts = Experts.fit(train, 3)
    view = experts.views[0]
    a, b = (view.whitener(view.read(rows.views[0], rows.present[:, 0])[1]) for rows in (train, test))

    def laplace(p, q):
        return np.exp(-np.linalg.norm(p - q))

    scores = KernelRidge(alpha=OWN_RIDGE, kernel=laplace).fit(a, np.eye(3)[train.labels] - 1 / 3).predict(b)
    ballot = experts.consult(test.views, test.present).ballots[:, 0]
    kit.same(ballot, SLOPE * (scores - scores.max(1, keepdims=True)), 1e-6)


def test_it_stays_right_when_a_view_is_rescaled_drowned_or_absent(fitted):
    model, test = fitted
    first, *others = test.views
    noise = np.random.default_rng(0).normal(size=first.shape)
    absent = np.tile([False, True, True], (300, 1))
    for view, present in ((first, None), (5 * first, None), (first + 2 * noise, None), (0 * first, absent)):
        assert (model.predict([view, *others], present).probabilities.argmax(1) == test.labels).mean() > 0.95


def test_its_uncertainty_follows_its_errors_as_noise_grows(fitted):
    model, test = fitted
    draws, means = np.random.default_rng(0), []
    for deviation in (0, 0.5, 2):
        found = model.predict([x + deviation * draws.normal(size=x.shape) for x in test.views])
        means.append(found.uncertainty.mean())
        assert means[-1] == pytest.approx((found.probabilities.argmax(1) != test.labels).mean(), abs=0.12)
    assert means == sorted(means)


def test_it_is_not_sure_of_labels_that_it_can_only_memorise(kit):
    rows = scaled(kit.blobs(150, (60, 60), 2, noise=1))
    rows = dataclasses.replace(rows, labels=np.random.default_rng(0).permutation(rows.labels))
    model = kit.build("tmur-plus", (60, 60), 2, 150)
    model.fit(rows)
    assert model.predict(scaled(kit.blobs(200, (60, 60), 2, noise=1, seed=1)).views).uncertainty.mean() > 0.35


def test_one_row_of_each_class_is_enough(kit):
    rows, model = scaled(kit.blobs(3)), kit.build("tmur-plus", (4, 3), 3, 3)
    model.fit(rows)
    assert model.predict(rows.views).probabilities.argmax(1).tolist() == [0, 1, 2]
