"""Metrics that average over classes. They equal scikit-learn's, which score one condition per call."""

import numpy as np


def classwise_scores(predicted: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Macro F1, weighted F1 and balanced accuracy of `predicted` [conditions, rows], each [conditions]."""
    classes = int(max(predicted.max(), labels.max())) + 1
    index = (predicted + classes * np.arange(len(predicted))[:, None]).ravel()
    size = len(predicted) * classes
    chosen = np.bincount(index, minlength=size).reshape(-1, classes)
    hits = np.bincount(index, (predicted == labels).ravel(), size).reshape(-1, classes)
    support = np.bincount(labels, minlength=classes)
    f1 = 2 * hits / np.maximum(chosen + support, 1)
    return {
        "macro_f1": f1.sum(-1) / np.count_nonzero(chosen + support, axis=-1),
        "weighted_f1": f1 @ support / len(labels),
        "balanced_accuracy": (hits / np.maximum(support, 1)).sum(-1) / np.count_nonzero(support),
    }
