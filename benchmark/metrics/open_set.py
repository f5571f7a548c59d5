"""How well a method tells the classes that it never saw from those that it did."""

import numpy as np

import benchmark as bench
from benchmark.metrics.ranking import BY_UNCERTAINTY, auroc

_POSITIVES = "Rows of unknown classes are the positives."


@bench.metric(
    "unknown_auroc",
    title="Unknown-class AUROC",
    unit="%",
    higher_is_better=True,
    about=f"{_POSITIVES} {BY_UNCERTAINTY}",
)
def unknown_auroc(outcome: bench.Outcome) -> float | None:
    return None if outcome.unknown is None else auroc(outcome.unknown.doubt, outcome.doubt)


@bench.metric(
    "unknown_fpr95",
    title="Unknown-class FPR95",
    unit="%",
    higher_is_better=False,
    about="The share of known rows flagged at the threshold that flags 95% of the unknown ones. "
    + BY_UNCERTAINTY,
)
def unknown_fpr95(outcome: bench.Outcome) -> float | None:
    if outcome.unknown is None:
        return None
    doubts = np.sort(outcome.unknown.doubt)
    threshold = doubts[len(doubts) // 20]  # The highest that misses at most one unknown row in twenty.
    return 100 * (outcome.doubt >= threshold).mean()


@bench.metric(
    "unknown_auroc_by_confidence",
    title="Unknown-class AUROC of 1 − confidence",
    unit="%",
    higher_is_better=True,
    about=f"{_POSITIVES} Rows are ranked by 1 − the largest probability, whatever the method's uncertainty.",
)
def unknown_auroc_by_confidence(outcome: bench.Outcome) -> float | None:
    return None if outcome.unknown is None else auroc(-outcome.unknown.confidence, -outcome.confidence)
