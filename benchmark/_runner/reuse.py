"""Whether what a results folder holds of a run still stands."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmark._errors import BenchError
from benchmark._files import digest
from benchmark._plugins.damage import Damage
from benchmark._plugins.entries import PluginEntry
from benchmark._plugins.identity import FIRST_VERSION
from benchmark._store import model_file
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import DatasetInfo, Request, Result


def why_outdated(result: Result, method: PluginEntry, scenario: Damage | None) -> str | None:
    """In words, a file or variable that decided the result and may no longer be as it was."""
    readers = [(method, result.inputs), *([(scenario.entry, result.scenario_inputs)] if scenario else [])]
    for entry, recorded in readers:
        if (name := entry.changed_input(recorded)) in recorded:
            return f"{name} has changed since {entry.name} read it"
        if name:
            return f"{entry.name} reads {name}, of which nothing was recorded"
    return None


def evaluation_code(condition: PluginEntry, inputs: Mapping[str, str]) -> str:
    return digest([condition.identity.code, inputs]) if inputs else condition.identity.code


def unscored(folder: ResultsFolder, result: Result, conditions: Sequence[Damage]) -> dict[str, str]:
    """The conditions that `result` lacks in their present version, each with the date of what it has."""
    apart = {evaluation.condition: evaluation for evaluation in folder.evaluations(result)}
    lacking = {}
    for condition in conditions:
        name, entry = condition.name, condition.entry
        if stored := apart.get(name):
            if stored.code != evaluation_code(entry, stored.inputs) or entry.changed_input(stored.inputs):
                lacking[name] = stored.created
        elif (
            name not in result.conditions
            or result.condition_codes.get(name, FIRST_VERSION) != entry.identity.code
        ):
            lacking[name] = ""
    return lacking


def relabel(folder: ResultsFolder, result: Result, run: Request, ids: np.ndarray | None) -> None:
    """Bring up to date the names in a reused result. They are no part of its key."""
    location = result.dataset.location and run.dataset.location
    fresh = dataclasses.replace(
        result,
        method=dataclasses.replace(run.method, code=result.method.code),
        dataset=dataclasses.replace(run.dataset, notes=result.dataset.notes, location=location),
        caveat=run.caveat,
    )
    renamed = False
    if run.dataset.location:  # The samples of a built-in dataset have no names to change.
        stored = folder.arrays(result, ["test_rows", "ids"])
        renamed = not np.array_equal(stored.get("ids", ()), () if ids is None else ids[stored["test_rows"]])
    if fresh != result or renamed:
        arrays = {name: array for name, array in folder.arrays(result).items() if name != "ids"}
        with suppress(PermissionError):
            _relabel_model(folder.model_path(result), fresh.dataset, result.dataset)
            folder.save(fresh, arrays if ids is None else arrays | {"ids": ids[arrays["test_rows"]]})


def _relabel_model(path: Path, fresh: DatasetInfo, stale: DatasetInfo) -> None:
    if path.exists() and (fresh.class_names, fresh.view_names) != (stale.class_names, stale.view_names):
        with suppress(BenchError):  # A damaged one is replaced when it is next needed.
            file = model_file.read(path)
            about = dataclasses.replace(
                file.description, class_names=list(fresh.class_names), view_names=list(fresh.view_names)
            )
            model_file.write(path, dataclasses.replace(file, description=about))
