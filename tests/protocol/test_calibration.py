import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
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


def sure_and_right(rows):
    labels = np.arange(rows) % 2
    return Prediction(np.eye(2)[labels], np.linspace(0.1, 0.2, rows)), labels


@pytest.mark.parametrize(("rows", "groups"), [(10, None), (200, np.arange(200) // 20)])
def test_ten_rows_or_groups_without_an_error_support_one_in_twelve(rows, groups):
    calibration = Calibration.fit(*sure_and_right(rows), groups)
    new = Prediction(np.array([[1, 0], [0.4, 0.6], [0, 1]]), np.array([0, 0.15, 1]))
    calibrated = calibration(new)
    np.testing.assert_allclose(calibrated.uncertainty, 1 / 12)
    assert 0.8 < calibrated.probabilities.max() <= 11 / 12
    assert calibration(Prediction(new.probabilities)).uncertainty is None


@given(st.integers(1, 40), st.integers(2, 6), st.floats(0, 1), st.integers(0, 999))
def test_nothing_is_more_certain_than_the_rows_support(rows, classes, accuracy, seed):
    rng = np.random.default_rng(seed)
    held = Prediction(softmax(rng.normal(0, 0.5, (rows, classes)), 1), rng.random(rows).round(1))
    labels = np.where(rng.random(rows) < accuracy, held.classes, (held.classes + 1) % classes)
    new = Prediction(softmax(rng.normal(0, 30, (50, classes)), 1), np.linspace(0, 1, 50))
    calibrated, least = Calibration.fit(held, labels)(new), 1 / (rows + 2) - 1e-12
    assert least <= calibrated.uncertainty.min() <= calibrated.uncertainty.max() <= 1 - least
    assert least / (classes - 1) <= calibrated.probabilities.min()
    assert calibrated.probabilities.max() <= 1 - least
    np.testing.assert_allclose(calibrated.probabilities.sum(1), 1)
    np.testing.assert_array_equal(calibrated.classes, new.classes)
