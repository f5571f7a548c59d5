"""`benchmark.load_dataset`."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmark._data.dataset import DataOptions
from benchmark._data.sources import load

log = logging.getLogger("benchmark")


@dataclass(frozen=True, eq=False)
class MultiViewData:
    """A dataset as `bench run` sees it, before it is split and scaled. Row i of every array is one sample."""

    name: str
    view_names: tuple[str, ...]
    class_names: tuple[str, ...]
    views: tuple[np.ndarray, ...] = field(repr=False)  # float64 [samples, features]; an empty cell is NaN.
    labels: np.ndarray = field(repr=False)  # int64 [samples], indexing `class_names`.
    present: np.ndarray = field(repr=False)  # bool [samples, views]: False where a whole view is absent.
    ids: np.ndarray | None = field(repr=False)  # Text [samples], where the files have IDs.
    groups: np.ndarray | None = field(repr=False)  # int64 [samples], where some rows belong together.
    given_test: np.ndarray | None = field(repr=False)  # bool [samples], where the files store a split.
    given_validation: np.ndarray | None = field(default=None, repr=False)  # Where that has three parts.


def load_dataset(
    name_or_path: str | os.PathLike[str],
    *,
    data_dir: str | os.PathLike[str] | None = None,
    offline: bool | None = None,
    impute: bool = False,
    drop_incomplete: bool = False,
) -> MultiViewData:
    """Load a built-in dataset, or a file, folder or card of your own. Notes and warnings are logged.

    The options are the command line's; `data_dir` and `offline` default to BENCH_DATA_DIR and BENCH_OFFLINE.
    An absent view is NaN. With `impute` so are other gaps, as their fill depends on the training rows.

    >>> data = load_dataset("wdbc")
    >>> data.view_names, data.views[0].shape, data.class_names[data.labels[0]]
    (('mean', 'error', 'worst'), (569, 10), 'malignant')
    """
    usual = DataOptions()
    folder = usual.data_dir if data_dir is None else Path(data_dir).expanduser()
    options = DataOptions(
        folder, usual.offline if offline is None else offline, impute, drop_incomplete, keep_absent=True
    )
    source = (
        name_or_path if isinstance(name_or_path, str) else str(Path(name_or_path).expanduser().absolute())
    )
    found = load(source, options)
    for line in (*found.notes, *found.warnings):
        log.warning("%s: %s", found.title, line)
    present = np.column_stack([~np.isnan(view).all(1) for view in found.views])
    return MultiViewData(
        found.name,
        found.view_names,
        found.class_names,
        found.views,
        found.labels,
        present,
        found.ids,
        found.groups,
        found.given_test,
        found.given_validation,
    )
