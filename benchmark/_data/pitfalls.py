"""What in a dataset would mislead a benchmark, although the dataset can be read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from benchmark._data.groups import identical_rows
from benchmark._data.names import listing

if TYPE_CHECKING:
    from benchmark._data.dataset import Dataset


def pitfalls(dataset: Dataset) -> tuple[str, ...]:
    checks = (_duplicates, _constants, _zero_rows, _small_classes)
    return tuple(warning for check in checks for warning in check(dataset))


def _duplicates(dataset: Dataset) -> list[str]:
    """Only a built-in dataset, or a card with `group = false`, leaves identical rows ungrouped."""
    if dataset.groups is not None or (groups := identical_rows(dataset.views)) is None:
        return []
    first = np.unique(groups, return_index=True)[1][groups]
    copies = np.flatnonzero(first != np.arange(len(groups)))
    called = np.arange(1, len(groups) + 1) if dataset.ids is None else dataset.ids
    examples = listing((f"{called[first[row]]} = {called[row]}" for row in copies), 3)
    conflicts = np.count_nonzero(dataset.labels != dataset.labels[first])
    return [
        f"duplicate rows: {len(copies)} repeat an earlier sample in every view (samples {examples})"
        f"{f', {conflicts} with another label' if conflicts else ''}; a split may put copies on both sides"
    ]


def _constants(dataset: Dataset) -> list[str]:
    warnings = []
    for i, view in enumerate(dataset.views):
        constant = np.flatnonzero(np.fmin.reduce(view) == np.fmax.reduce(view))
        if len(constant):
            warnings.append(
                f"constant columns: {len(constant)} in view {dataset.view_names[i]} "
                f"({_features(dataset, i, constant)})"
            )
    return warnings


def _zero_rows(dataset: Dataset) -> list[str]:
    counts = [int((~view.any(1)).sum()) if view.shape[1] > 1 else 0 for view in dataset.views]
    found = [f"{n} of view {name}" for n, name in zip(counts, dataset.view_names, strict=True) if n]
    if not found:
        return []
    return [
        f"rows that are all zero: {listing(found)}; they count as data. "
        "If they stand for absent views, make them NaN"
    ]


def _small_classes(dataset: Dataset) -> list[str]:
    small = [
        name for name, size in zip(dataset.class_names, np.bincount(dataset.labels), strict=True) if size < 5
    ]
    return [f"classes with under 5 samples, which a test set may lack: {listing(small)}"] if small else []


def _features(dataset: Dataset, view: int, columns: Any) -> str:
    names = dataset.feature_names and dataset.feature_names[view]
    return listing((names[j] if names else f"column {j + 1}" for j in columns), 4)
