"""A reference: a one-against-one SVM with an RBF kernel on the concatenated views.

A class's score is its margin in its worst duel, so a class that wins every duel is the prediction.
Probabilities are a softmax of the scores, with a slope fitted on the cross-validated ones.
"""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from benchmark import TrainingRows, register, setting
from benchmark.methods._classical import (
    PREDICTION_ROWS,
    Classical,
    ClassicalConfig,
    badness,
    concatenated,
    fit_scaler,
    fit_slope,
    search_sample,
    squared_distances,
    stratified_folds,
    widened,
)

C_VALUES = (1.0, 10.0, 100.0)
GAMMA_VALUES = (0.25, 1.0, 4.0)
SLOPE_RANGE = (0.1, 30.0)
KERNEL_ROWS = 10_000  # Up to this many rows the kernel matrix is held in memory, which is much faster.


def gamma_unit(features: np.ndarray) -> float:
    """One over the total variance: scikit-learn's gamma="scale" for centred features."""
    return 1 / (float(features.var(0).sum()) or 1.0)


def train(inputs: np.ndarray, labels: np.ndarray, **options: object) -> dict[str, np.ndarray]:
    """Fit an `SVC` and return its duels, signed so that a positive margin favours the earlier class."""
    from sklearn.svm import SVC  # Slow to import, and only fitting needs it.

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # Tiny classes are legitimate.
        model = SVC(**options).fit(inputs, labels)
    sign = -1 if len(model.classes_) == 2 else 1
    return {
        "classes": model.classes_,
        "support": model.support_,  # Positions among the rows, class by class.
        "support_counts": model.n_support_,
        "coefficients": sign * model.dual_coef_,  # [classes − 1, support vectors]
        "intercepts": sign * model.intercept_,  # [duels]
    }


def worst_margins(kernel: np.ndarray, duels: Mapping[str, np.ndarray]) -> np.ndarray:
    """`kernel` [rows, support vectors] -> each class's smallest margin against a rival, [rows, classes]."""
    bounds = itertools.pairwise([0, *np.cumsum(duels["support_counts"])])
    # What each class's support vectors add to its duel with each rival: [classes, classes − 1, rows].
    parts = np.stack([duels["coefficients"][:, start:end] @ kernel[:, start:end].T for start, end in bounds])
    earlier, later = np.triu_indices(len(parts), 1)
    margins = parts[earlier, later - 1] + parts[later, earlier] + duels["intercepts"][:, None]
    parts[earlier, later - 1], parts[later, earlier] = margins, -margins
    return parts.min(1).T


@register(
    "svm",
    title="SVM",
    group="reference",
    fidelity="paper",
    citation="An RBF support vector machine on the concatenated views, by scikit-learn.",
)
class SVM(Classical):
    version = 1

    @dataclass(frozen=True)
    class Config(ClassicalConfig):
        gamma: float = setting(0.0, at_least=0)  # In units of 1 / total variance. 0 cross-validates it.

    search_space = {"standardise": ("yes", "no"), "c": (0.3, 3.0, 30.0, 300.0)}
    holds_training_rows = True

    def fit(self, rows: TrainingRows) -> None:
        standardise, gamma, c, slope = self.choose(search_sample(rows))
        features = concatenated(rows.views)
        mean, scale = fit_scaler(features, standardise)
        features = (features - mean) / scale
        gamma *= gamma_unit(features)
        if len(features) <= KERNEL_ROWS:
            kernel = np.exp(-gamma * squared_distances(features, features))
            duels = train(kernel, rows.labels, C=c, kernel="precomputed")
        else:
            duels = train(features, rows.labels, C=c, gamma=gamma, cache_size=1000)
        self.arrays = duels | {
            "mean": mean,
            "scale": scale,
            "support_vectors": features[duels["support"]],
            "gamma": np.array([gamma]),
            "slope": np.array([slope]),
        }

    def choose(self, rows: TrainingRows) -> tuple[bool, float, float, float]:
        """Whether to standardise, gamma, C, and the slope of the softmax."""
        config, options = self.config, self.standardise_options()
        folds = stratified_folds(rows, config.folds)
        if not folds:
            return options[0], config.gamma or 1.0, config.c or 1.0, 1.0
        unscaled, labels = concatenated(rows.views), rows.labels
        scores: dict[tuple[bool, float, float], list[np.ndarray]] = {}
        for standardise, (fitted, scored) in itertools.product(options, folds):
            mean, scale = fit_scaler(unscaled[fitted], standardise)
            known, new = ((unscaled[part] - mean) / scale for part in (fitted, scored))
            unit = gamma_unit(known)
            among, across = (squared_distances(x, known) * unit for x in (known, new))
            for gamma in (config.gamma,) if config.gamma else GAMMA_VALUES:
                kernel, new_kernel = np.exp(-gamma * among), np.exp(-gamma * across)
                for c in (config.c,) if config.c else C_VALUES:
                    duels = train(kernel, labels[fitted], C=c, kernel="precomputed")
                    margins = worst_margins(new_kernel[:, duels["support"]], duels)
                    scores.setdefault((standardise, gamma, c), []).append(
                        widened(margins, duels["classes"], self.shape.classes)
                    )
        truth = np.concatenate([labels[scored] for _, scored in folds])
        best = min(scores, key=lambda choice: badness(np.vstack(scores[choice]), truth))
        return *best, fit_slope(np.vstack(scores[best]), truth, SLOPE_RANGE)

    def logits(self, features: np.ndarray) -> np.ndarray:
        vectors, gamma = self.arrays["support_vectors"], self.arrays["gamma"].item()
        chunks = np.split(features, range(PREDICTION_ROWS, len(features), PREDICTION_ROWS))
        margins = [worst_margins(np.exp(-gamma * squared_distances(x, vectors)), self.arrays) for x in chunks]
        return self.arrays["slope"] * np.vstack(margins)

    def parameter_count(self) -> int:
        return self.arrays["coefficients"].size + self.arrays["intercepts"].size
