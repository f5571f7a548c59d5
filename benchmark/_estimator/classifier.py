"""Any registered method as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from benchmark._api.prediction import Prediction
from benchmark._data import Dataset
from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.parts import unsplit
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins import loading
from benchmark._protocol.protocol import SEEDS
from benchmark._runner.settings import checked_seeds, variants

_SETTING = "settings__"


class MultiViewClassifier(ClassifierMixin, BaseEstimator):
    """Scales the views as `method` asks, trains it on all the rows given, and keeps the last epoch.

    `X` is a list of views, each [samples, features], or one matrix whose columns `view_sizes` divides.
    scikit-learn's cross-validation splits `X` by its first axis, so give it the matrix. A search reaches a
    method's setting as `settings__NAME`.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MultiViewClassifier("tmc", view_sizes=[2, 2], epochs=5).fit(X, y)
    >>> model.predict_proba(X).shape, model.predict_uncertainty([X[:, :2], X[:, 2:]]).shape
    ((150, 3), (150,))
    """

    def __init__(
        self,
        method: str = "tmur",
        *,
        view_sizes: Sequence[int] | None = None,
        epochs: int | None = None,
        settings: Mapping[str, Any] | None = None,
        calibrate: bool = False,
        seed: int = SEEDS[0],
        device: str = "auto",
        plugins: Sequence[str | Path] = (),
    ) -> None:
        self.method = method
        self.view_sizes = view_sizes
        self.epochs = epochs
        self.settings = settings
        self.calibrate = calibrate
        self.seed = seed
        self.device = device
        self.plugins = plugins

    def set_params(self, **params: Any) -> Self:
        nested = {
            key.removeprefix(_SETTING): params.pop(key) for key in list(params) if key.startswith(_SETTING)
        }
        super().set_params(**params)
        if nested:
            self.settings = {**(self.settings or {}), **nested}
        return self

    def fit(self, X: Any, y: Any) -> Self:
        entry = loading.select_one(self.method, self.plugins)
        (variant,) = variants([entry], self.settings or {}, {}, self.epochs)
        views, y = _as_views(X, self.view_sizes), column_or_1d(y, warn=True)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(labels) != len(views[0]):
            raise BenchError(f"X has {len(views[0])} samples but y has {len(labels)}")
        if len(classes) < 2:
            raise BenchError("y has only one class, and a classifier needs two")
        view_names = tuple(f"view{v + 1}" for v in range(len(views)))
        dataset = Dataset("data", "X", views, labels.astype(np.int64), tuple(map(str, classes)), view_names)
        (seed,) = checked_seeds([self.seed])
        entry.check_views(len(views), dataset.title)
        config = entry.config(None, variant.settings)
        recipe = Recipe(entry, config, devices.first(self.device), calibrate=self.calibrate)
        self._fitted = train_one(recipe, unsplit(dataset, seed, self.calibrate))
        self.classes_, self.n_features_in_, self._columns = classes, sum(dataset.view_dims), _column_names(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        indices = self._predict(X).classes
        return self.classes_[indices]

    def predict_proba(self, X: Any) -> np.ndarray:
        """[samples, classes], in the order of `classes_`."""
        probabilities = self._predict(X).probabilities.astype(float)
        return probabilities / probabilities.sum(
            1, keepdims=True
        )  # To float64's rounding, as metrics expect.

    def predict_uncertainty(self, X: Any) -> np.ndarray:
        """[samples], in [0, 1]."""
        uncertainty = self._predict(X).uncertainty
        if uncertainty is None:
            raise BenchError(
                f"{self.method} has no uncertainty of its own: 1 - predict_proba(X).max(1) is a proxy"
            )
        return uncertainty.astype(float)

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self, "classes_")
        columns = _column_names(X)
        if columns and self._columns and columns != self._columns:
            raise BenchError(
                "the columns of X differ in name or order from those that the model was fitted on"
            )
        return evaluate(self._fitted, _as_views(X, self._fitted.description.view_dims))["last"]


def _is_view_list(X: Any) -> bool:
    return (
        isinstance(X, list | tuple) and len(X) > 0 and all(sparse.issparse(x) or np.ndim(x) == 2 for x in X)
    )


def _column_names(X: Any) -> list[Any]:
    parts = X if _is_view_list(X) else [X]
    return (
        [name for part in parts for name in part.columns] if all(hasattr(p, "columns") for p in parts) else []
    )


def _as_views(X: Any, sizes: Sequence[int] | None) -> tuple[np.ndarray, ...]:
    def dense(part: Any) -> np.ndarray:
        return check_array(
            part.toarray() if sparse.issparse(part) else part, dtype=np.float64, input_name="X"
        )

    if _is_view_list(X):
        views = tuple(map(dense, X))
        widths, lengths = [view.shape[1] for view in views], [len(view) for view in views]
        if len(set(lengths)) > 1:
            raise BenchError(f"the views have {lengths} rows, but each needs one row per sample")
        if sizes is not None and widths != list(sizes):
            raise BenchError(f"the views have {widths} columns, not {list(sizes)}")
        return views
    matrix = dense(X)
    if sizes is None:
        raise BenchError("X is one matrix: give view_sizes to divide its columns, or pass a list of views")
    if sum(sizes) != matrix.shape[1] or min(sizes) < 1:
        raise BenchError(f"X has {matrix.shape[1]} columns, which views of sizes {list(sizes)} do not divide")
    return tuple(np.split(matrix, np.cumsum(sizes)[:-1], axis=1))
