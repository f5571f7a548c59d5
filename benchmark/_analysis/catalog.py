"""The metrics by name: how each is printed and ranked. Importing this module loads no metric."""

import importlib
import logging
import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmark._analysis.numbers import counted, printed
from benchmark._errors import BenchError, unknown

if TYPE_CHECKING:
    from benchmark._api.outcome import Outcome
    from benchmark._plugins.entries import MetricEntry

log = logging.getLogger("benchmark")

DEFAULT_BINS = 15
CLEAN = "clean"

OF_SETS = ("coverage", "worst_class_coverage", "set_size")
OF_ANSWERS = ("accepted", "accepted_error", "accepted_by_confidence")
OF_PROMISES = (*OF_SETS, *OF_ANSWERS)
OF_TWO_CLASSES = ("sensitivity", "specificity", "f1", "average_precision")

# The order of tables and of the export. Any other metric follows, by name.
_ORDER = (
    *("accuracy", "u_ece", "prob_ece", "mean_uncertainty", "macro_f1", "weighted_f1", "balanced_accuracy"),
    *("roc_auc", "log_loss", "brier", "aurc", "error_auroc", "corruption_auroc"),
    *("unknown_auroc", "unknown_fpr95", "unknown_auroc_by_confidence"),
    *("head_accuracy", "middle_accuracy", "tail_accuracy"),
    *OF_TWO_CLASSES,
    *OF_PROMISES,
)
_ALSO_CALLED = {"auroc": "roc_auc", "auc": "roc_auc", "auprc": "average_precision"}
_WITH_VIEWS = re.compile(r"accuracy_views_([1-9]\d{0,5})")


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    better: int  # 1 if higher is better, -1 if lower is, 0 if neither.
    digits: int = 2
    about: str = ""
    builtin: bool = True
    function: "Callable[[Outcome], Any] | None" = None  # None for a cost, which a run's record holds.
    running: Callable[[], AbstractContextManager[Any]] = nullcontext  # Surrounds the calls of `function`.

    def caption(self, bins: int) -> str:
        return self.about.replace("{bins}", str(bins))

    def merit(self, value: float) -> float:
        """What rows are compared by: the value as it is printed, with the sign that makes higher better."""
        return self.better * float(printed(value, self.digits))


_COSTS = (
    Metric(
        "seconds",
        "Training time (s)",
        0,
        1,
        "A seed's share of its stack's training time, which depends on the machine and its load.",
    ),
    Metric("parameters", "Parameter count", 0, 0),
    Metric(
        "flops", "FLOPs", 0, 0, "FLOPs are those of the matrix products and convolutions for one test row."
    ),
)


def load_metrics(files: Sequence[str | os.PathLike[str]] = ()) -> None:
    """Register the metrics of these plugin files, and those of installed packages."""
    from benchmark._plugins import loading

    _entries()
    paths = [Path(file) for file in files]
    for broken in loading.load(paths, ["metric"]):
        if Path(broken.origin) in paths:
            raise BenchError(str(broken))
        log.warning("warning: %s", broken)


def metrics(views: int = 0) -> dict[str, Metric]:
    """Every registered metric, the accuracy with each number of views up to `views`, and the costs."""
    entries = _entries()
    own = sorted(entries.keys() - {*_ORDER})
    for name in own:
        if _WITH_VIEWS.fullmatch(name) or any(name == cost.name for cost in _COSTS):
            raise BenchError(f"the metric name {name!r} is taken by a built-in one: choose another")
    found = [
        *(_registered(entries[name]) for name in _ORDER),
        *(_with_views(count) for count in range(1, views + 1)),
        *(_registered(entries[name]) for name in own),
        *_COSTS,
    ]
    return {metric.name: metric for metric in found}


def metric_named(text: str) -> Metric:
    """Case does not matter, and a hyphen may stand for an underscore."""
    name = text.strip().lower()
    if name in _entries():
        return _registered(_entries()[name])
    known, spelling = metrics(), name.replace("-", "_")
    if match := _WITH_VIEWS.fullmatch(spelling):
        return _with_views(int(match[1]))
    spelling = _ALSO_CALLED.get(spelling, spelling)
    found = next((m for m in known.values() if m.name.replace("-", "_") == spelling), None)
    if found is None:
        raise BenchError(
            f"{unknown('metric', text, [*known, *_ALSO_CALLED])} (a metric of your own needs --plugin FILE)"
        )
    return found


@cache
def _entries() -> "dict[str, MetricEntry]":
    """The registry's own dict, which later plugins add to."""
    from benchmark._plugins import built_in, registry

    for module in built_in.modules("metric").values():
        importlib.import_module(module)
    return registry.metrics


def _registered(entry: "MetricEntry") -> Metric:
    builtin = entry.name in _ORDER
    return Metric(
        entry.name,
        f"{entry.title} ({entry.unit})" if entry.unit else entry.title,
        0 if entry.higher_is_better is None else 1 if entry.higher_is_better else -1,
        entry.digits,
        entry.about,
        builtin,
        entry.plugin,
        nullcontext if builtin else entry.running,
    )


def _with_views(count: int) -> Metric:
    from benchmark.metrics.subsets import accuracy_with_views

    views = counted(count, "view")
    return Metric(
        f"accuracy_views_{count}",
        f"Accuracy with {views} present (%)",
        1,
        about=f"On the test rows that have exactly {views}.",
        function=partial(accuracy_with_views, count=count),
    )
