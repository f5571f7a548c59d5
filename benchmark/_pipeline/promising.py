"""Prediction sets and abstention, with thresholds for each pattern of absent views."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmark._api.prediction import Prediction
from benchmark._data.names import listing
from benchmark._errors import BenchError
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.model import TrainedModel
from benchmark._plugins.entries import MethodEntry
from benchmark._protocol import thresholds
from benchmark._protocol.calibration import own_doubt
from benchmark._protocol.promise import RANKINGS, Promise, why_void
from benchmark._protocol.reserving import NO_CLASS
from benchmark._protocol.unit_space import presence


class _Thresholds(NamedTuple):
    probability: np.ndarray  # [classes]: the least that puts each in a set.
    doubt: Mapping[str, float]  # By ranking: a row below it is answered.


def check_promise(entry: MethodEntry, promise: Promise) -> None:
    if promise and entry.cls.transductive:
        raise BenchError(
            f"{entry.name} is transductive, so held-out rows do not show how it treats new ones: "
            "it can promise no coverage or risk"
        )


def promised(
    model: TrainedModel, views: Sequence[np.ndarray], predictions: Mapping[str, Prediction]
) -> dict[str, dict[str, np.ndarray]]:
    """By rule, what the model promises of its `predictions` for raw `views`.

    That is `sets` [rows, classes], and `accepted` and `accepted_by_confidence` [rows], all boolean.
    """
    promise, found = model.description.promise, {rule: dict[str, np.ndarray]() for rule in predictions}
    if not promise:
        return found
    patterns, of_row = np.unique(presence(views), axis=0, return_inverse=True)
    by_pattern = [_thresholds(model, pattern, list(predictions)) for pattern in patterns]
    for rule, prediction in predictions.items():
        if promise.coverage:
            least = np.stack([each[rule].probability for each in by_pattern])
            found[rule]["sets"] = chances(prediction) >= least[of_row]
        rankings = {"accepted": promise.rank_by, "accepted_by_confidence": "confidence"}
        for name, ranking in rankings.items() if promise.risk else ():
            limits = np.array([each[rule].doubt[ranking] for each in by_pattern])
            found[rule][name] = _doubt(prediction, ranking) < limits[of_row]
    return found


def caveats(model: TrainedModel, rule: str, views: Sequence[np.ndarray]) -> list[str]:
    """What whoever predicts raw `views` must hear of the model's promise."""
    about = model.description
    void = about.promise and why_void(rule, about.scenario)
    return [void] if void else shortfalls(model, presence(views))


def shortfalls(model: TrainedModel, present: np.ndarray) -> list[str]:
    """A sentence for each promise that is empty for some of these rows, for lack of rows."""
    about, promise = model.description, model.description.promise
    if not model.reserved:
        return []
    patterns, rows = np.unique(present, axis=0, return_counts=True)
    classes = np.array(about.known or range(len(about.class_names)))
    labels = [model.reserved.labels[_having(model, pattern)] for pattern in patterns]
    by_class = np.array([(each[:, None] == classes).sum(0) for each in labels])
    total, unit = np.array([[len(each)] for each in labels]), "groups" if about.grouped else "rows"
    are_whole = model.reserved.present.all()

    def said(words: str, held: np.ndarray, needed: int, effect: str) -> list[str]:
        if not (short := (held < needed).any(1)).any():
            return []
        worst = patterns[held.min(1).argmin()]
        names = listing(name for name, shown in zip(about.view_names, worst, strict=True) if shown)
        like = "" if are_whole else f" that have {names}"
        some = "" if short.all() else f" for {rows[short].sum()} of {rows.sum()} samples"
        return [
            f"To promise {words} takes {needed} reserved {unit}{like}, not {held.min()}, so{some} {effect}."
        ]

    found = []
    if promise.coverage:
        needed = thresholds.rows_for_sets(promise.coverage)
        if promise.per_class:
            rare = listing(about.class_names[each] for each in classes[(by_class < needed).any(0)])
            found += said(promise.of_sets, by_class, needed, f"sets hold {rare} whatever the model says")
        else:
            found += said(promise.of_sets, total, needed, "each set holds every class")
            if any(
                thresholds.least_probability(np.where(x == NO_CLASS, 0, 1), promise.coverage) == 0
                for x in labels
            ):
                found.append(
                    f"Too many samples are of classes with a single row to promise {promise.of_sets}, "
                    "so sets hold every class."
                )
    if promise.risk:
        needed = thresholds.rows_for_answers(promise.risk, promise.assurance)
        found += said(f"{promise.of_answers},", total, needed, "nothing is answered")
    return found


def _having(model: TrainedModel, pattern: np.ndarray) -> np.ndarray:
    """The positions of the reserved rows that have all of the pattern's views."""
    assert model.reserved
    return np.flatnonzero(model.reserved.present[:, pattern].all(1))


def _thresholds(model: TrainedModel, pattern: np.ndarray, rules: Sequence[str]) -> dict[str, _Thresholds]:
    """Made when a pattern is first met, from the reserved rows with its absent views hidden."""
    made = model.thresholds.setdefault(pattern.tobytes(), {})
    if lacking := [rule for rule in rules if rule not in made]:
        assert model.reserved
        rows = model.reserved.take(_having(model, pattern))
        views = [
            x if shown else np.full_like(x, np.nan) for x, shown in zip(rows.views, pattern, strict=True)
        ]
        nothing = Prediction(np.empty((0, len(model.description.class_names))))
        found = evaluate(model, views, lacking, spoilt=True) if len(rows.labels) else {}
        made |= {rule: _fitted(model, found.get(rule, nothing), rows.labels) for rule in lacking}
    return made


def _fitted(model: TrainedModel, prediction: Prediction, labels: np.ndarray) -> _Thresholds:
    """A row whose outputs are not finite counts as the least likely, and is never answered."""
    about, promise = model.description, model.description.promise
    of_label = chances(prediction)[np.arange(len(labels)), labels]
    of_label[np.isnan(of_label) | (labels == NO_CLASS)] = -np.inf
    least = np.full(len(about.class_names), np.inf)  # No set holds a class that the model has never seen.
    for label in about.known or range(len(least)):
        judges = of_label[labels == label] if promise.per_class else of_label
        least[label] = thresholds.least_probability(judges, promise.coverage) if promise.coverage else 0
    wrong, limits = prediction.classes != labels, {}
    for ranking in RANKINGS if promise.risk else ():
        limits[ranking] = thresholds.doubt_limit(
            _doubt(prediction, ranking), wrong, promise.risk, promise.assurance
        )
    return _Thresholds(least, limits)


def chances(prediction: Prediction) -> np.ndarray:
    """Its probabilities, summing to 1 in float64, as scikit-learn's metrics expect."""
    probabilities = prediction.probabilities.astype(float)
    return probabilities / probabilities.sum(1, keepdims=True)


def _doubt(prediction: Prediction, ranking: str) -> np.ndarray:
    if ranking == "confidence" or (prediction.uncertainty is None and prediction.uncertainty_score is None):
        doubt = np.sort(chances(prediction), 1)[:, :-1].sum(1)  # 1 − confidence, which would round to 0.
    else:
        doubt = own_doubt(prediction)
    return np.where(np.isnan(doubt), np.inf, doubt)
