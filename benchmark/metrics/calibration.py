"""How well confidence, uncertainty and probabilities match what happened."""

import numpy as np

import benchmark as bench

SMALLEST_PROBABILITY = 1e-15
# Predictions are stored in float32, which puts a confidence such as 0.6 just above its bin's upper edge.
_ROUNDING = 1e-7


@bench.metric(
    "u_ece",
    title="U-ECE",
    unit="%",
    higher_is_better=False,
    about="Confidence is 1 − u, in {bins} equal-width bins.",
)
def u_ece(outcome: bench.Outcome) -> float | None:
    if outcome.uncertainty is None:
        return None
    return 100 * calibration_error(1 - outcome.uncertainty.astype(np.float64), outcome.correct, outcome.bins)


@bench.metric(
    "prob_ece",
    title="Prob-ECE",
    unit="%",
    higher_is_better=False,
    about="Confidence is the largest probability, in {bins} equal-width bins.",
)
def prob_ece(outcome: bench.Outcome) -> float:
    return 100 * calibration_error(outcome.confidence, outcome.correct, outcome.bins)


@bench.metric("mean_uncertainty", title="Mean uncertainty", higher_is_better=None, digits=3)
def mean_uncertainty(outcome: bench.Outcome) -> float | None:
    return None if outcome.uncertainty is None else outcome.uncertainty.astype(np.float64).mean()


@bench.metric("log_loss", title="Log-loss", higher_is_better=False, digits=3)
def log_loss(outcome: bench.Outcome) -> float | None:
    if outcome.true_probability is None:
        return None
    return -np.log(np.maximum(outcome.true_probability.astype(np.float64), SMALLEST_PROBABILITY)).mean()


@bench.metric("brier", title="Brier score", higher_is_better=False, digits=3, about="Summed over classes.")
def brier(outcome: bench.Outcome) -> float | None:
    return None if outcome.brier is None else float(outcome.brier.mean(dtype=np.float64))


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int) -> float:
    """The bins' gaps between confidence and accuracy, weighted by their sizes."""
    _, confidences, hits = bin_totals(confidence, correct, bins)
    return np.abs(confidences - hits).sum() / len(confidence)


def bin_totals(
    confidence: np.ndarray, correct: np.ndarray, bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's rows, summed confidence and correct rows: [rows] -> 3 x [bins].

    A bin includes its upper edge, and the first also 0.
    """
    confidence = confidence.astype(np.float64, copy=False)
    index = np.searchsorted(np.arange(1, bins), (confidence - _ROUNDING) * bins)
    return (
        np.bincount(index, minlength=bins),
        np.bincount(index, confidence, bins),
        np.bincount(index, correct, bins),
    )
