"""The checks of a method."""

from collections.abc import Callable

import numpy as np

from benchmark._api import outputs
from benchmark._api.prediction import BadOutput
from benchmark._check import problems, twice
from benchmark._check.problems import TEST_ROWS, parts_of
from benchmark._check.subject import Subject, predict, test_views
from benchmark._data import Dataset
from benchmark._engine.failures import cause_of
from benchmark._pipeline.independence import check_independence
from benchmark._pipeline.model import shape_of
from benchmark._pipeline.spoiling import standard
from benchmark._plugins.ownership import place_of

_EASY_ACCURACY = 0.8
_EASY_EPOCHS = (30, 200)  # The longer is tried only if the shorter falls short.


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


def independence(subject: Subject) -> str | None:
    data, model, _ = subject.basic
    check_independence(model, test_views(data))
    return "it says that it is transductive" if subject.entry.cls.transductive else None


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
            if np.isnan(np.hstack(test_views(data))).any():  # Filling a gap tempts a method to use the batch.
                check_independence(model, test_views(data))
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


CHECKS: dict[str, Callable[[Subject], str | None]] = {
    "output shapes": shapes,
    "probabilities sum to 1": probabilities,
    "uncertainty in [0, 1]": uncertainty,
    "sound on spoilt rows": spoilt_rows,
    "same seed, same result": twice.repeatability,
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
    "traceable": twice.traceability,
}
