"""Calling metrics on outcomes. A user's metric may fail, or change its input, without harm to others."""

import copy
import logging
import math
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from benchmark._analysis.catalog import DEFAULT_BINS, Metric, metrics
from benchmark._analysis.outcomes import Draws
from benchmark._api.outcome import Outcome
from benchmark._plugins.ownership import describe

log = logging.getLogger("benchmark")

_Function = Callable[[Outcome], float | None]


@dataclass(frozen=True)
class Scores:
    """One metric of one run. A condition is in neither field if the metric does not apply to it."""

    values: Mapping[str, float] = field(default_factory=dict)
    errors: frozenset[str] = frozenset()  # The conditions under which the metric failed.


class MetricError(Exception):
    """A user's metric raised, or returned what is not one finite number."""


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
        assert metric.function is not None
        call, values, errors = metric.function if metric.builtin else _guarded(metric.function), {}, set()
        with metric.running():
            for condition, draws in outcomes.items():
                scorable = (each for each in draws if len(each.labels))  # An open set may leave no known row.
                try:
                    found = [float(value) for value in map(call, scorable) if value is not None]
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


def _guarded(function: _Function) -> _Function:
    def call(outcome: Outcome) -> float | None:
        try:
            with redirect_stdout(sys.stderr):  # The export is on stdout.
                return number(function(copy.deepcopy(outcome)))
        except MetricError:
            raise
        except (Exception, SystemExit) as error:
            raise MetricError(describe(error)) from error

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
