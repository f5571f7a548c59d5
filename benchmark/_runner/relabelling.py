"""Brings up to date the names in a reused run: those of its classes, views and samples, and its titles."""

import dataclasses
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmark._errors import BenchError
from benchmark._store import model_file
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import DatasetInfo, Request, Result


def relabel(folder: ResultsFolder, result: Result, run: Request, ids: np.ndarray | None) -> None:
    """No number changes."""
    location = result.dataset.location and run.dataset.location
    fresh = dataclasses.replace(
        result,
        method=run.method,
        dataset=dataclasses.replace(run.dataset, notes=result.dataset.notes, location=location),
        caveat=run.caveat,
    )
    renamed = False
    if run.dataset.location:  # The samples of a built-in dataset have no names to change.
        stored = folder.arrays(result, ["test_rows", "ids"])
        renamed = not np.array_equal(stored.get("ids", ()), () if ids is None else ids[stored["test_rows"]])
    with suppress(PermissionError):
        if renamed:
            arrays = {name: array for name, array in folder.arrays(result).items() if name != "ids"}
            folder.rewrite_names(fresh, arrays if ids is None else arrays | {"ids": ids[arrays["test_rows"]]})
        elif fresh != result:
            folder.rewrite_names(fresh)
        _relabel_model(folder.model_path(result), fresh.dataset, result.dataset)


def _relabel_model(path: Path, fresh: DatasetInfo, stale: DatasetInfo) -> None:
    if path.exists() and (fresh.class_names, fresh.view_names) != (stale.class_names, stale.view_names):
        with suppress(BenchError):  # A damaged one is replaced when it is next needed.
            file = model_file.read(path)
            about = dataclasses.replace(
                file.description, class_names=list(fresh.class_names), view_names=list(fresh.view_names)
            )
            model_file.write(path, dataclasses.replace(file, description=about))
