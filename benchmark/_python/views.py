"""Turns what a caller gives the classifier as `X` into views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from benchmark._errors import BenchError
from benchmark._protocol.unit_space import presence


def column_names(X: Any) -> list[Any]:
    parts = X if _is_view_list(X) else [X]
    return (
        [name for part in parts for name in part.columns] if all(hasattr(p, "columns") for p in parts) else []
    )


def as_views(
    X: Any, sizes: Sequence[int] | None, present: Any, fitted: bool = False
) -> tuple[np.ndarray, ...]:
    """Dense float64, with NaN throughout each absent view. `fitted` says that the sizes are a model's."""
    views = _listed(X, sizes) if _is_view_list(X) else _divided(_dense(X), sizes, fitted)
    shown = presence(views)
    if present is not None:
        mask = np.asarray(present)
        if mask.shape != shown.shape or not np.isin(mask, (0, 1)).all():
            raise BenchError(f"present must be boolean [samples, views], here {list(shown.shape)}")
        shown &= mask.astype(bool)
    for number, (view, rows) in enumerate(zip(views, shown.T, strict=True), 1):
        if len(bad := np.flatnonzero(rows & ~np.isfinite(view).all(1))):
            raise BenchError(
                f"X contains NaN or infinity in view {number} of sample {bad[0] + 1}: fill that in, or make "
                "the sample's whole view NaN to mark it as absent"
            )
    if len(empty := np.flatnonzero(~shown.any(1))):
        raise BenchError(f"sample {empty[0] + 1} of X is NaN or absent in every view: leave it out")
    return tuple(
        view if rows.all() else np.where(rows[:, None], view, np.nan)
        for view, rows in zip(views, shown.T, strict=True)
    )


def _is_view_list(X: Any) -> bool:
    return (
        isinstance(X, list | tuple) and len(X) > 0 and all(sparse.issparse(x) or np.ndim(x) == 2 for x in X)
    )


def _dense(part: Any) -> np.ndarray:
    part = part.toarray() if sparse.issparse(part) else part
    return check_array(part, dtype=np.float64, ensure_all_finite=False, input_name="X")


def _listed(X: Any, sizes: Sequence[int] | None) -> list[np.ndarray]:
    views = list(map(_dense, X))
    widths, lengths = [view.shape[1] for view in views], [len(view) for view in views]
    if len(set(lengths)) > 1:
        raise BenchError(f"the views have {lengths} rows, but each needs one row per sample")
    if sizes is not None and widths != _resolved(sizes, sum(widths)):
        raise BenchError(f"the views have {widths} columns, not {list(sizes)}")
    return views


def _divided(matrix: np.ndarray, sizes: Sequence[int] | None, fitted: bool) -> list[np.ndarray]:
    if sizes is None:
        raise BenchError("X is one matrix: give view_sizes to divide its columns, or pass a list of views")
    columns = matrix.shape[1]
    widths = _resolved(sizes, columns)
    if sum(widths) != columns or min(widths) < 1:
        # The second half is in scikit-learn's words, which its checks look for.
        expected = f" (X has {columns} features, but MultiViewClassifier is expecting {sum(sizes)} features "
        expected += "as input)"
        raise BenchError(
            f"X has {columns} columns, which views of sizes {list(sizes)} do not divide{expected * fitted}"
        )
    return np.split(matrix, np.cumsum(widths)[:-1], axis=1)


def _resolved(sizes: Sequence[int], columns: int) -> list[int]:
    return [columns - sum(sizes) - 1 if size == -1 else size for size in sizes]
