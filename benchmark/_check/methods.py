"""The checks of a method."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from benchmark._api import outputs
from benchmark._api.neural import NeuralMethod
from benchmark._api.prediction import BadOutput, Prediction, arrays_of
from benchmark._check import problems, state
from benchmark._check.problems import TEST_ROWS, parts_of
from benchmark._check.subject import Subject, predict, test_views
from benchmark._data import Dataset
from benchmark._engine.failures import cause_of
from benchmark._engine.plan import Plan
from benchmark._engine.tensors import tensors_of
from benchmark._pipeline.model import TrainedModel, shape_of
from benchmark._pipeline.spoiling import standard
from benchmark._pipeline.training import train, train_one
from benchmark._plugins.ownership import place_of

_EASY_ACCURACY = 0.8
_EASY_EPOCHS = (30, 200)  # The longer is tried only if the shorter falls short.
_STACK_EPOCHS = 3  # For a built-in, whose tests go further.
_LATE_EPOCHS = 40  # A plugin's schedule or branch may first change late.


def shapes(subject: Subject) -> None:
    _, model, prediction = subject.basic
    outputs.check_shapes(prediction, shape_of(model.description), TEST_ROWS)
    outputs.check_finite(prediction)


def probabilities(subject: Subject) -> None:
    outputs.check_probabilities(subject.basic[2])


def uncertainty(subject: Subject) -> str | None:
    prediction = subject.basic[2]
    outputs.check_uncertainty(prediction)
    return "it has none" if prediction.uncertainty is None else None


def spoilt_rows(subject: Subject) -> None:
    data, model, _ = subject.basic
    spoiler = parts_of(data).spoiler()
    for condition in standard(len(data.views)):
        prediction = predict(model, next(spoiler.draws(condition)).views)
        try:
            outputs.checked(prediction, shape_of(model.description), TEST_ROWS)
        except BadOutput as error:
            raise BadOutput(f"under {condition.name}, {error}") from None


def repeatability(subject: Subject) -> None:
    data, _, first = subject.basic
    if not _agree(first, predict(subject.fit(data), test_views(data)), _rounding(subject)):
        raise BadOutput(
            "two trainings with one seed differ: draw with torch's generator or one made from rows.seed, "
            "and keep no state in classes or modules"
        )


def scoring(subject: Subject) -> None:
    data, _, unscored = subject.basic
    if not _agree(
        unscored, predict(subject.fit(data, rules=["oracle"]), test_views(data)), _rounding(subject)
    ):
        raise BadOutput(
            "predicting after each epoch changed what it learnt, so test rows could reach its loss: "
            "let forward and predict change nothing"
        )


def independence(subject: Subject) -> None:
    data, model, whole = subject.basic
    views = test_views(data)
    among_others = [np.concatenate([view[:5], 3 * view[:4:-1] + 1]) for view in views]
    for other, rows in (
        (among_others, 5),
        ([view[:5] for view in views], 5),
        ([view[:1] for view in views], 1),
    ):
        if not _agree(_first(whole, rows), _first(predict(model, other), rows), 1e-4):
            raise BadOutput(
                "a row's prediction depends on the other test rows: at test time, use statistics and "
                "neighbours kept from the training rows, not those of the batch"
            )


def learning(subject: Subject) -> str:
    batch = getattr(subject.config, "batch_size", 100)
    data = subject.dataset(classes=3, rows=min(max(2 * batch, 120), 1000))
    for epochs in _EASY_EPOCHS:
        predicted = predict(subject.fit(data, epochs), test_views(data)).classes
        if (accuracy := np.mean(predicted == data.labels[-TEST_ROWS:])) >= _EASY_ACCURACY:
            return f"{accuracy:.0%} right"
    raise BadOutput(
        f"only {accuracy:.0%} right on three well-separated classes: check the loss's sign, that it uses "
        "the labels, that nothing is detached, and the learning rate"
    )


def _survives(make: Callable[[Subject], Dataset], fix: str) -> Callable[[Subject], None]:
    def check(subject: Subject) -> None:
        data = make(subject)
        try:
            model = subject.fit(data)
            prediction = predict(model, test_views(data))
            outputs.check_shapes(prediction, shape_of(model.description), TEST_ROWS)
            outputs.check_finite(prediction)
        except Exception as error:
            raise BadOutput(f"{cause_of(error)}{place_of(error)}; {fix}") from error

    return check


def one_view(subject: Subject) -> str | None:
    if subject.entry.cls.min_views > 1:
        return f"it says that it needs {subject.entry.cls.min_views}"
    _survives(lambda s: s.dataset(views=1), "handle one view, or set min_views = 2 on the class")(subject)
    return None


def absent_views(subject: Subject) -> str | None:
    if not subject.entry.cls.uses_mask:
        return "it uses no mask, so it gets the training mean"
    fix = "take (views, present), and allow for rows that lack a view"
    _survives(lambda s: problems.with_absent_views(s.dataset()), fix)(subject)
    return None


def stacking(subject: Subject) -> str | None:
    if not subject.entry.neural:
        return "it trains itself, one seed at a time"
    rows = subject.config.batch_size if subject.config.batch_size <= 256 else 68
    stack = [parts_of(subject.dataset(rows=max(rows, 8), seed=seed), seed) for seed in (0, 1)]
    recipe = subject.recipe(
        _STACK_EPOCHS if subject.entry.identity.versioned else _LATE_EPOCHS, precision="float64"
    )
    with quietly():  # A fallback's notice becomes the remark.
        together = list(train(recipe, stack, Plan("traced", stack=len(stack))))
    for parts, stacked in together:
        if isinstance(stacked, BaseException):
            raise BadOutput(
                f"{cause_of(stacked)}{place_of(stacked)}; in float64 too, make tensors like the inputs"
            )
        ours, theirs = _tensors([train_one(recipe, parts, Plan("eager")), stacked])
        for name, tensor in ours.items():
            if not torch.allclose(tensor.double(), theirs[name].double(), rtol=1e-5, atol=1e-6):
                raise BadOutput(
                    f"{name} differs between stacked and one-at-a-time training: keep what changes "
                    "in buffers, take the epoch from progress.epoch, and draw with torch"
                )
        notice = stacked.fitted["last"].plan.notice
    return f"slow: {notice}" if notice else None


CHECKS: dict[str, Callable[[Subject], str | None]] = {
    "output shapes": shapes,
    "probabilities sum to 1": probabilities,
    "uncertainty in [0, 1]": uncertainty,
    "sound on spoilt rows": spoilt_rows,
    "same seed, same result": repeatability,
    "seeds share no state": state.nothing_shared,
    "predicting leaves no trace": state.no_side_effects,
    "scoring changes nothing": scoring,
    "rows are independent": independence,
    "learns an easy problem": learning,
    "2 classes": _survives(lambda s: s.dataset(classes=2, views=2), "take every size from shape"),
    "100 classes": _survives(
        lambda s: s.dataset(classes=100, rows=300), "take every size from shape, and allow for absent classes"
    ),
    "constant columns": _survives(
        lambda s: problems.with_constant_columns(s.dataset()), "never divide by a feature's spread"
    ),
    "a last batch of one row": _survives(
        lambda s: s.dataset(rows=max(1, 32 // (size := getattr(s.config, "batch_size", 64))) * size + 1),
        "avoid squeeze() and variances of one row, or give the Stage min_batch=2",
    ),
    "one view": one_view,
    "absent views": absent_views,
    "stacked equals unstacked": stacking,
}


@contextmanager
def quietly() -> Iterator[None]:
    logger = logging.getLogger("benchmark")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _tensors(models: Sequence[TrainedModel]) -> list[dict[str, torch.Tensor]]:
    networks = [model.fitted["last"].model for model in models]
    return [tensors_of(network) for network in networks if isinstance(network, NeuralMethod)]


def _rounding(subject: Subject) -> float:
    return 0 if subject.device == "cpu" else 1e-4


def _first(prediction: Prediction, rows: int) -> Prediction:
    kept = {"probabilities": prediction.probabilities, "uncertainty": prediction.uncertainty}
    return Prediction(**{name: array[:rows] for name, array in kept.items() if array is not None})


def _agree(a: Prediction, b: Prediction, tolerance: float) -> bool:
    others = arrays_of(b)
    return all(
        x.shape == others[name].shape and np.allclose(x, others[name], rtol=0, atol=tolerance)
        for name, x in arrays_of(a).items()
    )
