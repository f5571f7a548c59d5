"""The experts of TMUR+. All are fitted in closed form, on undamaged rows.

An expert's ballot is a score for each class. Each view has ballots from itself alone, and ballots from all
the other views, so the router can lean on a view or do without it. Signs tell it how damaged a view looks.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import softmax

from benchmark import TrainingRows
from benchmark.methods._classical import ridge, squared_distances
from benchmark.methods.tmur_plus.encoding import Encoder, is_sparse
from benchmark.methods.tmur_plus.gaussians import Gaussian, Reading
from benchmark.methods.tmur_plus.kernels import RIDGES, Whitener, centred_targets, view_weights

OWN, OTHERS, JOINT, SIGNS = 4, 2, 5, 11  # Ballots: of a view, of its others, and of all. Signs of a view.
OWN_RIDGE = 0.03
SLOPE = 10.0  # Brings a ridge's scores to the scale of log-probabilities.
LEAST_LOG_RATIO = -60.0  # Of an anchor's likelihood to the best one's, well short of underflow.
WEIGHING_FOLDS = 5

Part = TypeVar("Part", Gaussian, Encoder, Whitener)


class Opinions(NamedTuple):
    ballots: np.ndarray  # [rows, views · (OWN + OTHERS) + JOINT, classes]
    signs: np.ndarray  # [rows, views, SIGNS]


class View(NamedTuple):
    """What is remembered of one view."""

    gaussian: Gaussian
    encoder: Encoder
    whitener: Whitener
    whitened: np.ndarray  # [training rows that have the view, features]
    has: np.ndarray  # bool [training rows]

    @classmethod
    def fit(cls, x: np.ndarray, labels: np.ndarray, has: np.ndarray, classes: int) -> "View":
        has = has | ~has.any()  # A view that no row has is a constant one.
        gaussian = Gaussian.fit(x, labels, has, classes, scalable=not is_sparse(x[has]))
        sized = x[has] / gaussian.read(x[has]).size[:, None]
        encoder = Encoder.fit(sized)
        codes = encoder(sized)
        whitener = _cast(Whitener.fit(codes, labels[has]), x.dtype)
        return cls(gaussian, _cast(encoder, x.dtype), whitener, whitener(codes.astype(x.dtype)), has)

    def read(self, x: np.ndarray, present: np.ndarray) -> tuple[Reading, np.ndarray]:
        """The Gaussian's reading, and codes that no rescaling changes. An absent row's code is the mean."""
        reading = self.gaussian.read(x)
        return reading, self.encoder(x / reading.size.astype(x.dtype)[:, None]) * present[:, None]

    def kernels(
        self, codes: np.ndarray, present: np.ndarray, typical: np.ndarray | None = None
    ) -> np.ndarray:
        """Gaussian and Laplace: [2, rows, training rows]. An absent row stands for the mean of the others.

        `typical` is that mean [2, training rows]. Without it, `codes` must be the training rows'.
        """
        squared = squared_distances(self.whitener(codes), self.whitened).clip(0, -LEAST_LOG_RATIO)
        if typical is None:  # The root would magnify the rounding of a row's distance from itself.
            squared[self.has, np.arange(len(self.whitened))] = 0
        found = np.exp(-np.stack([squared / 2, np.sqrt(squared)]))
        if not self.has.all():
            known, found = found, found.mean(2, keepdims=True).repeat(len(self.has), 2)
            found[:, :, self.has] = known
        if not present.all():
            found[:, ~present] = (found[:, self.has].mean(1) if typical is None else typical)[:, None]
        return found


class Ridges(NamedTuple):
    """Kernel ridge regressions of the one-hot label. A kernel of several views is a weighted sum."""

    weights: np.ndarray  # [views]
    typical: np.ndarray  # [views, 2, rows]: each view's mean kernels
    slopes: np.ndarray  # [features of all views, classes], of the linear one
    joint: np.ndarray  # [2, rows, classes]: duals of the Gaussian and the Laplace kernel
    own: np.ndarray  # [views, rows, classes]: of each view's Laplace kernel
    others: np.ndarray  # Likewise, of all other views'.
    one_hot: np.ndarray  # [rows, classes]


class Experts(NamedTuple):
    """Those of one block of rows."""

    views: list[View]
    ridges: Ridges

    @classmethod
    def fit(cls, rows: TrainingRows, classes: int, weights: np.ndarray | None = None) -> "Experts":
        """The views' `weights` are by default those of their cross-validated accuracy."""
        dtype = rows.views[0].dtype
        views = [View.fit(x, rows.labels, rows.present[:, v], classes) for v, x in enumerate(rows.views)]
        codes = tuple(view.read(x, view.has)[1] for view, x in zip(views, rows.views, strict=True))
        if weights is None:
            weights = view_weights(replace(rows, views=codes), classes, WEIGHING_FOLDS).astype(dtype)
        targets = centred_targets(rows.labels, classes)[0]
        joint, laplace, typical = np.zeros((2, len(targets), len(targets)), dtype), [], []
        for weight, view, x in zip(weights, views, codes, strict=True):
            kernels = view.kernels(x, view.has)
            typical.append(kernels[:, view.has].mean(1))
            own = np.arange(len(x))
            kernels[:, own, own] = 1  # An absent row is as like itself as any other is.
            joint += weight * kernels
            laplace.append(kernels[1].copy())
        gains = np.repeat(np.sqrt(weights), [x.shape[1] for x in codes])
        weighted = (gains * np.hstack(codes)).astype(np.float64)  # Its kernel is far from full rank.
        slopes = gains[:, None] * (weighted.T @ ridge(weighted @ weighted.T, targets, RIDGES[0]))
        others = [_without(joint[1], k, w) for k, w in zip(laplace, weights, strict=True)]
        ridges = Ridges(
            weights,
            np.stack(typical),
            slopes.astype(dtype),
            np.stack([ridge(k, targets, penalty) for k, penalty in zip(joint, RIDGES[1:], strict=True)]),
            np.stack([ridge(k, targets, OWN_RIDGE) for k in laplace]),
            np.stack([ridge(k, targets, RIDGES[2]) for k in others]),
            np.eye(classes, dtype=dtype)[rows.labels],
        )
        return cls(views, ridges)

    def consult(self, views: Sequence[np.ndarray], present: np.ndarray) -> Opinions:
        ridges, dtype = self.ridges, self.ridges.one_hot.dtype
        prior, shown = ridges.one_hot.mean(0), present.T[:, :, None]
        readings, codes, kernels, anchors = [], [], [], []
        for v, (view, x) in enumerate(zip(self.views, views, strict=True)):
            reading, code = view.read(x, present[:, v])
            readings.append(reading)
            codes.append(code)
            kernels.append(view.kernels(code, present[:, v], ridges.typical[v]))
            anchors.append(shown[v] * view.gaussian.fit_of_anchors(reading))
        all_kernels: Any = sum(w * k for w, k in zip(ridges.weights, kernels, strict=True))
        all_anchors = np.sum(anchors, 0)
        slopes = np.split(ridges.slopes, np.cumsum([x.shape[1] for x in codes])[:-1])
        linear = [x @ slope for x, slope in zip(codes, slopes, strict=True)]
        ballots, signs = [], []
        for v, (view, reading, (_, laplace)) in enumerate(zip(self.views, readings, kernels, strict=True)):
            alone = SLOPE * (laplace @ ridges.own[v] + prior)
            rest = SLOPE * (_without(all_kernels[1], laplace, ridges.weights[v]) @ ridges.others[v] + prior)
            gaussian = _tempered(view.gaussian.fit_of_classes(reading))
            own = alone, SLOPE * linear[v], gaussian, self._mixture(anchors[v])
            rest_mixed = self._mixture(all_anchors - anchors[v])
            ballots += [*(shown[v] * ballot for ballot in own), rest, rest_mixed]
            p, p_robust, q, q_robust = softmax([alone, gaussian, rest, rest_mixed], -1)
            looks = reading.noise / view.gaussian.variance, reading.size, laplace.max(1), laplace.mean(1)
            verdicts = p.max(1), (p * q).sum(1), (p_robust * q).sum(1), (p_robust * q_robust).sum(1)
            own_signs = shown[v] * np.stack([*np.log(looks), reading.log_scale, *verdicts], 1)
            signs.append(np.column_stack([own_signs, q.max(1), ~present[:, v]]))
        ballots += [SLOPE * (scores + prior) for scores in (sum(linear), *all_kernels @ ridges.joint)]
        log_prior = np.log(ridges.one_hot.sum(0) + 0.5)
        ballots += [self._mixture(all_anchors), np.broadcast_to(log_prior, linear[0].shape)]
        stacked = np.stack(ballots, 1, dtype=dtype)
        return Opinions(stacked - stacked.max(2, keepdims=True), np.stack(signs, 1, dtype=dtype))

    def _mixture(self, anchors: np.ndarray) -> np.ndarray:
        """Log-likelihoods of anchors [rows, anchors] -> the ballot of each class's mixture of its own."""
        one_hot = self.ridges.one_hot
        ratios = np.exp((anchors - anchors.max(1, keepdims=True)).clip(min=LEAST_LOG_RATIO))
        means = ratios @ one_hot / one_hot.sum(0).clip(min=1)
        return _tempered(np.log(means.clip(min=np.exp(LEAST_LOG_RATIO))))


def _without(total: np.ndarray, kernel: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted mean of the other views' kernels, or 0 if there are none."""
    return (total - weight * kernel) / (1 - weight) if weight < 1 else np.zeros_like(total)


def _tempered(log_likelihoods: np.ndarray) -> np.ndarray:
    """Real features are not Gaussian, so a large gap between two classes means less than it claims."""
    return -2 * np.log1p((log_likelihoods.max(1, keepdims=True) - log_likelihoods) / 2)


def _cast(part: Part, dtype: np.dtype) -> Part:
    return part._make(x if x.dtype == bool else x.astype(dtype) for x in part)
