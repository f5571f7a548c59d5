"""What `bench datasets inspect` reports: how a dataset was read, and what in it would mislead a benchmark."""

import hashlib
from typing import Any

import numpy as np

from benchmark._data.dataset import Dataset
from benchmark._data.names import listing

GIVEAWAY_SHARE = 0.99  # Of the samples that one feature must classify correctly.


def describe(dataset: Dataset) -> dict[str, Any]:
    """The report, in values that JSON can hold."""
    return {
        "name": dataset.name,
        "title": dataset.title,
        "n_samples": len(dataset.labels),
        "n_classes": len(dataset.class_names),
        "view_dims": list(dataset.view_dims),
        "view_names": list(dataset.view_names),
        "class_names": list(dataset.class_names),
        "class_sizes": np.bincount(dataset.labels).tolist(),
        "has_ids": dataset.ids is not None,
        "n_groups": None if dataset.groups is None else len(np.unique(dataset.groups)),
        "n_given_test": None if dataset.given_test is None else int(dataset.given_test.sum()),
        "content_hash": dataset.content_hash,
        "reading": list(dataset.reading),
        "notes": list(dataset.notes),
        "warnings": [
            *_duplicates(dataset),
            *_constants(dataset),
            *_giveaways(dataset),
            *_small_classes(dataset),
        ],
    }


def _duplicates(dataset: Dataset) -> list[str]:
    first: dict[bytes, int] = {}
    pairs = []
    for row in range(len(dataset.labels)):
        # Adding zero turns -0.0 into 0.0.
        digest = hashlib.sha256(b"".join((view[row] + 0.0).tobytes() for view in dataset.views)).digest()
        if first.setdefault(digest, row) != row:
            pairs.append((first[digest], row))
    if not pairs:
        return []
    called = (lambda row: row + 1) if dataset.ids is None else dataset.ids.__getitem__
    examples = listing((f"{called(a)} = {called(b)}" for a, b in pairs), 3)
    conflicts = sum(dataset.labels[a] != dataset.labels[b] for a, b in pairs)
    return [
        f"duplicate rows: {len(pairs)} repeat an earlier sample in every view (samples {examples})"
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


def _giveaways(dataset: Dataset) -> list[str]:
    warnings = []
    for i, view in enumerate(dataset.views):
        found = [j for j in range(view.shape[1]) if _gives_away(view[:, j], dataset.labels)]
        if found:
            warnings.append(
                f"a feature gives the label away: in view {dataset.view_names[i]}, "
                f"{_features(dataset, i, found)} alone tells the classes apart; "
                "remove it if it was derived from the label or the row order"
            )
        elif view.shape[1] > 2 and (codes := _indicators(view, dataset.labels)):
            warnings.append(
                f"features give the label away: in view {dataset.view_names[i]}, "
                f"{_features(dataset, i, codes)} are a one-hot code of the classes; remove them"
            )
    return warnings


def _gives_away(feature: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the classes occupy separate ranges of the feature, bar a few samples."""
    counts = np.bincount(labels)
    known = ~np.isnan(feature)
    if known.sum() < max(10, len(labels) / 2):
        return False
    feature, labels = feature[known], labels[known]
    means = np.bincount(labels, feature, len(counts)) / np.maximum(
        np.bincount(labels, minlength=len(counts)), 1
    )
    rank = np.argsort(np.argsort(means))[labels]
    # Ties are sorted against the classes, so that a constant feature separates nothing.
    wrong = np.count_nonzero(rank[np.lexsort((-rank, feature))] != np.sort(rank))
    return bool(wrong <= (1 - GIVEAWAY_SHARE) * len(labels) and wrong < counts.min() / 2)


def _indicators(view: np.ndarray, labels: np.ndarray) -> list[int]:
    """Columns that each mark one class, if together they tell all the classes apart."""
    counts = np.bincount(labels)
    marks = {}
    for j in np.flatnonzero(np.isin(np.count_nonzero(view, axis=0), counts)).tolist():
        marked = labels[view[:, j] != 0]
        if len(marked) == counts[marked[0]] and (marked == marked[0]).all():
            marks[marked[0]] = j
    return sorted(marks.values()) if len(marks) >= max(len(counts) - 1, 2) else []


def _small_classes(dataset: Dataset) -> list[str]:
    small = [
        name for name, size in zip(dataset.class_names, np.bincount(dataset.labels), strict=True) if size < 5
    ]
    return [f"classes with under 5 samples, which a test set may lack: {listing(small)}"] if small else []


def _features(dataset: Dataset, view: int, columns: Any) -> str:
    names = dataset.feature_names and dataset.feature_names[view]
    return listing((names[j] if names else f"column {j + 1}" for j in columns), 4)
