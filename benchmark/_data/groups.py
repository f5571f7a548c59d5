"""Groups: rows that stay on one side of every split. A grouping is each row's group number."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence

import numpy as np


def identical_rows(views: Sequence[np.ndarray]) -> np.ndarray | None:
    """The grouping of rows that are equal in every view, or None if no two are.

    >>> identical_rows([np.array([[1.0], [np.nan], [1.0], [np.nan], [2.0]])]).tolist()
    [0, 1, 0, 1, 2]
    """

    def digest(row: int) -> bytes:
        values = np.concatenate([view[row] for view in views]) + 0.0  # This turns -0.0 into 0.0.
        values[np.isnan(values)] = np.nan  # NaN has many bit patterns.
        return hashlib.sha256(values.tobytes()).digest()

    return grouping(map(digest, range(len(views[0]))))


def grouping(values: Iterable[Hashable]) -> np.ndarray | None:
    """Equal values make a group, numbered in order of appearance. None if no value repeats."""
    numbers: dict[Hashable, int] = {}
    groups = np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int64)
    return groups if len(numbers) < len(groups) else None


def joined(*groupings: np.ndarray | None) -> np.ndarray | None:
    """Rows that any of the groupings puts together, directly or through other rows.

    >>> joined(np.array([0, 0, 1, 2]), None, np.array([0, 1, 1, 2])).tolist()
    [0, 0, 0, 1]
    """
    given = [groups.tolist() for groups in groupings if groups is not None]
    parent = list(range(len(given[0]))) if given else []

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row] = parent[parent[row]]
            row = parent[row]
        return row

    for groups in given:
        first: dict[int, int] = {}
        for row, group in enumerate(groups):
            parent[root(row)] = root(first.setdefault(group, row))
    return grouping(map(root, range(len(parent))))
