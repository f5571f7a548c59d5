"""How well a score orders the rows. Ties count as if broken at random."""

import numpy as np

import benchmark as bench

BY_UNCERTAINTY = "Rows are ranked by uncertainty, or by 1 − confidence where a method has none."


@bench.metric(
    "roc_auc",
    title="Class ROC-AUC",
    unit="%",
    higher_is_better=True,
    about="One class against the rest, averaged over classes.",
)
def roc_auc(outcome: bench.Outcome) -> float | None:
    """On clean rows only, whose probabilities every run keeps."""
    chances, labels = outcome.probabilities, outcome.labels
    if outcome.condition != "clean" or chances is None or len(classes := np.unique(labels)) < 2:
        return None
    return 100 * float(np.mean([_area(chances[labels == k, k], chances[labels != k, k]) for k in classes]))


@bench.metric(
    "aurc",
    title="AURC",
    unit="%",
    higher_is_better=False,
    about=f"The area under the risk-coverage curve. {BY_UNCERTAINTY}",
)
def aurc(outcome: bench.Outcome) -> float:
    """The error rate of the k least doubtful rows, averaged over k."""
    order = outcome.doubt.argsort()
    ordered = outcome.doubt[order]
    tie = np.concatenate([[0], (ordered[1:] != ordered[:-1]).cumsum()])
    expected_errors = (np.bincount(tie, ~outcome.correct[order]) / np.bincount(tie))[tie]
    return 100 * (expected_errors.cumsum() / np.arange(1, len(order) + 1)).mean()


@bench.metric(
    "error_auroc",
    title="Error-detection AUROC",
    unit="%",
    higher_is_better=True,
    about=f"{BY_UNCERTAINTY} A seed without any error has no value.",
)
def error_auroc(outcome: bench.Outcome) -> float | None:
    return auroc(outcome.doubt[~outcome.correct], outcome.doubt[outcome.correct])


@bench.metric(
    "corruption_auroc",
    title="Corruption-detection AUROC",
    unit="%",
    higher_is_better=True,
    about=f"Corrupted rows against clean ones. {BY_UNCERTAINTY}",
)
def corruption_auroc(outcome: bench.Outcome) -> float | None:
    """Corrupted rows against the untouched rows of the same test set, or else against the clean set."""
    if outcome.corrupted is None or outcome.clean is None:
        return None
    untouched = outcome.clean.doubt if outcome.corrupted.all() else outcome.doubt[~outcome.corrupted]
    return auroc(outcome.doubt[outcome.corrupted], untouched)


def auroc(positives: np.ndarray, negatives: np.ndarray) -> float | None:
    """The chance, in percent, that a positive's score exceeds a negative's. None if either side is empty."""
    return 100 * _area(positives, negatives) if len(positives) and len(negatives) else None


def _area(positives: np.ndarray, negatives: np.ndarray) -> float:
    positives, negatives = np.sort(positives), np.sort(negatives)
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.sum() / (2 * len(positives) * len(negatives)))
