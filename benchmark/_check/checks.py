"""The checks. Each returns a remark or nothing, or raises `BadOutput` with the fault and its fix."""

import logging
import os
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from benchmark._api import outputs
from benchmark._api.neural import NeuralMethod
from benchmark._api.prediction import BadOutput, Prediction, arrays_of
from benchmark._check.subject import Problem, Subject
from benchmark._engine import streams
from benchmark._engine.fitting import Task, cause_of
from benchmark._engine.plan import Plan
from benchmark._engine.tensors import tensors_of
from benchmark._paths import PACKAGE

_EASY_ACCURACY = 0.8
_EASY_EPOCHS = (30, 200)  # The longer is tried only if the shorter falls short.
_STACK_EPOCHS = 3


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    remark: str


def check_method(subject: Subject) -> Iterator[Verdict]:
    """Every verdict, or only the first if the method cannot train and predict at all."""
    with streams.borrowed_generators(torch.device(subject.device)):
        for name, check in CHECKS.items():
            try:
                yield Verdict(name, True, check(subject) or "")
            except Exception as error:
                yield Verdict(
                    name, False, cause_of(error) + ("" if isinstance(error, BadOutput) else _place(error))
                )
                if check is shapes:
                    return


def shapes(subject: Subject) -> None:
    problem, _, prediction = subject.basic
    outputs.check_shapes(prediction, problem.shape, len(problem.test_labels))
    outputs.check_finite(prediction)


def probabilities(subject: Subject) -> None:
    outputs.check_probabilities(subject.basic[2])


def uncertainty(subject: Subject) -> str | None:
    problem, fitted, prediction = subject.basic
    outputs.check_uncertainty(prediction)
    outputs.check_uncertainty(subject.predict(fitted, [10 * view for view in problem.test_views]))
    return "it has none" if prediction.uncertainty is None else None


def repeatability(subject: Subject) -> None:
    problem, _, first = subject.basic
    if not _agree(
        first,
        subject.predict(subject.fit(problem), problem.test_views),
        0 if subject.device == "cpu" else 1e-4,
    ):
        raise BadOutput(
            "two trainings with one seed differ: draw with torch's generator or one made from rows.seed, "
            "and keep no state in classes or modules"
        )


def independence(subject: Subject) -> None:
    problem, fitted, whole = subject.basic
    views = problem.test_views
    among_others = [np.concatenate([view[:5], 3 * view[:4:-1] + 1]) for view in views]
    for other, rows in (
        (among_others, 5),
        ([view[:5] for view in views], 5),
        ([view[:1] for view in views], 1),
    ):
        if not _agree(_first(whole, rows), _first(subject.predict(fitted, other), rows), 1e-4):
            raise BadOutput(
                "a row's prediction depends on the other test rows: at test time, use statistics and "
                "neighbours kept from the training rows, not those of the batch"
            )


def learning(subject: Subject) -> str:
    batch = getattr(subject.config, "batch_size", 100)
    problem = subject.problem(classes=3, rows=min(max(2 * batch, 120), 1000))
    for epochs in _EASY_EPOCHS:
        accuracy = np.mean(
            subject.predict(subject.fit(problem, epochs), problem.test_views).classes == problem.test_labels
        )
        if accuracy >= _EASY_ACCURACY:
            return f"{accuracy:.0%} right"
    raise BadOutput(
        f"only {accuracy:.0%} right on three well-separated classes: check the loss's sign, that it uses "
        "the labels, that nothing is detached, and the learning rate"
    )


def _survives(make: Callable[[Subject], Problem], fix: str) -> Callable[[Subject], None]:
    def check(subject: Subject) -> None:
        problem = make(subject)
        try:
            prediction = subject.predict(subject.fit(problem), problem.test_views)
            outputs.check_shapes(prediction, problem.shape, len(problem.test_labels))
            outputs.check_finite(prediction)
        except Exception as error:
            raise BadOutput(f"{cause_of(error)}{_place(error)}; {fix}") from error

    return check


def one_view(subject: Subject) -> str | None:
    if subject.entry.cls.min_views > 1:
        return f"it says that it needs {subject.entry.cls.min_views}"
    return _survives(lambda s: s.problem(views=1), "handle one view, or set min_views = 2 on the class")(
        subject
    )


def stacking(subject: Subject) -> str | None:
    if not subject.entry.neural:
        return "it trains itself, one seed at a time"
    rows = subject.config.batch_size if subject.config.batch_size <= 256 else 68
    tasks = [Task(subject.problem(rows=max(rows, 8), seed=seed, dtype=np.float64).rows) for seed in (0, 1)]
    fitter = subject.fitter(4, _STACK_EPOCHS)
    logger = logging.getLogger("benchmark")
    level = logger.level
    logger.setLevel(logging.ERROR)  # A fallback's notice becomes the remark.
    try:
        together = [result for _, result in fitter.fit(tasks, Plan("traced", stack=len(tasks)))]
    finally:
        logger.setLevel(level)
    for task, stacked in zip(tasks, together, strict=True):
        if isinstance(stacked, BaseException):
            raise BadOutput(
                f"{cause_of(stacked)}{_place(stacked)}; in float64 too, make tensors like the inputs"
            )
        alone = fitter.fit_one(task, Plan("eager")).model
        assert isinstance(alone, NeuralMethod) and isinstance(stacked.model, NeuralMethod)
        theirs = tensors_of(stacked.model)
        for name, tensor in tensors_of(alone).items():
            if not torch.allclose(tensor.double(), theirs[name].double(), rtol=1e-5, atol=1e-6):
                raise BadOutput(
                    f"{name} differs between stacked and one-at-a-time training: keep what changes "
                    "in buffers, take the epoch from progress.epoch, and draw with torch"
                )
        notice = stacked.plan.notice
    return f"slow: {notice}" if notice else None


CHECKS: dict[str, Callable[[Subject], str | None]] = {
    "output shapes": shapes,
    "probabilities sum to 1": probabilities,
    "uncertainty in [0, 1]": uncertainty,
    "same seed, same result": repeatability,
    "rows are independent": independence,
    "learns an easy problem": learning,
    "2 classes": _survives(lambda s: s.problem(classes=2, views=2), "take every size from shape"),
    "100 classes": _survives(
        lambda s: s.problem(classes=100, rows=300), "take every size from shape, and allow for absent classes"
    ),
    "constant columns": _survives(
        lambda s: s.problem(constant_columns=True), "never divide by a feature's spread"
    ),
    "a last batch of one row": _survives(
        lambda s: s.problem(rows=max(1, 32 // (size := getattr(s.config, "batch_size", 64))) * size + 1),
        "avoid squeeze() and variances of one row, or give the Stage min_batch=2",
    ),
    "one view": one_view,
    "stacked equals unstacked": stacking,
}


def _first(prediction: Prediction, rows: int) -> Prediction:
    kept = {"probabilities": prediction.probabilities, "uncertainty": prediction.uncertainty}
    return Prediction(**{name: array[:rows] for name, array in kept.items() if array is not None})


def _agree(a: Prediction, b: Prediction, tolerance: float) -> bool:
    others = arrays_of(b)
    return all(
        x.shape == others[name].shape and np.allclose(x, others[name], rtol=0, atol=tolerance)
        for name, x in arrays_of(a).items()
    )


def _place(error: BaseException) -> str:
    """The last line of the method's own code that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (f"{PACKAGE}{os.sep}", sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
