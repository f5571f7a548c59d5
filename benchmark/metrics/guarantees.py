"""How well a run keeps the promises of `--coverage` and `--risk`, and at what price."""

import numpy as np

import benchmark as bench


@bench.metric("coverage", title="Coverage", unit="%")
def coverage(outcome: bench.Outcome) -> float | None:
    if outcome.sets is None:
        return None
    return 100 * _mean(outcome, outcome.sets[np.arange(len(outcome.labels)), outcome.labels])


@bench.metric(
    "worst_class_coverage",
    title="Worst-class coverage",
    unit="%",
    about="The lowest among the classes that have a test row, which small classes lower by chance alone.",
)
def worst_class_coverage(outcome: bench.Outcome) -> float | None:
    if outcome.sets is None:
        return None
    labels, weights = outcome.labels, _weights(outcome)
    covered = np.bincount(labels, weights * outcome.sets[np.arange(len(labels)), labels])
    return 100 * (covered[labels] / np.bincount(labels, weights)[labels]).min()


@bench.metric("set_size", title="Set size", higher_is_better=False)
def set_size(outcome: bench.Outcome) -> float | None:
    return None if outcome.sets is None else _mean(outcome, outcome.sets.sum(1))


@bench.metric("accepted", title="Share answered", unit="%", higher_is_better=True)
def accepted(outcome: bench.Outcome) -> float | None:
    return None if outcome.accepted is None else 100 * _mean(outcome, outcome.accepted)


@bench.metric("accepted_error", title="Error among answers", unit="%")
def accepted_error(outcome: bench.Outcome) -> float | None:
    if outcome.accepted is None or not outcome.accepted.any():
        return None
    return 100 * _mean(outcome, outcome.accepted & ~outcome.correct) / _mean(outcome, outcome.accepted)


@bench.metric(
    "accepted_by_confidence",
    title="Share answered by confidence",
    unit="%",
    higher_is_better=True,
    about="The same model and promise, with rows ranked by 1 − confidence whatever its uncertainty.",
)
def accepted_by_confidence(outcome: bench.Outcome) -> float | None:
    answered = outcome.accepted_by_confidence
    return None if answered is None else 100 * _mean(outcome, answered)


def _mean(outcome: bench.Outcome, values: np.ndarray) -> float:
    return float(np.average(values, weights=_weights(outcome)))


def _weights(outcome: bench.Outcome) -> np.ndarray:
    """Each group counts once, as it does in the promise."""
    if outcome.groups is None:
        return np.ones(len(outcome.labels))
    _, of_row, sizes = np.unique(outcome.groups, return_inverse=True, return_counts=True)
    return 1 / sizes[of_row]
