"""Whether two sets of a run's arrays are the predictions of one model."""

from collections.abc import Mapping, Sequence

import numpy as np

_ROUNDING = {"confidence": 1e-4, "true_probability": 1e-4, "uncertainty": 1e-4, "uncertainty_score": 1e-3}
_ROUNDING |= {"all_probabilities": 1e-4, "routing_weights": 2e-3}
_TIES = 0.01  # The share of the rows whose class rounding may change.


def difference(
    found: Mapping[str, np.ndarray],
    stored: Mapping[str, np.ndarray],
    found_conditions: Sequence[str],
    stored_conditions: Sequence[str],
) -> str:
    """In words, the first difference beyond rounding under the conditions that both have. Empty if none."""
    if not np.array_equal(found["labels"], stored["labels"]):
        return "has other test rows"
    for condition in (name for name in dict.fromkeys(found_conditions) if name in stored_conditions):
        ours, theirs = found_conditions.index(condition), stored_conditions.index(condition)
        where = "" if ours == 0 else f" under {condition}"
        for name in sorted(found.keys() | stored.keys()):
            output = name.partition("/")[2]
            if output not in (*_ROUNDING, "predicted"):
                continue
            if name not in found or name not in stored:
                if output != "all_probabilities":  # A large run leaves those out.
                    return f"differs in whether it has {output}"
            elif gap := _gap(output, found[name][ours], stored[name][theirs]):
                return f"differs{where} in {name}, {gap}"
    return ""


def _gap(output: str, found: np.ndarray, stored: np.ndarray) -> str:
    if found.shape != stored.shape:
        return "which has another shape"
    if output == "predicted":
        changed = np.count_nonzero(found != stored)
        return f"on {changed} of {len(found)} rows" if changed > _TIES * len(found) else ""
    tolerance = _ROUNDING[output]
    if np.allclose(found, stored, rtol=tolerance, atol=tolerance, equal_nan=True):
        return ""
    return f"by up to {np.nan_to_num(np.abs(found.astype(float) - stored), nan=1).max():.2g}"
