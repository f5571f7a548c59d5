import numpy as np
from scipy.special import softmax

from benchmark import Prediction
from benchmark._protocol.calibration import Calibration


def test_it_recovers_a_known_temperature_and_error_rate():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (8000, 4))
    truth = softmax(logits, 1)
    labels = (rng.random((8000, 1)) > truth.cumsum(1)).sum(1)
    error_rate = 1 - truth.max(1)
    raw = Prediction(softmax(2.5 * logits, 1), error_rate**3)
    calibration = Calibration.fit(raw, labels)
    calibrated = calibration(raw)
    assert abs(calibration.temperature - 2.5) < 0.12
    assert np.abs(calibrated.uncertainty - error_rate).mean() < 0.025
    assert np.array_equal(calibrated.classes, raw.classes)
    assert (np.diff(calibrated.uncertainty[np.argsort(error_rate)]) >= 0).all()


def test_all_right_rows_and_zero_probabilities_do_not_give_certainty():
    raw = Prediction(np.eye(2)[[0, 1] * 4])
    calibrated = Calibration.fit(raw, np.array([0, 1] * 4))(raw)
    np.testing.assert_allclose(calibrated.probabilities.max(1), 9 / 10, atol=1e-3)
    assert calibrated.uncertainty is None
