"""The checks of a metric."""

import copy
import dataclasses
from collections.abc import Callable

import numpy as np

from benchmark._analysis.measuring import MetricError, number
from benchmark._api.outcome import Outcome
from benchmark._errors import BenchError
from benchmark._plugins.entries import MetricEntry
from benchmark._plugins.ownership import describe

_ROWS, _CLASSES, _VIEWS = 60, 4, 3


def example(every_row_right: bool = False) -> Outcome:
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.full(_CLASSES, 0.4), _ROWS)
    predicted = probabilities.argmax(1)
    labels = np.where((rng.random(_ROWS) < 0.7) | every_row_right, predicted, (predicted + 1) % _CLASSES)
    true = probabilities[np.arange(_ROWS), labels]
    return Outcome(
        labels,
        predicted,
        probabilities.max(1),
        rng.random(_ROWS),
        probabilities,
        true_probability=true,
        brier=np.square(probabilities).sum(1) - 2 * true + 1,
        corrupted=np.zeros(_ROWS, bool),
        present=np.ones((_ROWS, _VIEWS), bool),
        rows=np.arange(_ROWS),
        class_names=list(map(str, range(_CLASSES))),
        class_sizes=np.full(_CLASSES, _ROWS),
    )


def one_number(metric: MetricEntry) -> str | None:
    return "it does not apply to a clean run" if _value(metric, example()) is None else None


def repeatability(metric: MetricEntry) -> None:
    if _value(metric, example()) != _value(metric, example()):
        raise BenchError("two calls on one outcome differ: seed any random draw, and keep no state")


def _copes(outcome: Callable[[], Outcome], fix: str) -> Callable[[MetricEntry], str | None]:
    def check(metric: MetricEntry) -> str | None:
        try:
            return "it has no value there" if _value(metric, outcome()) is None else None
        except BenchError:
            raise
        except Exception as error:
            raise BenchError(f"{describe(error)}; {fix}") from None

    return check


CHECKS: dict[str, Callable[[MetricEntry], str | None]] = {
    "returns one finite number": one_number,
    "same outcome, same value": repeatability,
    "no uncertainty": _copes(
        lambda: dataclasses.replace(example(), uncertainty=None), "return None if outcome.uncertainty is None"
    ),
    "every row right": _copes(lambda: example(every_row_right=True), "return None where it is undefined"),
}


def _value(metric: MetricEntry, outcome: Outcome) -> float | None:
    try:
        return number(metric(copy.deepcopy(outcome)))
    except MetricError as error:
        raise BenchError(str(error)) from None
