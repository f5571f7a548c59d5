"""Calling metrics on outcomes. A user's metric may fail, or change its input, without harm to others."""

import copy
import logging
import math
import sys
import traceback
from collections.abc import Collection, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from benchmark._analysis.catalog import DEFAULT_BINS, Metric, metrics
from benchmark._analysis.outcomes import Draws
from benchmark._api.outcome import Outcome

log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Scores:
    """One metric of one run. A condition is in neither field if the metric does not apply to it."""

    values: Mapping[str, float] = field(default_factory=dict)
    errors: frozenset[str] = frozenset()  # The conditions under which the metric failed.


class MetricError(Exception):
    pass


class Measurer:
    """The metrics and bins of one analysis. It warns once of each metric that fails."""

    def __init__(self, bins: int = DEFAULT_BINS) -> None:
        self.bins = bins
        self.metrics: dict[str, Metric] = {}
        self._reported: set[str] = set()

    def choose(self, views: int, only: Collection[str] | None = None) -> None:
        """Before any score is asked for. `views` is the most that a dataset has. Accuracy always stays."""
        known = metrics(views).items()
        self.metrics = {name: each for name, each in known if only is None or name in (*only, "accuracy")}

    def scores(self, metric: Metric, outcomes: Mapping[str, Draws], where: str) -> Scores:
        """The draws of a condition are averaged. `where` names the run, for a warning."""
        call, values, errors = metric.function if metric.builtin else _guarded(metric), {}, set()
        assert call is not None
        with metric.running():
            for condition, draws in outcomes.items():
                try:
                    found = [float(value) for value in map(call, draws) if value is not None]
                except MetricError as error:
                    errors.add(condition)
                    self._report(metric, f"{where} under {condition}: {error}")
                    continue
                if found:
                    values[condition] = sum(found) / len(found)
        return Scores(values, frozenset(errors))

    def _report(self, metric: Metric, cause: str) -> None:
        if metric.name not in self._reported:
            self._reported.add(metric.name)
            log.warning("warning: the metric %s has no value where it fails, as for %s", metric.name, cause)


def _guarded(metric: Metric) -> Any:
    def call(outcome: Outcome) -> float | None:
        assert metric.function is not None
        try:
            with redirect_stdout(sys.stderr):  # The export is on stdout.
                return number(metric.function(copy.deepcopy(outcome)))
        except MetricError:
            raise
        except (Exception, SystemExit) as error:
            raise MetricError(_cause(error)) from error

    return call


def number(value: Any) -> float | None:
    if value is None:
        return None
    if getattr(value, "shape", None) == ():  # A scalar of NumPy's or PyTorch's.
        value = value.item()
    if not isinstance(value, Real):
        shape = f" of shape {list(value.shape)}" if hasattr(value, "shape") else ""
        raise MetricError(f"it returned a {type(value).__name__}{shape}; return one number")
    if not math.isfinite(value):
        raise MetricError(f"it returned {value}; return a finite number, or None where it does not apply")
    return float(value)


def _cause(error: BaseException) -> str:
    """The error in one line, at the innermost line of the metric's own file."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{place}"
