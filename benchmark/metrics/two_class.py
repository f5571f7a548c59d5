"""Metrics of data with two classes, of which its card calls one `positive`."""

import numpy as np

import benchmark as bench


@bench.metric("sensitivity", title="Sensitivity", unit="%", higher_is_better=True)
def sensitivity(outcome: bench.Outcome) -> float | None:
    return None if outcome.positive is None else _recall(outcome, outcome.labels == outcome.positive)


@bench.metric("specificity", title="Specificity", unit="%", higher_is_better=True)
def specificity(outcome: bench.Outcome) -> float | None:
    return None if outcome.positive is None else _recall(outcome, outcome.labels != outcome.positive)


@bench.metric("f1", title="F1", unit="%", higher_is_better=True)
def f1(outcome: bench.Outcome) -> float | None:
    actual, called = outcome.labels == outcome.positive, outcome.predicted == outcome.positive
    if outcome.positive is None or not actual.any():
        return None
    return 200 * (actual & called).sum() / (actual.sum() + called.sum())


@bench.metric("average_precision", title="Average precision", unit="%", higher_is_better=True)
def average_precision(outcome: bench.Outcome) -> float | None:
    """On clean rows only, whose probabilities every run keeps."""
    actual = outcome.labels == outcome.positive
    if outcome.condition != "clean" or outcome.probabilities is None or not actual.any():
        return None
    doubts = -outcome.probabilities[:, outcome.positive]
    found = np.sort(doubts[actual]).searchsorted(doubts[actual], "right")
    return 100 * (found / np.sort(doubts).searchsorted(doubts[actual], "right")).mean()


def _recall(outcome: bench.Outcome, rows: np.ndarray) -> float | None:
    return 100 * outcome.correct[rows].mean() if rows.any() else None
