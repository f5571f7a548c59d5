"""A Gaussian model of one view. It measures a row's noise and scale, and classifies with both allowed for.

A min-max scaled row is taken to be `scale · (clean row + noise)`, with the same noise in every feature.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from benchmark.methods.tmur_plus.kernels import principal_axes

SCALES = np.exp(np.linspace(-2.2, 2.2, 23))  # Those that a row is tried at. The middle one is 1.
UNSCALED_ODDS = 60.0  # Of a scale of 1 against each other one, before the row is seen.
DEVIATIONS = np.append(0, np.geomspace(0.01, 30, 24))  # Likewise, of the noise.
FLOOR = 0.01  # Of the features' mean variance: the noise of a clean row.
SIZE_LIMIT = 20.0


class Reading(NamedTuple):
    """What the model makes of some rows."""

    coordinates: np.ndarray  # [rows, directions], with the scale undone
    log_scale: np.ndarray  # [rows]. Near 0 unless the row is clearly rescaled.
    noise: np.ndarray  # [rows]: a variance
    size: np.ndarray  # [rows]: the linear estimate of the scale, so a rescaled row over its size is unchanged


class Gaussian(NamedTuple):
    mean: np.ndarray  # [features]
    basis: np.ndarray  # [features, directions]: spans the rows, and makes the classes' covariance diagonal
    within: np.ndarray  # [directions]: the variance within classes
    total: np.ndarray  # [directions]: the variance of all rows
    centres: np.ndarray  # [classes, directions]
    anchors: np.ndarray  # [rows, directions]: halfway from each row to its class's centre
    scalable: np.ndarray  # bool. Word counts vary too much in length for their scale to be told.

    @classmethod
    def fit(
        cls, x: np.ndarray, labels: np.ndarray, has: np.ndarray, classes: int, scalable: bool
    ) -> "Gaussian":
        """To the rows of `x` that `has` marks. Each of the others is anchored at its class's centre."""
        known, x, dtype = labels[has], x[has].astype(np.float64), x.dtype
        mean = x.sum(0) / max(len(x), 1)
        span = principal_axes(x - mean)[1]
        z = (x - mean) @ span
        one_hot = known[:, None] == np.arange(classes)
        centres = one_hot.T @ z / one_hot.sum(0).clip(min=1)[:, None]
        residuals = z - centres[known]
        within, turn = np.linalg.eigh(residuals.T @ residuals / max(len(x) - classes, 1))
        anchors = centres[labels]
        anchors[has] += residuals / 2
        total = np.square(z @ turn).sum(0) / max(len(x), 1)
        arrays = mean, span @ turn, within.clip(min=0), total, centres @ turn, anchors @ turn
        return cls._make([*(array.astype(dtype) for array in arrays), np.array(scalable)])

    @property
    def variance(self) -> float:
        """Of a feature, on average."""
        return float(self.total.sum()) / len(self.mean) or 1.0

    def read(self, x: np.ndarray) -> Reading:
        features, directions = self.basis.shape
        inside, mean = x @ self.basis, self.mean @ self.basis
        noises = FLOOR * self.variance + DEVIATIONS**2
        precisions = 1 / (self.total[:, None] + noises)  # [directions, noises]

        def product(a: np.ndarray, b: np.ndarray, a_inside: np.ndarray, b_inside: np.ndarray) -> np.ndarray:
            """aᵀ C⁻¹ b [..., noises]. Outside the basis, the covariance C is the noise alone."""
            both = a_inside * b_inside
            outside = ((a * b).sum(-1) - both.sum(-1)) * (features > directions)
            return both @ precisions + outside[..., None] / noises

        xx, xm = product(x, x, inside, inside), product(x, self.mean, inside, mean)
        mm = product(self.mean, self.mean, mean, mean)
        log_determinant = (features - directions) * np.log(noises) - np.log(precisions).sum(0)
        scales = (SCALES if self.scalable else np.ones(1))[:, None, None]
        fits = -(xx / scales**2 - 2 * xm / scales + mm + log_determinant) / 2 - features * np.log(scales)
        fits[len(scales) // 2] += np.log(UNSCALED_ODDS)
        posterior = softmax(fits, (0, 2))  # [scales, rows, noises]
        log_scale = np.log(scales.ravel()) @ posterior.sum(2)
        size = np.ones(len(x))
        if self.scalable and mm.all():
            size = (posterior.sum(0) * xm / mm).sum(1).clip(1 / SIZE_LIMIT, SIZE_LIMIT)
        noise = np.exp(posterior.sum(0) @ np.log(noises))
        return Reading(inside / np.exp(log_scale)[:, None] - mean, log_scale, noise, size)

    def fit_of_classes(self, reading: Reading) -> np.ndarray:
        """Log-likelihoods [rows, classes], up to a constant for each row."""
        return _log_likelihoods(reading, self.centres, self.within)

    def fit_of_anchors(self, reading: Reading) -> np.ndarray:
        """Likewise [rows, anchors]. The anchors' spread is a quarter of their class's variance."""
        return _log_likelihoods(reading, self.anchors, 0.75 * self.within + 0.1 * self.variance)


def _log_likelihoods(reading: Reading, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    precisions = 1 / (variances + reading.noise[:, None])
    factors = np.hstack([reading.coordinates * precisions, -precisions / 2], dtype=means.dtype)
    return factors @ np.hstack([means, means**2]).T
