"""Any registered method as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from benchmark._api.prediction import Prediction
from benchmark._data import Dataset
from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.model import TrainedModel
from benchmark._pipeline.parts import unsplit
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins import loading
from benchmark._protocol.protocol import SEEDS
from benchmark._python.opening import open_model
from benchmark._python.views import as_views, column_names
from benchmark._runner.settings import checked_seeds, variants

_SETTING = "settings__"


class MultiViewClassifier(ClassifierMixin, BaseEstimator):
    """Scales the views as `method` asks, trains it on all the rows given, and keeps the last epoch.

    `X` is a list of views, each [samples, features], or one matrix whose columns `view_sizes` divides.
    One size may be -1, for the remaining columns. A sample's view is absent where all its cells are NaN, or
    where `present`, boolean [samples, views], is False.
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

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        plugins: Sequence[str | Path] = (),
        selection: str = "last",
        device: str = "auto",
    ) -> Self:
        """The fitted classifier in a file of `bench fit`, or in a run's kept model under a selection rule."""
        fitted = open_model(Path(path), plugins, devices.first(device), selection)
        about = fitted.description
        self = cls(about.method, view_sizes=about.view_dims, settings=about.config, seed=about.seed)
        self.set_params(calibrate=bool(fitted.calibrations), device=device, plugins=plugins)
        self._adopt(fitted, np.array(about.class_names), [], selection)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def set_params(self, **params: Any) -> Self:
        nested = {
            key.removeprefix(_SETTING): params.pop(key) for key in list(params) if key.startswith(_SETTING)
        }
        super().set_params(**params)
        if nested:
            self.settings = {**(self.settings or {}), **nested}
        return self

    def fit(self, X: Any, y: Any, present: Any = None) -> Self:
        entry = loading.select_one(self.method, self.plugins)
        (variant,) = variants([entry], self.settings or {}, {}, self.epochs)
        entry = entry.at(variant.settings)
        views, y = as_views(X, self.view_sizes, present), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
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
        self._adopt(
            train_one(recipe, unsplit(dataset, seed, self.calibrate)), classes, column_names(X), "last"
        )
        return self

    def predict(self, X: Any, present: Any = None) -> np.ndarray:
        indices = self._predict(X, present).classes
        return self.classes_[indices]

    def predict_proba(self, X: Any, present: Any = None) -> np.ndarray:
        """[samples, classes], in the order of `classes_`."""
        probabilities = self._predict(X, present).probabilities.astype(float)
        return probabilities / probabilities.sum(
            1, keepdims=True
        )  # To float64's rounding, as metrics expect.

    def predict_uncertainty(self, X: Any, present: Any = None) -> np.ndarray:
        """[samples], in [0, 1]."""
        uncertainty = self._predict(X, present).uncertainty
        if uncertainty is None:
            raise BenchError(
                f"{self.method} has no uncertainty of its own: 1 - predict_proba(X).max(1) is a proxy"
            )
        return uncertainty.astype(float)

    def _adopt(self, fitted: TrainedModel, classes: np.ndarray, columns: list[Any], rule: str) -> None:
        self._fitted, self._columns, self._rule = fitted, columns, rule
        self.classes_, self.n_features_in_ = classes, sum(fitted.description.view_dims)

    def _predict(self, X: Any, present: Any) -> Prediction:
        check_is_fitted(self, "classes_")
        columns = column_names(X)
        if columns and self._columns and columns != self._columns:
            raise BenchError(
                "the columns of X differ in name or order from those that the model was fitted on"
            )
        views = as_views(X, self._fitted.description.view_dims, present, fitted=True)
        return evaluate(self._fitted, views, [self._rule])[self._rule]
