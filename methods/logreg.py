"""A reference: L2-regularised logistic regression on the concatenated views."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from benchmark import TrainingRows, register
from benchmark.methods._classical import (
    Classical,
    ClassicalConfig,
    badness,
    concatenated,
    fit_scaler,
    search_sample,
    stratified_folds,
    widened,
)

C_VALUES = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
SEARCH_ITERATIONS, FINAL_ITERATIONS = 100, 1000


def regularisation_path(
    features: np.ndarray, labels: np.ndarray, c_values: Sequence[float], iterations: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Weights [classes seen, features] and biases for each C in turn, each fit starting from the last."""
    from sklearn.exceptions import ConvergenceWarning  # Slow to import, and only fitting needs it.
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=iterations, warm_start=True)
    for c in c_values:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")  # Tiny classes are legitimate.
            model.set_params(C=c).fit(features, labels)
        weights, biases = model.coef_, model.intercept_
        if len(model.classes_) == 2:  # scikit-learn keeps the second class's logit only.
            weights, biases = np.vstack([np.zeros_like(weights), weights]), np.append(0.0, biases)
        yield weights, biases


def narrowed(features: np.ndarray) -> np.ndarray:
    """The rows in a basis of their own span. An L2 penalty cannot tell, and wide data becomes cheap."""
    if features.shape[1] <= len(features):
        return features
    variances, directions = np.linalg.eigh(features @ features.T)
    return directions * np.sqrt(variances.clip(min=0))


@register(
    "logreg",
    title="LogReg",
    group="reference",
    fidelity="paper",
    citation="Logistic regression on the concatenated views, by scikit-learn.",
)
class LogReg(Classical):
    version = 1

    Config = ClassicalConfig
    search_space = {"standardise": ("yes", "no"), "c": (0.1, 1.0, 10.0, 100.0)}

    def fit(self, rows: TrainingRows) -> None:
        standardise, c = self.choose(search_sample(rows))
        features = concatenated(rows.views)
        mean, scale = fit_scaler(features, standardise)
        [(weights, biases)] = regularisation_path(
            (features - mean) / scale, rows.labels, [c], FINAL_ITERATIONS
        )
        self.arrays = {
            "mean": mean,
            "scale": scale,
            "classes": np.unique(rows.labels),
            "weights": weights,
            "biases": biases,
        }

    def choose(self, rows: TrainingRows) -> tuple[bool, float]:
        """Whether to standardise, and C."""
        options, c_values = self.standardise_options(), (self.config.c,) if self.config.c else C_VALUES
        folds = stratified_folds(rows, self.config.folds)
        if not folds or len(options) * len(c_values) == 1:
            return options[0], self.config.c or 1.0
        unscaled, labels = concatenated(rows.views), rows.labels
        truth = np.concatenate([labels[scored] for _, scored in folds])
        outcomes: dict[tuple[bool, float], tuple[int, float]] = {}
        for standardise in options:
            logits: dict[float, list[np.ndarray]] = {c: [] for c in c_values}
            for fitted, scored in folds:
                mean, scale = fit_scaler(unscaled[fitted], standardise)
                features, seen = narrowed((unscaled - mean) / scale), np.unique(labels[fitted])
                path = regularisation_path(features[fitted], labels[fitted], c_values, SEARCH_ITERATIONS)
                for c, (weights, biases) in zip(c_values, path, strict=True):
                    logits[c].append(widened(features[scored] @ weights.T + biases, seen, self.shape.classes))
            outcomes |= {(standardise, c): badness(np.vstack(logits[c]), truth) for c in c_values}
        return min(outcomes, key=outcomes.__getitem__)

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.arrays["weights"].T + self.arrays["biases"]

    def parameter_count(self) -> int:
        return self.arrays["weights"].size + self.arrays["biases"].size
