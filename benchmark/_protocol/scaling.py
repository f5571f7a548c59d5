"""Per-feature scaling, fitted on training rows alone."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike


@dataclass(frozen=True, eq=False)
class ViewScaler:
    """(x − offset) / scale, after each empty cell has become the training rows' `mean`."""

    mean: np.ndarray
    offset: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, view: np.ndarray, kind: str) -> "ViewScaler":
        mean = view.mean(0)
        if np.isnan(mean).any():
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # An empty column.
                mean = np.nan_to_num(np.nanmean(view, 0))
            view = np.where(np.isnan(view), mean, view)
        if kind == "none":
            return cls(mean, np.zeros_like(mean), np.ones_like(mean))
        low, high = view.min(0), view.max(0)
        constant = high - low <= 10 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high))
        offset, scale = (low, high - low) if kind == "minmax" else (mean, view.std(0))
        return cls(mean, np.where(constant, low, offset), np.where(constant, 1.0, scale))

    def filled(self, view: np.ndarray) -> np.ndarray:
        empty = np.isnan(view)
        return np.where(empty, self.mean, view) if empty.any() else view

    def transform(self, view: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        scaled = self.filled(view) - self.offset
        scaled /= self.scale
        return np.ascontiguousarray(scaled, dtype)


def scale(
    scalers: Sequence[ViewScaler], views: Sequence[np.ndarray], dtype: DTypeLike
) -> tuple[np.ndarray, ...]:
    return tuple(scaler.transform(view, dtype) for scaler, view in zip(scalers, views, strict=True))
