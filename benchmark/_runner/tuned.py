"""`--tuned`: start from the settings that `bench tune` chose for each seed."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from benchmark._errors import BenchError
from benchmark._runner.cells import Cell, Replicate
from benchmark._runner.job import seed_label
from benchmark._runner.settings import Variant
from benchmark._store.folder import ResultsFolder, current
from benchmark._store.record import Request, Result


def at_tuned_settings(variant: Variant, cell: Cell, folder: ResultsFolder) -> tuple[Variant, Cell]:
    """Both, on top of the cell's tuning. With nothing on top, the cell is the tuned one itself."""
    asked = cell.requests()
    tuned = _tuning(asked[0], folder)
    if lacking := [seed_label(run) for run in asked if run.replicate not in tuned]:
        how = " with --coverage or --risk, so that its trials stay off the rows of the promise"
        raise BenchError(
            f"--tuned needs {cell.entry.name} tuned on {asked[0].dataset_label} for seed "
            f"{', '.join(lacking)}, with its present code and this split: run bench tune first"
            f"{how if cell.source.protocol.promise else ''}"
        )
    first = tuned[asked[0].replicate]
    fixed = {name: value for name, value in first.differing.items() if name not in variant.sweep}
    variant = replace(variant, settings=fixed | variant.settings)
    on_top = (
        variant.sweep or variant.settings.keys() & first.chosen.keys() or not first.serves(variant.settings)
    )
    protocol = replace(
        cell.source.protocol,
        trials=first.protocol.trials,
        tuning_fraction=first.protocol.tuning_fraction,
        inherited=bool(on_top),
    )
    choices = {replicate: tuned[replicate].chosen for replicate in cell.replicates}
    return variant, replace(cell, source=replace(cell.source, protocol=protocol), replicates=choices)


def _tuning(run: Request, folder: ResultsFolder) -> dict[Replicate, Result]:
    """Of the run's method and data: that with the fewest fixed settings, then most trials."""

    def place(each: Request) -> tuple[Any, ...]:
        split = each.protocol.split, each.protocol.folds, each.protocol.stored_validation
        data = each.dataset.content_hash, each.scenario, each.scenario_code
        return each.method.code, *data, *split, bool(each.protocol.promise)

    cells: dict[str, dict[Replicate, Result]] = defaultdict(dict)
    for record in current(folder.history(run)):
        tuned = record.protocol.trials and not record.protocol.inherited
        if isinstance(record, Result) and tuned and place(record) == place(run):
            cells[record.cell][record.replicate] = record

    def merit(cell: dict[Replicate, Result]) -> tuple[Any, ...]:
        newest = max(cell.values(), key=lambda result: result.created)
        return -len(newest.differing), newest.protocol.trials, newest.created

    return max(cells.values(), key=merit, default={})
