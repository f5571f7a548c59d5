"""How well a run keeps the promises of `--coverage` and `--risk`, and at what price."""

import numpy as np

import benchmark as bench

_LIMIT = "The promise allows for absent views, but not for noise or conflict."


@bench.metric("coverage", title="Coverage", unit="%", about=_LIMIT)
def coverage(outcome: bench.Outcome) -> float | None:
    return None if outcome.sets is None else 100 * _covered(outcome.sets, outcome.labels).mean()


@bench.metric(
    "worst_class_coverage",
    title="Worst-class coverage",
    unit="%",
    higher_is_better=True,
    about="The lowest among the classes that have a test row, which small classes lower by chance alone.",
)
def worst_class_coverage(outcome: bench.Outcome) -> float | None:
    if outcome.sets is None:
        return None
    classes = np.unique(outcome.labels, return_inverse=True)[1]
    return 100 * (np.bincount(classes, _covered(outcome.sets, outcome.labels)) / np.bincount(classes)).min()


@bench.metric("set_size", title="Set size", higher_is_better=False)
def set_size(outcome: bench.Outcome) -> float | None:
    return None if outcome.sets is None else outcome.sets.sum(1).mean()


@bench.metric("accepted", title="Share answered", unit="%", higher_is_better=True)
def accepted(outcome: bench.Outcome) -> float | None:
    return None if outcome.accepted is None else 100 * outcome.accepted.mean()


@bench.metric(
    "accepted_error",
    title="Error among answers",
    unit="%",
    about=f"A seed that answers nothing has no value. {_LIMIT}",
)
def accepted_error(outcome: bench.Outcome) -> float | None:
    if outcome.accepted is None or not outcome.accepted.any():
        return None
    return 100 * (~outcome.correct[outcome.accepted]).mean()


@bench.metric(
    "accepted_by_confidence",
    title="Share answered by confidence",
    unit="%",
    higher_is_better=True,
    about="The same model and promise, with rows ranked by 1 − confidence whatever its uncertainty.",
)
def accepted_by_confidence(outcome: bench.Outcome) -> float | None:
    return None if outcome.accepted_by_confidence is None else 100 * outcome.accepted_by_confidence.mean()


def _covered(sets: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return sets[np.arange(len(labels)), labels]
