"""Per-feature scaling, fitted on training rows alone."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

_ROUNDING = 10 * np.finfo(float).eps
_BLOCK = 2**16  # Values that are scaled at once, so that no large view has a second copy.


@dataclass(frozen=True, eq=False)
class ViewScaler:
    """(x − offset) / scale, after each empty cell has become the training rows' `mean`.

    A constant column comes out constant to the bit, or a method that standardises would magnify its rounding.
    """

    mean: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    # The columns whose training values differ, but by rounding alone.
    rounded: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def fit(cls, view: np.ndarray, kind: str) -> "ViewScaler":
        mean = view.mean(0)
        low, high = np.nan_to_num(np.fmin.reduce(view)), np.nan_to_num(np.fmax.reduce(view))
        if np.isnan(mean).any():
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # An empty column.
                mean = np.nan_to_num(np.nanmean(view, 0))
            view = np.where(np.isnan(view), mean, view)
        constant = high - low <= _ROUNDING * np.maximum(np.abs(low), np.abs(high))
        mean, rounded = np.where(constant, low, mean), np.flatnonzero(constant & (high > low))
        if kind == "none":
            return cls(mean, np.zeros_like(mean), np.ones_like(mean), rounded)
        offset, scale = (low, high - low) if kind == "minmax" else (mean, view.std(0))
        return cls(mean, offset, np.where(constant, 1.0, scale), rounded)

    def filled(self, view: np.ndarray) -> np.ndarray:
        at_mean, columns = np.isnan(view), self.rounded
        at_mean[:, columns] |= np.isclose(view[:, columns], self.mean[columns], rtol=2 * _ROUNDING, atol=0)
        return np.where(at_mean, self.mean, view) if at_mean.any() else view

    def transform(self, view: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        scaled, step = np.empty(view.shape, dtype), max(1, _BLOCK // view.shape[1])
        for start in range(0, len(view), step):
            block = self.filled(view[start : start + step]) - self.offset
            block /= self.scale
            scaled[start : start + step] = block
        return scaled


def scale(
    scalers: Sequence[ViewScaler], views: Sequence[np.ndarray], dtype: DTypeLike
) -> tuple[np.ndarray, ...]:
    return tuple(scaler.transform(view, dtype) for scaler, view in zip(scalers, views, strict=True))
