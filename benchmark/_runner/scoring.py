"""One run's rows on their way into training, and its predictions on their way into a record."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchmark._api.base import TrainingRows
from benchmark._api.outputs import checked
from benchmark._api.prediction import Prediction
from benchmark._data import Dataset
from benchmark._engine.fitting import Fitted, Task, predict
from benchmark._engine.selection import Judge
from benchmark._protocol.calibration import Calibration
from benchmark._protocol.perturbations import Perturber
from benchmark._protocol.scaling import ViewScaler, scale
from benchmark._protocol.splits import split_rows
from benchmark._store.record import Record

log = logging.getLogger("benchmark")

_SEEDS = 2**32


class Run:
    def __init__(self, record: Record, dataset: Dataset, device: str) -> None:
        self.record, self._dataset = record, dataset
        protocol = record.protocol
        self._split = split = split_rows(dataset, protocol, record.seed, record.fold, record.trial)
        self._seed = (record.seed + record.fold * 1_000_003) % _SEEDS
        self._dtype = np.float64 if protocol.precision == "float64" else np.float32
        self._scalers = [
            ViewScaler.fit(view[split.train], record.config["scaling"]) for view in dataset.views
        ]
        judges = {}
        if protocol.validation:
            judges["validation"] = Judge(self._scaled(split.held_out), dataset.labels[split.held_out], True)
        if not record.trial:
            judges["oracle"] = Judge(self._scaled(split.test), dataset.labels[split.test], False)
        groups = None if dataset.groups is None else dataset.groups[split.train]
        rows = TrainingRows(
            self._scaled(split.train), dataset.labels[split.train], self._seed, device, groups
        )
        self.task = Task(rows, judges)

    def score(self, fitted: Fitted) -> tuple[Record, dict[str, np.ndarray]]:
        """The record and arrays of docs/results.md: every condition under every selection rule."""
        dataset, split = self._dataset, self._split
        labels = dataset.labels[split.test]
        perturber = Perturber(dataset.views, dataset.labels, split.train, split.test, self._seed)
        rules = ["last", *self.task.judges]
        calibrations = self._calibrations(fitted, rules)
        arrays = {"test_rows": split.test, "labels": labels}
        arrays |= {} if dataset.ids is None else {"ids": dataset.ids[split.test]}
        arrays |= {
            f"curve/{name}": np.array(values, np.float32) for name, values in fitted.history.curves.items()
        }
        stacks: dict[str, list[np.ndarray]] = defaultdict(list)
        names: list[str] = []
        factors = defaultdict(list)
        for condition in [perturber.clean()] if self.record.trial else perturber.conditions():
            views = scale(self._scalers, condition.views, self._dtype)
            for rule in rules:
                if rule == "last" or rule in fitted.history.states:  # Without epochs, the rules agree.
                    prediction = self._predict(fitted, rule, views, check=not names)
                    prediction = calibrations[rule](prediction) if calibrations else prediction
                for name, values in _per_row(prediction, labels).items():
                    stacks[f"{rule}/{name}"].append(values)
                if not names:
                    arrays |= {f"{rule}/{name}": values for name, values in _in_full(prediction).items()}
            stacks["corrupted"].append(condition.corrupted)
            names.append(condition.name)
            if condition.factors:
                factors[condition.name].append(condition.factors)
        arrays |= {name: np.stack(values) for name, values in stacks.items()}
        epochs = {rule: fitted.epoch(rule) for rule in rules}
        return dataclasses.replace(
            self.record, epochs=epochs, conditions=names, factors=dict(factors)
        ), arrays

    def _scaled(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        pairs = zip(self._scalers, self._dataset.views, strict=True)
        return tuple(scaler.transform(view[rows], self._dtype) for scaler, view in pairs)

    def _predict(self, fitted: Fitted, rule: str, views: Sequence[np.ndarray], check: bool) -> Prediction:
        with fitted.at(rule) as model:
            prediction = predict(model, views, self._seed, self.task.rows.device)
        if check:
            return checked(prediction, model.shape, len(views[0]))
        if not np.isfinite(prediction.probabilities).all():
            log.warning("its predictions for some perturbed rows are not finite")
        return prediction

    def _calibrations(self, fitted: Fitted, rules: Sequence[str]) -> dict[str, Calibration]:
        if not self.record.protocol.calibrated:
            return {}
        held_out = self._split.held_out
        views, labels = self._scaled(held_out), self._dataset.labels[held_out]
        return {
            rule: Calibration.fit(self._predict(fitted, rule, views, check=True), labels) for rule in rules
        }


def _per_row(prediction: Prediction, labels: np.ndarray) -> dict[str, np.ndarray]:
    """The few numbers that every condition keeps of each row."""
    probabilities = prediction.probabilities.astype(float)
    true = probabilities[np.arange(len(labels)), labels]
    uncertainty = prediction.uncertainty
    values = {
        "predicted": (prediction.classes, np.int16 if probabilities.shape[1] < 2**15 else np.int32),
        "confidence": (probabilities.max(1), np.float32),
        "true_probability": (true, np.float32),
        "brier": (np.square(probabilities).sum(1) - 2 * true + 1, np.float32),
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
