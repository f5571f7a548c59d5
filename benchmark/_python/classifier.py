"""Any registered method as a scikit-learn classifier."""

import logging
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from benchmark._api.prediction import Prediction
from benchmark._data import Dataset
from benchmark._data.groups import identical_rows, joined
from benchmark._data.infer.labels import as_text
from benchmark._data.infer.raw_views import sharing
from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.model import TrainedModel
from benchmark._pipeline.parts import unsplit
from benchmark._pipeline.promising import caveats, chances, check_promise, promised
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins import loading
from benchmark._protocol.promise import ASSURANCE, RANKINGS, Promise
from benchmark._protocol.protocol import SEEDS
from benchmark._python import raw
from benchmark._python.opening import open_model
from benchmark._python.views import check_rows, groups_in, model_views, training_views
from benchmark._runner.settings import checked_seeds, variants

log = logging.getLogger("benchmark")

_SETTING = "settings__"


class MultiViewClassifier(ClassifierMixin, BaseEstimator):
    """Scales the views as `method` asks, trains it on all the rows given, and keeps the last epoch.

    `X` is a list or dict of views, each [samples, features], or one matrix whose columns `view_sizes`
    divides. One size may be -1, for the remaining columns. A sample's view is absent where all its cells are
    NaN, or where `present`, boolean [samples, views], is False. Views and columns are matched to the model's
    by name, where both have names. Rows are paired by position, and pandas indexes must agree with that.
    scikit-learn's cross-validation splits `X` by its first axis, so give it the matrix. A search reaches a
    method's setting as `settings__NAME`. With `coverage` or `risk`, a fifth of the rows are not trained on,
    but set the thresholds of `predict_set` and `accept`.

    A view may also be a list or series of texts, or of the paths of pictures or sound, with None where it is
    absent. So may a column of a frame. `encoders` maps such a view's name to its encoder's name or folder, or
    to a dict with the keys `encoder` and `layer`.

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
        encoders: Mapping[str, Any] | None = None,
        epochs: int | None = None,
        settings: Mapping[str, Any] | None = None,
        calibrate: bool = False,
        coverage: float | None = None,
        per_class: bool = False,
        risk: float | None = None,
        assurance: float = ASSURANCE,
        rank_by: str = RANKINGS[0],
        seed: int = SEEDS[0],
        device: str = "auto",
        plugins: Sequence[str | Path] = (),
    ) -> None:
        self.method = method
        self.view_sizes = view_sizes
        self.encoders = encoders
        self.epochs = epochs
        self.settings = settings
        self.calibrate = calibrate
        self.coverage = coverage
        self.per_class = per_class
        self.risk = risk
        self.assurance = assurance
        self.rank_by = rank_by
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
        self.set_params(**{name: value for name, value in vars(about.promise).items() if value})
        if about.encoders:
            pairs = zip(about.view_names, about.encoders, strict=True)
            chosen = {name: {"encoder": each.name, "layer": each.layer} for name, each in pairs if each}
            sizes = [dim for dim, each in zip(about.view_dims, about.encoders, strict=True) if not each]
            self.set_params(encoders=chosen, view_sizes=sizes or None)
        self._adopt(fitted, np.array(about.class_names), selection)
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

    def fit(self, X: Any, y: Any, present: Any = None, groups: Any = None) -> Self:
        """Samples that share a value in `groups`, or are identical, stay together in any hold-out.

        Without `groups`, a frame's index serves, if it is named like an ID or a patient. With
        `groups=False`, all samples are independent, even identical ones.
        """
        entry = loading.select_one(self.method, self.plugins, afresh=True)
        promise = Promise.of(self.coverage, self.per_class, self.risk, self.assurance, self.rank_by)
        check_promise(entry, promise)
        (variant,) = variants([entry], self.settings or {}, {}, self.epochs)
        device = devices.first(self.device)
        X, items = raw.for_training(X, self.view_sizes, self.encoders or {}, device)
        check_rows(X, y=y, present=present, groups=groups)
        views, y = training_views(X, None if items else self.view_sizes, present), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        values = tuple(view.values for view in views)
        if len(labels) != (samples := len(values[0])):
            raise BenchError(f"X has {samples} samples but y has {len(labels)}")
        if len(classes) < 2:
            raise BenchError("y has only one class, and a classifier needs two")
        groupings: list[np.ndarray | None] = []
        if groups is not False:
            groupings += groups_in(X) if groups is None else [_numbered(groups, samples)]
            groupings += [sharing(own.items, labels, f"{own.encoder.column} of X") for own in items if own]
            groupings.append(identical_rows(values))
        dataset = Dataset(
            "data",
            "X",
            values,
            labels.astype(np.int64),
            tuple(map(str, classes)),
            tuple(view.name for view in views),
            feature_names=tuple(None if own else view.features for view, own in zip_longest(views, items)),
            groups=joined(*groupings),
            raw=items,
        )
        (seed,) = checked_seeds([self.seed])
        entry.check_views(len(views), dataset.title)
        config = entry.config(None, variant.settings)
        recipe = Recipe(entry, config, device, calibrate=self.calibrate)
        self._adopt(train_one(recipe, unsplit(dataset, seed, self.calibrate, promise)), classes, "last")
        return self

    def predict(self, X: Any, present: Any = None) -> np.ndarray:
        indices = self._predict(X, present).classes
        return self.classes_[indices]

    def predict_proba(self, X: Any, present: Any = None) -> np.ndarray:
        """[samples, classes], in the order of `classes_`."""
        return chances(self._predict(X, present))

    def predict_uncertainty(self, X: Any, present: Any = None) -> np.ndarray:
        """[samples], in [0, 1]."""
        uncertainty = self._predict(X, present).uncertainty
        if uncertainty is None:
            raise BenchError(
                f"{self.method} has no uncertainty of its own: 1 - predict_proba(X).max(1) is a proxy"
            )
        return uncertainty.astype(float)

    def predict_set(self, X: Any, present: Any = None) -> np.ndarray:
        """Boolean [samples, classes], in the order of `classes_`. A set may be empty."""
        return self._promised(X, present, "sets", "coverage=0.9")

    def accept(self, X: Any, present: Any = None) -> np.ndarray:
        """Boolean [samples]: where `predict` may be taken as an answer, at the promised `risk`."""
        return self._promised(X, present, "accepted", "risk=0.05")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        check_rows(X, y=y, sample_weight=sample_weight)
        predicted, y = self.predict(X), column_or_1d(y)
        if predicted.dtype.kind == "U" and y.dtype.kind in "biuf":  # A model's file holds classes as text.
            predicted, y = as_text(predicted), as_text(y)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _adopt(self, fitted: TrainedModel, classes: np.ndarray, rule: str) -> None:
        self._fitted, self._rule = fitted, rule
        self.classes_, self.n_features_in_ = classes, sum(fitted.description.view_dims)

    def _views(self, X: Any, present: Any) -> list[np.ndarray]:
        check_is_fitted(self, "classes_")
        X = raw.for_prediction(X, self._fitted.description, self.encoders or {}, self._fitted.device)
        check_rows(X, present=present)
        return [view.values for view in model_views(X, self._fitted.description, present)]

    def _predict(self, X: Any, present: Any) -> Prediction:
        views = self._views(X, present)
        return evaluate(self._fitted, views, [self._rule])[self._rule]

    def _promised(self, X: Any, present: Any, name: str, example: str) -> np.ndarray:
        views = self._views(X, present)
        found = promised(self._fitted, views, evaluate(self._fitted, views, [self._rule]))[self._rule]
        if name not in found:
            raise BenchError(f"this model made no such promise: fit it with {example}")
        for sentence in caveats(self._fitted, self._rule, views):
            log.warning("warning: %s", sentence)
        return found[name]


def _numbered(groups: Any, samples: int) -> np.ndarray:
    values = np.asarray(groups, dtype=object)
    if values.shape not in ((samples,), (samples, 1)):
        raise BenchError(f"groups must have one value for each of the {samples} samples, not {values.shape}")
    numbers, _ = pd.factorize(values.ravel())
    if (numbers < 0).any():
        raise BenchError(f"the group of sample {numbers.argmin() + 1} is missing: fill it in")
    return numbers.astype(np.int64)
