"""From a run's stored arrays to the outcomes that metrics are computed from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchmark._analysis.catalog import CLEAN
from benchmark._api.outcome import Outcome

_OUTPUTS = ("confidence", "true_probability", "brier", "uncertainty", "uncertainty_score")
_PROMISED = ("sets", "accepted", "accepted_by_confidence")
_REQUIRED = ("labels", "predicted", "confidence", "true_probability", "brier", "corrupted")

# As in docs/results.md, without the rule's prefix. `all_probabilities` is large, and is read only on demand.
OF_THE_ROWS = ("labels", "test_rows", "ids", "groups", "class_sizes", "unknown")
OF_THE_DRAWS = ("predicted", *_OUTPUTS, *_PROMISED, "corrupted", "present", "probabilities")

Draws = list[Outcome]  # Empty if any output of any draw is not finite.


def read_outcomes(
    arrays: Mapping[str, np.ndarray], draws: Sequence[str], views: int, **shared: Any
) -> dict[str, Draws]:
    """The outcomes under each condition. `draws` names the condition of each line of the arrays.

    `shared` are fields that all of them have. Raises ValueError if the arrays do not fit each other.
    """
    if lacking := [name for name in _REQUIRED if name not in arrays]:
        raise ValueError(f"it lacks the array {lacking[0]!r}")
    labels, predicted = arrays["labels"].astype(np.int64), arrays["predicted"].astype(np.int64)
    lines = {name: arrays[name] for name in _OUTPUTS if name in arrays}
    lines |= {"predicted": predicted, "corrupted": arrays["corrupted"].astype(bool)}
    if any(array.shape != (len(draws), len(labels)) for array in lines.values()):
        raise ValueError("its predictions do not match its conditions and labels")
    lines |= {name: arrays[name] for name in _PROMISED if name in arrays}
    finite = np.isfinite([lines[name] for name in _OUTPUTS if name in lines]).all((0, 2))
    present = arrays.get("present", np.ones((len(draws), len(labels), views), bool))
    probabilities = arrays.get("all_probabilities", [None] * len(draws))
    shared |= {"rows": arrays.get("test_rows"), "ids": arrays.get("ids"), "groups": arrays.get("groups")}

    found: dict[str, Draws] = defaultdict(list)
    for i, condition in enumerate(draws):
        fields: dict[str, Any] = {name: array[i] for name, array in lines.items()}
        found[condition].append(
            Outcome(
                labels,
                probabilities=arrays.get("probabilities") if condition == CLEAN else probabilities[i],
                present=present[i],
                class_sizes=arrays.get("class_sizes"),
                condition=condition,
                **fields,
                **shared,
            )
        )
    spoilt = {draws[i] for i in np.flatnonzero(~finite).tolist()}
    return {condition: [] if condition in spoilt else outcomes for condition, outcomes in found.items()}


def linked(outcomes: Mapping[str, Draws], known: np.ndarray | None) -> dict[str, Draws]:
    """Each outcome with its clean one, and with only the rows that `known` marks; the rest are `unknown`."""

    def parted(outcome: Outcome, clean: Outcome | None) -> Outcome:
        if known is None or known.all():
            return replace(outcome, clean=clean)
        return replace(outcome.take(known), clean=clean, unknown=outcome.take(~known))

    clean = [parted(outcome, None) for outcome in outcomes[CLEAN]]
    before = clean[0] if clean else None
    return {
        condition: clean if condition == CLEAN else [parted(outcome, before) for outcome in draws]
        for condition, draws in outcomes.items()
    }
