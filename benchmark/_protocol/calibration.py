"""Calibration of any method's outputs, fitted on held-out training rows."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from benchmark._api.prediction import Prediction

_FLOOR = 1e-12  # Some methods give probabilities of exactly 0.
_LOG_TEMPERATURES = (-7.0, 4.0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A temperature for the probabilities, and a monotone map from uncertainty to the chance of an error."""

    temperature: np.ndarray  # A scalar.
    knots: np.ndarray  # Rising uncertainties. Empty for a method that has none.
    error_rates: np.ndarray  # At the knots.

    @classmethod
    def fit(cls, prediction: Prediction, labels: np.ndarray) -> "Calibration":
        from scipy.optimize import minimize_scalar
        from sklearn.isotonic import IsotonicRegression

        rows, classes = prediction.probabilities.shape
        # Platt's smoothed targets keep the temperature finite when every held-out row is right.
        targets = np.full((rows, classes), 1 / (rows + 2) / (classes - 1))
        targets[np.arange(rows), labels] = (rows + 1) / (rows + 2)
        best = minimize_scalar(
            lambda log_t: -(targets * _log_tempered(prediction.probabilities, np.exp(log_t))).sum(),
            bounds=_LOG_TEMPERATURES,
        )
        temperature = np.asarray(np.exp(best.x))
        if prediction.uncertainty is None:
            return cls(temperature, np.empty(0), np.empty(0))
        curve = IsotonicRegression().fit(_ranking(prediction), (prediction.classes != labels).astype(float))
        return cls(temperature, curve.X_thresholds_, curve.y_thresholds_)

    def __call__(self, prediction: Prediction) -> Prediction:
        """The predicted classes, and the order of the rows by uncertainty, stay as they were."""
        tempered = np.exp(_log_tempered(prediction.probabilities, float(self.temperature)))
        calibrated = dataclasses.replace(prediction, probabilities=tempered, decision=prediction.classes)
        if prediction.uncertainty is None:
            return calibrated
        ranking = _ranking(prediction)
        uncertainty = np.interp(ranking, self.knots, self.error_rates)
        return dataclasses.replace(calibrated, uncertainty=uncertainty, uncertainty_score=ranking)


def _ranking(prediction: Prediction) -> np.ndarray:
    score = prediction.uncertainty if prediction.uncertainty_score is None else prediction.uncertainty_score
    return np.asarray(score, float)


def _log_tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    logits = np.log(np.maximum(probabilities, _FLOOR), dtype=float) / temperature
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
