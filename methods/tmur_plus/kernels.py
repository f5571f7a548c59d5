"""What the kernels of TMUR+ are made from: a weight and a whitening for each view.

Each kernel is a weighted sum of one kernel per view. Views are encoded, so distances are of order 1.
"""

from typing import NamedTuple

import numpy as np

from benchmark import TrainingRows
from benchmark.methods._classical import ridge, search_sample, squared_distances, stratified_folds

RIDGES = (0.05, 0.03, 0.01)  # Linear, Gaussian, Laplace
WHITENING_SHRINKAGE = 0.02  # Of the total variance within classes. Weaker directions change little.
WEIGHING_RIDGE = 0.1
LEAST_GAIN = 0.01


def centred_targets(labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """One-hot rows less their mean, and that mean."""
    one_hot = (labels[:, None] == np.arange(classes)).astype(np.float64)
    prior = one_hot.mean(0)
    return one_hot - prior, prior


def view_weights(rows: TrainingRows, classes: int, folds: int) -> np.ndarray:
    """In proportion to what each view alone adds to the accuracy of guessing the largest class."""
    rows = search_sample(rows)
    splits = stratified_folds(rows, folds)
    targets, prior = centred_targets(rows.labels, classes)
    correct = np.zeros(len(rows.views))
    for v, x in enumerate(rows.views):
        kernel = np.exp(-squared_distances(x, x) / 2)
        for fitted, scored in splits:
            duals = ridge(kernel[np.ix_(fitted, fitted)], targets[fitted], WEIGHING_RIDGE)
            scores = kernel[np.ix_(scored, fitted)] @ duals + prior
            correct[v] += (scores.argmax(1) == rows.labels[scored]).sum()
    gains = np.maximum(correct / len(targets) - prior.max(), LEAST_GAIN)
    return gains / gains.sum()


def principal_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of xᵀx that are not 0, and their eigenvectors as columns."""
    wide = x.shape[1] > len(x)  # Then the rows' Gram matrix is the smaller problem.
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = values > 1e-9 * values.max(initial=1e-9)
    values, vectors = values[kept], vectors[:, kept]
    return values, x.T @ vectors / np.sqrt(values) if wide else vectors


class Whitener(NamedTuple):
    """Shrinks the directions in which rows of one class differ most."""

    basis: np.ndarray  # [features, directions]
    change: np.ndarray  # [directions]: each one's factor, less 1
    size: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, labels: np.ndarray) -> "Whitener":
        residuals = x.copy()
        for label in np.unique(labels):
            residuals[labels == label] -= x[labels == label].mean(0)
        variances, basis = principal_axes(residuals)
        floor = WHITENING_SHRINKAGE * variances.sum()
        unsized = cls(basis, np.sqrt(floor / (variances + floor)) - 1, np.array(1.0))
        return unsized._replace(size=np.array(np.sqrt(np.square(unsized(x)).sum(1).mean()) or 1.0))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x + (x @ self.basis * self.change) @ self.basis.T) / self.size
