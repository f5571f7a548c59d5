"""Whether what a results folder holds of a run still stands."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from benchmark._files import digest
from benchmark._plugins.damage import Damage
from benchmark._plugins.entries import PluginEntry
from benchmark._plugins.identity import FIRST_VERSION
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Request, Result


def changed_input(result: Result, method: PluginEntry, scenario: Damage | None) -> str | None:
    """A file or variable that decided the result, and is no longer as it was."""
    return method.changed_input(result.inputs) or (
        scenario.entry.changed_input(result.scenario_inputs) if scenario else None
    )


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
            folder.save(fresh, arrays if ids is None else arrays | {"ids": ids[arrays["test_rows"]]})
