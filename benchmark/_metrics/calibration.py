"""Calibration: how far confidence is from accuracy."""

import numpy as np

# Predictions are stored in float32, which puts a confidence such as 0.6 just above its bin's upper edge.
_ROUNDING = 1e-7


def bin_totals(
    confidence: np.ndarray, correct: np.ndarray, bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's rows, summed confidence and correct rows: [..., rows] -> 3 x [..., bins].

    A bin includes its upper edge, and the first also 0.
    """
    flat = confidence.reshape(-1, confidence.shape[-1]).astype(np.float64)
    index = np.clip(np.ceil((flat - _ROUNDING) * bins).astype(np.int64) - 1, 0, bins - 1)
    index = (index + bins * np.arange(len(flat))[:, None]).ravel()

    def total(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(index, weights, len(flat) * bins).reshape(*confidence.shape[:-1], bins)

    return total(None), total(flat.ravel()), total(correct.ravel())


def expected_calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int) -> np.ndarray:
    """The bins' gaps between confidence and accuracy, weighted by their sizes: [..., rows] -> [...]."""
    _, confidences, hits = bin_totals(confidence, correct, bins)
    return np.abs(confidences - hits).sum(-1) / confidence.shape[-1]
