"""What in a dataset would mislead a benchmark, although the dataset can be read."""

from __future__ import annotations

import hashlib
import json
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmark._data.names import listing

if TYPE_CHECKING:
    from benchmark._data.dataset import Dataset

GIVEAWAY_SHARE = 0.99  # Of the samples that one feature must classify correctly.


def pitfalls(dataset: Dataset) -> tuple[str, ...]:
    checks = (_duplicates, _constants, _zero_rows, _giveaways, _small_classes, _unlabelled)
    return tuple(warning for check in checks for warning in check(dataset))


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


def _zero_rows(dataset: Dataset) -> list[str]:
    counts = [int((~view.any(1)).sum()) if view.shape[1] > 1 else 0 for view in dataset.views]
    found = [f"{n} of view {name}" for n, name in zip(counts, dataset.view_names, strict=True) if n]
    if dataset.pinned or not found:
        return []
    return [
        f"rows that are all zero: {listing(found)}; they count as data. "
        "If they stand for absent views, make them NaN and pass --impute"
    ]


def _giveaways(dataset: Dataset) -> list[str]:
    warnings = []
    for i, view in enumerate(dataset.views):
        found = [j for j in _suspects(view, dataset.labels) if _gives_away(view[:, j], dataset.labels)]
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


def _suspects(view: np.ndarray, labels: np.ndarray) -> list[int]:
    """The columns worth sorting: those that put nearly all pairs of samples from two classes in one order."""
    members = sorted((np.flatnonzero(labels == label) for label in np.unique(labels)), key=len, reverse=True)
    misplaced = np.zeros(view.shape[1], dtype=np.int64)
    for larger, smaller in zip(members[::2], members[1::2], strict=False):
        one, other = view[larger[: len(smaller)]], view[smaller]
        misplaced += np.minimum((one <= other).sum(0), (one >= other).sum(0))
    return np.flatnonzero(misplaced <= (1 - GIVEAWAY_SHARE) * len(labels)).tolist()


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


def _unlabelled(dataset: Dataset) -> list[str]:
    marks = [name for name in dataset.class_names if re.fullmatch(r"-(1|9+)|unlabell?ed", name.lower())]
    others = [name for name in dataset.class_names if name not in marks]
    if len(marks) != 1 or len(others) < 2 or any(name.startswith("-") for name in others):
        return []
    count = np.count_nonzero(dataset.labels == dataset.class_names.index(marks[0]))
    kept = ", ".join(
        name if re.fullmatch("0|[1-9][0-9]*", name) else json.dumps(name, ensure_ascii=False)
        for name in others
    )
    return [
        f"the label {marks[0]} often marks unlabelled rows, but its {count} samples count as a class here; "
        f"to leave them out, say in a card: keep_labels = [{kept}]"
    ]


def _features(dataset: Dataset, view: int, columns: Any) -> str:
    names = dataset.feature_names and dataset.feature_names[view]
    return listing((names[j] if names else f"column {j + 1}" for j in columns), 4)
