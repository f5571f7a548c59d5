"""Accuracy on a part of the test rows: a third of a long tail's classes, or those with so many views."""

import numpy as np

import benchmark as bench
from benchmark.metrics.classification import accuracy

_THIRD = "Accuracy on the test rows of the {} third of the classes, by their number of training rows."


@bench.metric(
    "head_accuracy", title="Head accuracy", unit="%", higher_is_better=True, about=_THIRD.format("largest")
)
def head_accuracy(outcome: bench.Outcome) -> float | None:
    return _on_third(outcome, 0)


@bench.metric(
    "middle_accuracy", title="Middle accuracy", unit="%", higher_is_better=True, about=_THIRD.format("middle")
)
def middle_accuracy(outcome: bench.Outcome) -> float | None:
    return _on_third(outcome, 1)


@bench.metric(
    "tail_accuracy", title="Tail accuracy", unit="%", higher_is_better=True, about=_THIRD.format("smallest")
)
def tail_accuracy(outcome: bench.Outcome) -> float | None:
    return _on_third(outcome, 2)


def accuracy_with_views(outcome: bench.Outcome, count: int) -> float | None:
    """Accuracy on the rows with `count` views. It applies where views are absent before any condition."""
    before = (outcome.clean or outcome).present
    if before is None or outcome.present is None or before.all():
        return None
    return _on(outcome, outcome.present.sum(1) == count)


def _on_third(outcome: bench.Outcome, third: int) -> float | None:
    """The head and the tail have equally many classes: of ten, the thirds hold 3, 4 and 3."""
    if outcome.class_sizes is None or not outcome.scenario.startswith("long-tail-"):
        return None
    ranked = np.argsort(-outcome.class_sizes.astype(np.int64), kind="stable")
    end = round(len(ranked) / 3)
    return _on(outcome, np.isin(outcome.labels, np.split(ranked, [end, len(ranked) - end])[third]))


def _on(outcome: bench.Outcome, chosen: np.ndarray) -> float | None:
    return accuracy(outcome.take(chosen)) if chosen.any() else None
