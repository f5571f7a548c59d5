"""Metrics of how well a score orders the rows. Ties count as if broken at random."""

import numpy as np


def auroc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive's score exceeds a negative's. NaN if either side is empty."""
    if not (len(positives) and len(negatives)):
        return np.nan
    positives, negatives = np.sort(positives), np.sort(negatives)
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.sum() / (2 * len(positives) * len(negatives)))


def class_auroc(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """One class against the rest, averaged over the classes that occur in `labels`."""
    areas = [auroc(probabilities[labels == k, k], probabilities[labels != k, k]) for k in np.unique(labels)]
    return float(np.mean(areas))


def aurc(doubt: np.ndarray, wrong: np.ndarray) -> float:
    """The error rate of the k least doubtful rows, averaged over k."""
    order = np.argsort(doubt)
    ordered = doubt[order]
    tie = np.concatenate([[0], np.cumsum(ordered[1:] != ordered[:-1])])
    expected_errors = (np.bincount(tie, wrong[order]) / np.bincount(tie))[tie]
    return float(np.mean(np.cumsum(expected_errors) / np.arange(1, len(doubt) + 1)))


def corruption_auroc(doubt: np.ndarray, corrupted: np.ndarray, clean_doubt: np.ndarray) -> float:
    """Corrupted rows against the untouched rows of the same test set, or else against the clean set."""
    return auroc(doubt[corrupted], clean_doubt if corrupted.all() else doubt[~corrupted])
