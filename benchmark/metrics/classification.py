"""How often the predicted class is right. These equal scikit-learn's metrics of the same names."""

import numpy as np

import benchmark as bench


@bench.metric("accuracy", title="Accuracy", unit="%", higher_is_better=True)
def accuracy(outcome: bench.Outcome) -> float:
    return 100 * (np.count_nonzero(outcome.correct) / len(outcome.labels))


@bench.metric("macro_f1", title="Macro F1", unit="%", higher_is_better=True)
def macro_f1(outcome: bench.Outcome) -> float:
    hits, sizes, chosen = _counts(outcome)
    f1 = 2 * hits / np.maximum(chosen + sizes, 1)
    return 100 * (f1.sum() / np.count_nonzero(chosen + sizes))


@bench.metric("weighted_f1", title="Weighted F1", unit="%", higher_is_better=True)
def weighted_f1(outcome: bench.Outcome) -> float:
    hits, sizes, chosen = _counts(outcome)
    f1 = 2 * hits / np.maximum(chosen + sizes, 1)
    return 100 * (f1 @ sizes / len(outcome.labels))


@bench.metric("balanced_accuracy", title="Balanced accuracy", unit="%", higher_is_better=True)
def balanced_accuracy(outcome: bench.Outcome) -> float:
    hits, sizes, _ = _counts(outcome)
    return 100 * ((hits / np.maximum(sizes, 1)).sum() / np.count_nonzero(sizes))


def _counts(outcome: bench.Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's correct rows, its rows, and the rows that were given it: 3 x [classes]."""
    labels, predicted = outcome.labels, outcome.predicted
    classes = len(outcome.class_names) or 1 + max(labels.max(), predicted.max())
    return (
        np.bincount(labels, outcome.correct, classes),
        np.bincount(labels, minlength=classes),
        np.bincount(predicted, minlength=classes),
    )
