"""Results as long tables: one line per metric value, or one per test sample."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmark._analysis.catalog import CLEAN, DEFAULT_BINS, load_metrics, metric_named
from benchmark._analysis.cells import Cell
from benchmark._analysis.loading import Loaded, load
from benchmark._analysis.marks import cell_marks, value_marks
from benchmark._analysis.packed import reference_folder
from benchmark._analysis.rows import Row, tagged
from benchmark._analysis.runs import Run
from benchmark._analysis.spreadsheet import set_texts
from benchmark._errors import BenchError
from benchmark._protocol.protocol import RULES

if TYPE_CHECKING:
    import pandas

log = logging.getLogger("benchmark")

COLUMNS = ("method", "dataset", "seed", "selection", "condition", "metric", "value")
_SAMPLE_COLUMNS = ("method", "dataset", "seed", "fold", "selection", "row", "id", "label", "predicted")
_SAMPLE_ARRAYS = ("test_rows", "ids", "labels", "predicted", "confidence", "uncertainty", "probabilities")
_PROMISED_COLUMNS = ("accepted", "set", "set_size")

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def load_results(
    results: str | os.PathLike[str] = "results",
    *,
    reference: bool = False,
    bins: int = DEFAULT_BINS,
    metrics: Sequence[str] | None = None,
    plugins: Paths = (),
) -> "pandas.DataFrame":
    """The metrics of a results folder, as `bench export` prints them.

    The columns are method, dataset, seed, selection, condition, metric and value. With `reference`, the
    shipped runs that are comparable with the folder's are added, and the folder need not exist.
    `metrics` are all but `seconds` by default, including any that you have registered or `plugins` define.
    """
    import pandas

    load_metrics([plugins] if isinstance(plugins, str | os.PathLike) else plugins)
    asked = [metrics] if isinstance(metrics, str) else metrics
    names = None if asked is None else [metric_named(name).name for name in asked]
    loaded = load(Path(results), reference_folder() if reference else None, bins=bins, metrics=names)
    return pandas.DataFrame(list(metric_lines(loaded, RULES, names)), columns=list(COLUMNS))


def metric_lines(
    loaded: Loaded, rules: Sequence[str], metrics: Sequence[str] | None
) -> Iterator[tuple[Any, ...]]:
    """The lines under `COLUMNS`. A seed's folds and a condition's draws are averaged.

    Wall time is left out unless it is asked for, so that the same runs always give the same export.
    """
    known = loaded.results.metrics
    names = [name for name in known if name != "seconds"] if metrics is None else metrics
    own = [name for name in names if name in known and not known[name].builtin]
    if own and loaded.results.shipped_methods:
        log.warning("warning: shipped runs lack %s: they keep no predictions to compute from", ", ".join(own))
    for label, row, dataset, cell in labelled_cells(loaded):
        had = [rule for rule in rules if any(rule in run.rules for run in cell.runs)]
        measured = {(rule, metric): cell.measured(rule, metric).values for rule in had for metric in names}
        _warn(label, row, dataset, cell, had, list(cell.conditions))
        values = [
            (rule, condition, metric, measured[rule, metric][condition])
            for rule in had
            for condition in cell.conditions
            for metric in names
            if condition in measured[rule, metric]
        ]
        for seed in cell.seeds:
            yield from ((label, dataset, seed, *key, found[seed]) for *key, found in values if seed in found)


def prediction_lines(loaded: Loaded, rule: str) -> Iterator[Sequence[Any]]:
    """A header, then one line for each clean test sample of each run."""
    runs = []
    for label, row, dataset, cell in labelled_cells(loaded):
        _warn(label, row, dataset, cell, [rule], [CLEAN])
        runs += [(label, run) for run in cell.finished if not run.shipped and rule in run.rules]
    if not runs:
        raise BenchError(f"no finished run of yours has predictions under the selection rule {rule}")
    # Class names make sense as columns for one dataset only.
    classes = {tuple(run.record.dataset.class_names) for _, run in runs}
    names = classes.pop() if len(classes) == 1 else ()
    promised = _PROMISED_COLUMNS if any(run.record.protocol.promise for _, run in runs) else ()
    yield (*_SAMPLE_COLUMNS, "confidence", "uncertainty", *promised, *(f"p_{name}" for name in names))
    for label, run in runs:
        record = run.record
        for sample in _samples(run, rule, bool(promised), bool(names)):
            yield (label, record.dataset_label, record.seed, record.fold, rule, *sample)


def labelled_cells(loaded: Loaded) -> Iterator[tuple[str, Row, str, Cell]]:
    """The cells in a fixed order, each with what the method column calls it."""
    results = loaded.results
    mixed = len({run.shipped for run in results.runs}) > 1
    named = [row for row in results.rows if loaded.filters.admits(row)]
    for row, dataset, cell in sorted(results.distinct_cells, key=lambda found: (found[0].name, found[1])):
        first = cell.runs[0]
        if loaded.filters.admits(row) or any(first in results.cell(other, dataset).runs for other in named):
            tags = [*row.tags, "shipped"] if mixed and first.shipped else row.tags
            yield tagged(row.method, tags), row, dataset, cell


def _samples(run: Run, rule: str, with_promises: bool, with_probabilities: bool) -> Iterator[tuple[Any, ...]]:
    wanted = (*_SAMPLE_ARRAYS, "accepted", "sets")
    if CLEAN not in run.scores(rule, "accuracy") or not (arrays := run.arrays(rule, wanted)):
        return
    rows, clean = arrays["test_rows"], run.result.conditions.index(CLEAN)
    names, blank = np.array(run.record.dataset.class_names), np.full(len(rows), "")
    promised = [
        arrays["accepted"][clean].astype(int) if "accepted" in arrays else blank,
        np.array(set_texts(arrays["sets"][clean], names.tolist())) if "sets" in arrays else blank,
        arrays["sets"][clean].sum(1) if "sets" in arrays else blank,
    ]
    columns = [
        rows,
        arrays.get("ids", blank),
        names[arrays["labels"]],
        names[arrays["predicted"][clean]],
        arrays["confidence"][clean],
        arrays["uncertainty"][clean] if "uncertainty" in arrays else blank,
        *(promised if with_promises else ()),
        *(arrays["probabilities"].T if with_probabilities else ()),
    ]
    yield from zip(*(column[np.argsort(rows)].astype(str).tolist() for column in columns), strict=True)


def _warn(
    label: str, row: Row, dataset: str, cell: Cell, rules: Sequence[str], conditions: Sequence[str]
) -> None:
    """What a table would mark as amiss is logged, as the columns have no place for it."""
    rules = rules or RULES[:1]
    under = defaultdict(list)
    for rule in rules:
        of_values = [mark for name in conditions for mark in value_marks(cell, rule, "accuracy", name)]
        for mark in (*cell_marks(row, cell, rule), *of_values):
            under[mark].append(rule)
    for mark, found in under.items():
        if mark.warns:
            only = f" ({', '.join(found)})" if len(found) < len(rules) else ""
            log.warning("warning: %s on %s%s: %s", label, dataset, only, mark.clause)
