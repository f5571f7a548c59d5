"""Evaluates a run's model under conditions, and lays the predictions out as docs/results.md describes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from benchmark._api.prediction import Prediction
from benchmark._api.rows import Rows
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.independence import check_independence
from benchmark._pipeline.model import TrainedModel
from benchmark._pipeline.parts import Parts
from benchmark._pipeline.promising import promised
from benchmark._pipeline.spoiling import Spoiler
from benchmark._plugins.damage import CLEAN, Damage
from benchmark._plugins.entries import ConditionEntry

log = logging.getLogger("benchmark")

_MOST_PROBABILITIES = 2**22  # In one file. Above this, only clean rows keep the probability of every class.


@dataclass
class Recording:
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    conditions: list[str] = field(default_factory=list)  # A name repeats for each draw.
    factors: dict[str, list[list[float]]] = field(default_factory=dict)
    errors: dict[str, BaseException] = field(default_factory=dict)  # By the conditions that are left out.


class Scorer:
    def __init__(self, model: TrainedModel, parts: Parts, rules: Sequence[str]) -> None:
        self._model, self.parts, self._rules = model, parts, rules
        self._test = parts.rows.take(parts.test)

    @cached_property
    def _spoiler(self) -> Spoiler:
        return self.parts.spoiler(self._test)

    @cached_property
    def clean(self) -> dict[str, Prediction]:
        return evaluate(self._model, self._test.views, self._rules)

    def of_run(self, conditions: Sequence[Damage[ConditionEntry]]) -> Recording:
        """Clean rows, then those of `conditions` that the method can predict under, and all else of a run."""
        parts, dataset = self.parts, self.parts.dataset
        scores = self.under([None, *conditions])
        check_independence(self._model, self._test.views)
        groups = parts.groups(parts.test)
        training = parts.rows.labels[parts.untested]
        curves = self._model.fitted["last"].history.curves
        scores.arrays |= {
            "test_rows": parts.numbers[parts.test],
            "class_sizes": np.bincount(training, minlength=len(dataset.class_names)),
            **({} if dataset.ids is None else {"ids": dataset.ids[parts.numbers[parts.test]]}),
            **({} if groups is None else {"groups": groups}),
            **{f"curve/{name}": np.array(values, np.float32) for name, values in curves.items()},
            **{f"{r}/{name}": x for r, each in self.clean.items() for name, x in _in_full(each).items()},
        }
        return scores

    def under(self, conditions: Sequence[Damage[ConditionEntry] | None]) -> Recording:
        """None stands for the clean rows. Of several conditions, one that raises is left out."""
        return self._model.together(lambda model: self._under(conditions, model))

    def _under(self, conditions: Sequence[Damage[ConditionEntry] | None], model: TrainedModel) -> Recording:
        scores, stacks, labels = Recording(), defaultdict(list), self._test.labels
        draws = sum(each.entry.draws if each else 1 for each in conditions)
        size = draws * len(self._rules) * len(labels) * len(self.parts.dataset.class_names)
        for condition in conditions:
            name = condition.name if condition else CLEAN
            try:
                drawn = [
                    (_arrays(model, rows, predictions, size <= _MOST_PROBABILITIES), rows.factors)
                    for rows, predictions in self.draws(condition, model)
                ]
            except (Exception, SystemExit) as error:
                if condition is None or len(conditions) == 1:
                    raise
                scores.errors[name] = error
                continue
            for arrays, factors in drawn:
                for output, values in arrays.items():
                    stacks[output].append(values)
                if any(np.isnan(arrays[f"{rule}/confidence"]).any() for rule in self._rules):
                    log.warning("under %s some of its outputs are not finite or out of range", name)
                scores.conditions.append(name)
                if factors:
                    scores.factors.setdefault(name, []).append(list(factors))
        scores.arrays = {name: np.stack(values) for name, values in stacks.items()} | {"labels": labels}
        if scores.arrays["present"].all():
            del scores.arrays["present"]
        if self._model.description.known:
            scores.arrays["unknown"] = ~np.isin(labels, self.parts.known)
        return scores

    def draws(
        self, condition: Damage[ConditionEntry] | None, model: TrainedModel | None = None
    ) -> Iterable[tuple[Rows, dict[str, Prediction]]]:
        if condition is None:
            yield replace(self._test, corrupted=np.zeros(len(self._test.labels), bool)), self.clean
            return
        for rows in self._spoiler.draws(condition):
            # Under a promise the model fills a hidden view itself, as it does in the reserved rows.
            as_hidden = self._model.entry.cls.uses_mask or self.parts.promise
            views = rows.views if as_hidden else self._spoiler.filled(rows)
            yield rows, evaluate(model or self._model, views, self._rules, spoilt=True)


def _arrays(
    model: TrainedModel, rows: Rows, predictions: dict[str, Prediction], every_class: bool
) -> dict[str, np.ndarray]:
    """Those of one draw of one condition."""
    arrays = {"corrupted": np.asarray(rows.corrupted), "present": rows.present}
    for rule, kept in promised(model, rows.views, predictions).items():
        outputs = _per_row(predictions[rule], rows.labels, every_class) | kept
        arrays |= {f"{rule}/{name}": x for name, x in outputs.items()}
    return arrays


def _per_row(prediction: Prediction, labels: np.ndarray, every_class: bool) -> dict[str, np.ndarray]:
    """What every condition keeps of each row."""
    probabilities = prediction.probabilities.astype(float)
    true = probabilities[np.arange(len(labels)), labels]
    uncertainty = prediction.uncertainty
    values = {
        "predicted": (prediction.classes, np.int16 if probabilities.shape[1] < 2**15 else np.int32),
        "confidence": (probabilities.max(1), np.float32),
        "true_probability": (true, np.float32),
        "brier": (np.square(probabilities).sum(1) - 2 * true + 1, np.float32),
        "all_probabilities": (probabilities if every_class else None, np.float32),
        "uncertainty": (None if uncertainty is None else uncertainty.clip(0, 1), np.float32),
        "uncertainty_score": (prediction.uncertainty_score, np.float32),
        "routing_weights": (prediction.routing_weights, np.float16),
    }
    return {name: array.astype(dtype) for name, (array, dtype) in values.items() if array is not None}


def _in_full(prediction: Prediction) -> dict[str, np.ndarray]:
    """What only the clean condition keeps."""
    values = {
        name: getattr(prediction, name)
        for name in ("probabilities", "view_probabilities", "view_uncertainty")
    }
    values |= {f"diagnostics/{name}": array for name, array in prediction.diagnostics.items()}
    return {name: array.astype(np.float32) for name, array in values.items() if array is not None}
