"""How TMUR+ scales a view, and how far it trusts a row of it. The training rows decide both."""

from typing import NamedTuple

import numpy as np

SPARSE_ZEROS = 0.8  # A view with a greater share of zeros is treated as word counts.
FAMILIAR_SHARE = 0.99  # Of the training rows, which are trusted in full.


class Encoder(NamedTuple):
    """Maps raw rows to centred ones whose mean squared length, over the training rows, is 1."""

    rooted: np.ndarray  # bool: take square roots, which suits counts and histograms
    sparse: np.ndarray  # bool: give each row unit length, and leave the features' spreads alone
    mean: np.ndarray
    scale: np.ndarray
    raw_mean: np.ndarray
    reach: np.ndarray  # The squared distance from `raw_mean` up to which a row is familiar.

    @classmethod
    def fit(cls, raw: np.ndarray) -> "Encoder":
        raw = raw.astype(np.float64)
        sparse = np.array(is_sparse(raw))
        rooted = np.array(sparse or raw.min() >= 0)
        x = _reshaped(raw, rooted, sparse)
        mean, spread = x.mean(0), np.where(np.ptp(x, axis=0) > 0, x.std(0), 0)
        scale = np.ones_like(mean)
        if spread.any():
            if not sparse:  # Halfway to standardising, so that nearly constant features stay small.
                scale = np.sqrt(spread + 1e-3 * spread.mean())
            scale *= np.linalg.norm(spread / scale)
        raw_mean = raw.mean(0)
        reach = np.quantile(np.square(raw - raw_mean).sum(1), FAMILIAR_SHARE, method="higher")
        return cls(rooted, sparse, mean, scale, raw_mean, np.array(reach))

    def encode(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The encoded rows, and the trust in each, in [0, 1]. A distrusted row is drawn towards the mean."""
        raw = raw.astype(np.float64)
        distance = np.square(raw - self.raw_mean).sum(1)
        trust = np.divide(self.reach, distance, out=np.ones_like(distance), where=distance > self.reach)
        return self(raw) * trust[:, None], trust

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return (_reshaped(raw, self.rooted, self.sparse) - self.mean) / self.scale


def is_sparse(raw: np.ndarray) -> bool:
    return bool((raw == 0).mean() > SPARSE_ZEROS)


def _reshaped(x: np.ndarray, rooted: np.ndarray, sparse: np.ndarray) -> np.ndarray:
    if rooted:
        x = np.sign(x) * np.sqrt(np.abs(x))
    if sparse:
        length = np.linalg.norm(x, axis=1, keepdims=True)
        x = x / np.where(length > 0, length, 1)
    return x
