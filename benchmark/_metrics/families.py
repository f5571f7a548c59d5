"""From one run's arrays to its metrics, in families that share their inputs and are computed together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchmark._metrics import ranking
from benchmark._metrics.calibration import expected_calibration_error
from benchmark._metrics.classwise import classwise_scores

Arrays = Mapping[str, np.ndarray]  # As in docs/results.md, without the rule's prefix.
Scores = dict[str, dict[str, float]]  # Metric -> condition -> value. An undefined value is absent.

SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Family:
    metrics: tuple[str, ...]
    inputs: tuple[str, ...]
    compute: Callable[[Arrays, int], dict[str, np.ndarray]]  # Each result is [conditions], or [1] for clean.

    def scores(self, arrays: Arrays, conditions: Sequence[str], bins: int) -> Scores:
        """The metrics that `arrays` allow. The draws of a repeated condition are averaged."""
        if arrays["predicted"].shape != (len(conditions), len(arrays["labels"])):
            raise ValueError("its predictions do not match its conditions and labels")
        return {
            name: _by_condition(values, conditions) for name, values in self.compute(arrays, bins).items()
        }


def _by_condition(values: np.ndarray, conditions: Sequence[str]) -> dict[str, float]:
    draws: dict[str, list[float]] = {}
    for condition, value in zip(conditions, values.tolist(), strict=False):
        if value == value:
            draws.setdefault(condition, []).append(value)
    return {condition: sum(found) / len(found) for condition, found in draws.items()}


def _averages(arrays: Arrays, bins: int) -> dict[str, np.ndarray]:
    correct = arrays["predicted"] == arrays["labels"]
    scores = {"accuracy": 100 * correct.mean(-1)}
    if "uncertainty" in arrays:
        uncertainty = arrays["uncertainty"].astype(np.float64)
        scores["u_ece"] = 100 * expected_calibration_error(1 - uncertainty, correct, bins)
        scores["mean_uncertainty"] = uncertainty.mean(-1)
    return scores


def _probabilistic(arrays: Arrays, bins: int) -> dict[str, np.ndarray]:
    predicted, labels = arrays["predicted"].astype(np.int64), arrays["labels"].astype(np.int64)
    true_probability = np.maximum(arrays["true_probability"].astype(np.float64), SMALLEST_PROBABILITY)
    return {
        "prob_ece": 100 * expected_calibration_error(arrays["confidence"], predicted == labels, bins),
        "log_loss": -np.log(true_probability).mean(-1),
        "brier": arrays["brier"].mean(-1, dtype=np.float64),
        **{name: 100 * values for name, values in classwise_scores(predicted, labels).items()},
    }


def _ranking(arrays: Arrays, bins: int) -> dict[str, np.ndarray]:
    doubt = arrays.get("uncertainty_score", arrays.get("uncertainty", -arrays["confidence"]))
    wrong = arrays["predicted"] != arrays["labels"]
    scores = {
        "roc_auc": [ranking.class_auroc(arrays["probabilities"], arrays["labels"])],
        "aurc": [ranking.aurc(d, w) for d, w in zip(doubt, wrong, strict=True)],
        "error_auroc": [ranking.auroc(d[w], d[~w]) for d, w in zip(doubt, wrong, strict=True)],
        "corruption_auroc": [
            ranking.corruption_auroc(d, corrupted, doubt[0])
            for d, corrupted in zip(doubt, arrays["corrupted"].astype(bool), strict=True)
        ],
    }
    return {name: 100 * np.array(values) for name, values in scores.items()}


_FAMILIES = (
    Family(("accuracy", "u_ece", "mean_uncertainty"), ("labels", "predicted", "uncertainty"), _averages),
    Family(
        ("prob_ece", "log_loss", "brier", "macro_f1", "weighted_f1", "balanced_accuracy"),
        ("labels", "predicted", "confidence", "true_probability", "brier"),
        _probabilistic,
    ),
    Family(
        ("roc_auc", "aurc", "error_auroc", "corruption_auroc"),
        (
            "labels",
            "corrupted",
            "predicted",
            "probabilities",
            "confidence",
            "uncertainty",
            "uncertainty_score",
        ),
        _ranking,
    ),
)
FAMILY_OF = {metric: family for family in _FAMILIES for metric in family.metrics}
