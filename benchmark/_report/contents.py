"""The sections of a report, in order, and what makes each."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmark._report.model import Output, Section
from benchmark._report.scope import Scope
from benchmark._report.tables import overview

_SECTIONS: dict[str, tuple[str, Callable[[Scope], Sequence[Output]]]] = {
    "accuracy": ("Accuracy", partial(overview.main_table, metric="accuracy")),
    "u-ece": ("U-ECE", partial(overview.main_table, metric="u_ece")),
    "oracle": ("Oracle selection", overview.oracle_gain),
    "robustness": ("Corrupted test sets", overview.robustness),
    "metrics": ("Further metrics", overview.further_metrics),
}


def sections(scope: Scope) -> list[Section]:
    """A section for each item that was asked for. It is empty if the results do not allow it."""
    return [
        Section(item, _SECTIONS[item][0], _SECTIONS[item][1](scope))
        for item in scope.items
        if item in _SECTIONS
    ]
