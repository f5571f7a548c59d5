"""Results as long tables: one line per metric value, or one per test sample."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmark._analysis.cells import Cell
from benchmark._analysis.loading import Loaded, load, reference_folder
from benchmark._analysis.rows import tagged
from benchmark._analysis.runs import Run
from benchmark._errors import BenchError
from benchmark._metrics.catalog import CLEAN, DEFAULT_BINS, METRICS, metric_named
from benchmark._protocol.protocol import RULES

if TYPE_CHECKING:
    import pandas

log = logging.getLogger("benchmark")

COLUMNS = ("method", "dataset", "seed", "selection", "condition", "metric", "value")
# Wall time is left out unless it is asked for, so that the same runs always give the same export.
REPEATABLE = tuple(name for name in METRICS if name != "seconds")
_SAMPLE_COLUMNS = ("method", "dataset", "seed", "fold", "selection", "row", "id", "label", "predicted")
_SAMPLE_ARRAYS = ("test_rows", "ids", "labels", "predicted", "confidence", "uncertainty", "probabilities")


def load_results(
    results: str | os.PathLike[str] = "results",
    *,
    reference: bool = False,
    bins: int = DEFAULT_BINS,
    metrics: Sequence[str] = REPEATABLE,
) -> "pandas.DataFrame":
    """The metrics of a results folder, as `bench export` prints them.

    The columns are method, dataset, seed, selection, condition, metric and value. With `reference`, the
    shipped runs that are comparable with the folder's are added, and the folder need not exist.
    """
    import pandas

    names = [metric_named(name).name for name in ([metrics] if isinstance(metrics, str) else metrics)]
    loaded = load(Path(results), reference_folder() if reference else None, bins=bins)
    return pandas.DataFrame(list(metric_lines(loaded, RULES, names)), columns=list(COLUMNS))


def metric_lines(loaded: Loaded, rules: Sequence[str], metrics: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """The lines under `COLUMNS`. A seed's folds and a condition's draws are averaged."""
    for label, dataset, cell in _labelled_cells(loaded):
        conditions = dict.fromkeys(name for run in cell.finished for name in run.record.conditions)
        values = {
            (rule, condition, metric): cell.values(rule, metric, condition)
            for rule in rules
            for condition in conditions
            for metric in metrics
        }
        for seed in cell.seeds:
            yield from (
                (label, dataset, seed, *key, found[seed]) for key, found in values.items() if seed in found
            )


def prediction_lines(loaded: Loaded, rule: str) -> Iterator[Sequence[Any]]:
    """A header, then one line for each clean test sample of each run."""
    runs = [
        (label, run)
        for label, _, cell in _labelled_cells(loaded)
        for run in cell.finished
        if not run.shipped and rule in run.record.epochs
    ]
    if not runs:
        raise BenchError(f"no finished run of yours has predictions under the selection rule {rule}")
    # Class names make sense as columns for one dataset only.
    classes = {tuple(run.record.dataset.class_names) for _, run in runs}
    names = classes.pop() if len(classes) == 1 else ()
    yield (*_SAMPLE_COLUMNS, "confidence", "uncertainty", *(f"p_{name}" for name in names))
    for label, run in runs:
        record = run.record
        for sample in _samples(run, rule, with_probabilities=bool(names)):
            yield (label, record.dataset.name, record.seed, record.fold, rule, *sample)


def _samples(run: Run, rule: str, with_probabilities: bool) -> Iterator[tuple[Any, ...]]:
    if not run.scores(rule, "accuracy") or not (arrays := run.arrays(rule, _SAMPLE_ARRAYS)):
        return
    rows, clean = arrays["test_rows"], run.record.conditions.index(CLEAN)
    names, blank = np.array(run.record.dataset.class_names), np.full(len(rows), "")
    columns = [
        rows,
        arrays.get("ids", blank),
        names[arrays["labels"]],
        names[arrays["predicted"][clean]],
        arrays["confidence"][clean],
        arrays["uncertainty"][clean] if "uncertainty" in arrays else blank,
        *(arrays["probabilities"].T if with_probabilities else ()),
    ]
    yield from zip(*(column[np.argsort(rows)].astype(str).tolist() for column in columns), strict=True)


def _labelled_cells(loaded: Loaded) -> Iterator[tuple[str, str, Cell]]:
    """The cells in a fixed order. What a table would mark is logged, as the columns have no place for it."""
    results = loaded.results
    mixed = len({run.shipped for run in results.runs}) > 1
    named = [row for row in results.rows if loaded.admits(row)]
    for row, dataset, cell in sorted(results.distinct_cells(), key=lambda found: (found[0].name, found[1])):
        first = cell.runs[0]
        if not (loaded.admits(row) or any(first in results.cell(other, dataset).runs for other in named)):
            continue
        label = tagged(row.method, row.tags + ["shipped"] * (mixed and first.shipped))
        remarks = {
            "these runs are of an older version of the method's code": cell.older_code,
            "these runs are of an older version of the harness": cell.older_numerics,
            "these runs are of an older version of the data": cell.older_data,
            "failed seeds are left out; see `bench status`": cell.failed_seeds,
            "seeds with unfinished folds are left out": {r.record.seed for r in cell.finished}
            - {*cell.seeds},
        }
        for remark in (remark for remark, applies in remarks.items() if applies):
            log.warning("warning: %s on %s: %s", label, dataset, remark)
        yield label, dataset, cell
