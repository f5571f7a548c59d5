"""Calibration of any method's outputs, fitted on held-out training rows."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from benchmark._api.prediction import Prediction

_FLOOR = 1e-12  # Some methods give probabilities of exactly 0.
_LOG_TEMPERATURES = (-7.0, 4.0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A temperature for the probabilities, and a monotone map from uncertainty to the chance of an error.

    n rows without an error show only that the chance of one is about 1 / (n + 2), by Laplace's rule of
    succession. No calibrated output is more certain than that.
    """

    temperature: np.ndarray  # A scalar.
    knots: np.ndarray  # Rising uncertainties. Empty for a method that has none.
    error_rates: np.ndarray  # At the knots.
    # A scalar: the share of each row's probability that is spread evenly over the classes.
    doubt: np.ndarray = field(default_factory=lambda: np.zeros(()))

    @classmethod
    def fit(
        cls, prediction: Prediction, labels: np.ndarray, groups: np.ndarray | None = None
    ) -> "Calibration":
        """The rows of one group are not independent, so n counts the groups."""
        from scipy.optimize import minimize_scalar
        from sklearn.isotonic import IsotonicRegression

        rows, classes = prediction.probabilities.shape
        n = rows if groups is None else len(np.unique(groups))
        least_error = 1 / (n + 2)
        # Platt's smoothed targets keep the temperature finite when every held-out row is right.
        targets = np.full((rows, classes), least_error / (classes - 1))
        targets[np.arange(rows), labels] = 1 - least_error
        best = minimize_scalar(
            lambda log_t: -(targets * _log_tempered(prediction.probabilities, np.exp(log_t))).sum(),
            bounds=_LOG_TEMPERATURES,
        )
        temperature = np.asarray(np.exp(best.x))
        # A temperature bounds no single row. This does, and keeps the rows' order, which a cap would not.
        doubt = np.asarray(least_error * classes / (classes - 1))
        if prediction.uncertainty is None:
            return cls(temperature, np.empty(0), np.empty(0), doubt)
        # Laplace's two extra rows: an error that is as sure as any, and a right answer as unsure as any.
        ranking = own_doubt(prediction)
        curve = IsotonicRegression().fit(
            np.append(ranking, [ranking.min(), ranking.max()]),
            np.append(prediction.classes != labels, [1.0, 0.0]),
            np.append(np.full(rows, n / rows), [1.0, 1.0]),
        )
        return cls(temperature, curve.X_thresholds_, curve.y_thresholds_, doubt)

    def __call__(self, prediction: Prediction) -> Prediction:
        """The predicted classes, and the order of the rows by uncertainty, stay as they were."""
        tempered = np.exp(_log_tempered(prediction.probabilities, float(self.temperature)))
        tempered = (1 - self.doubt) * tempered + self.doubt / tempered.shape[1]
        calibrated = dataclasses.replace(prediction, probabilities=tempered, decision=prediction.classes)
        if prediction.uncertainty is None:
            return calibrated
        ranking = own_doubt(prediction)
        uncertainty = np.interp(ranking, self.knots, self.error_rates)
        return dataclasses.replace(calibrated, uncertainty=uncertainty, uncertainty_score=ranking)


def own_doubt(prediction: Prediction) -> np.ndarray:
    score = prediction.uncertainty if prediction.uncertainty_score is None else prediction.uncertainty_score
    return np.asarray(score, float)


def _log_tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    logits = np.log(np.maximum(probabilities, _FLOOR), dtype=float) / temperature
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
