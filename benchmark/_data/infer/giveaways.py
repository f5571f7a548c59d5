"""Features that give the label away, because they were made from it or from the order of the rows.

A feature that is only strong is left alone. Its classes have tails that thin out towards each other, and it
neither counts the rows nor codes the classes.
"""

import math
from collections.abc import Iterator, Set

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Block
from benchmark._data.layout import Layout, matching
from benchmark._errors import BenchError

_FAULTS = 0.01  # The share of the rows on which a giveaway may be wrong.
_CHANCE = 0.01  # The most that any of a dataset's features may match the labels by luck.
_SIEVE_ROWS = 400
_REACH = 10  # Rows on each side of a place, by which its density is judged.

# Distances between the means of neighbouring classes, in standard deviations within them.
_STRONG = 3.0
_BLURRED = 8.0  # This far apart, a feature is a code with noise on it.


def check_features(views: list[Block], labels: np.ndarray, groups: np.ndarray | None, layout: Layout) -> None:
    if "*" in layout.allow:
        return
    found = {
        views[i].feature(j): f"{views[i].place}, {views[i].columns.at(j)} {reason}"
        for (i, j), reason in giveaways([view.values for view in views], labels, groups).items()
        if not matching(views[i].feature(j), layout.allow)
    }
    if found:
        others = f" (so do {names.listing(list(found)[1:])})" if len(found) > 1 else ""
        raise BenchError(
            f"{next(iter(found.values()))}, and so gives the label away{others}; drop it in a card with "
            f"ignore = {names.quoted(found)}, or if it was honestly measured, say "
            f"allow = {names.quoted(found)}"
        )


def giveaways(
    views: list[np.ndarray], labels: np.ndarray, groups: np.ndarray | None = None
) -> dict[tuple[int, int], str]:
    """(View, column) -> what is wrong with it."""
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(labels))  # So that ties in a feature are not sorted by class.
    if groups is not None:  # A patient's age is one value, however many rows repeat it.
        pairs = np.column_stack([groups, labels])[shuffled]
        independent = shuffled[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
    else:
        independent = shuffled
    surprise = math.log(sum(view.shape[1] for view in views) / _CHANCE)
    found, separated, strong = {}, {}, 0
    for i, j in _suspects(views, labels, shuffled):
        feature = views[i][:, j]
        ranked = _Ranked(feature, labels, shuffled, surprise)
        if not ranked.is_telling:
            continue
        nearest = ranked.nearest()
        if _Ranked(feature, labels, independent, surprise).is_code():
            found[i, j] = "is a copy or a recoding of the labels"
        elif ranked.follows_rows(feature):
            found[i, j] = "numbers rows that were sorted by class"
        elif ranked.is_separated and nearest >= _BLURRED:
            separated[i, j] = "is a code of the labels with a little noise on it"
        elif ranked.is_cut():
            separated[i, j] = "is cut into the classes at exact thresholds"
        elif nearest >= _STRONG:
            strong += 1
    # Where several features each tell the classes apart, the dataset is simply easy.
    if not strong and len(separated) <= 2 < sum(view.shape[1] for view in views):
        found |= separated
    joint = _joint_code(views, labels, surprise, besides=found.keys())
    return found | dict.fromkeys(joint, "is part of a one-hot or binary code of the labels")


def _suspects(views: list[np.ndarray], labels: np.ndarray, shuffled: np.ndarray) -> Iterator[tuple[int, int]]:
    """The columns worth sorting whole: those that bring classes together in a sample of the largest ones."""
    largest = np.argsort(-np.bincount(labels), kind="stable")[: _SIEVE_ROWS // 2]
    members = [np.flatnonzero(labels[shuffled] == label)[: _SIEVE_ROWS // 2] for label in largest]
    rows = shuffled[np.sort(np.concatenate(members)[:_SIEVE_ROWS])]
    for i, view in enumerate(views):
        ranked = labels[rows][np.argsort(view[rows], axis=0, kind="stable")]
        changes = np.count_nonzero(ranked[1:] != ranked[:-1], axis=0)
        yield from ((i, j) for j in np.flatnonzero(changes < 0.6 * _changes_by_chance(labels[rows])).tolist())


def _changes_by_chance(labels: np.ndarray) -> float:
    return len(labels) * (1 - np.square(np.bincount(labels) / len(labels)).sum())


def _entropy(labels: np.ndarray) -> float:
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return -(shares * np.log(shares)).sum()


class _Ranked:
    """Some rows' values of one feature in rising order, and how often the class changes along them."""

    def __init__(self, feature: np.ndarray, labels: np.ndarray, rows: np.ndarray, surprise: float) -> None:
        rows = rows[~np.isnan(feature[rows])]
        rows = rows[np.argsort(feature[rows], kind="stable")]
        self.values = feature[rows]
        _, self.labels, self.sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
        self.classes = len(self.sizes)
        self.changes = int(np.count_nonzero(np.diff(self.labels)))
        self.faults = int(min(_FAULTS * len(rows), self.sizes.min(initial=len(rows)) / 10))
        self.is_separated = self.changes < self.classes + 2 * self.faults
        self.is_telling = (
            self.classes > 1 and (len(rows) - self.changes - 1) * _entropy(self.labels) > surprise
        )

    def nearest(self) -> float:
        """The least distance between neighbouring classes, without the few worst rows."""
        means = np.bincount(self.labels, self.values) / self.sizes
        errors = np.square(self.values - means[self.labels])
        errors[np.argsort(-errors)[: self.faults]] = 0
        order = np.argsort(means)
        spread = np.sqrt(np.bincount(self.labels, errors) / self.sizes)[order]
        with np.errstate(all="ignore"):
            gaps = np.diff(means[order]) / np.maximum(spread[1:], spread[:-1])
        return gaps.min()

    def is_cut(self) -> bool:
        """Whether the classes never overlap, although their borders are as dense as their middles."""
        if self.changes >= self.classes or self.sizes.min() < 4 * _REACH:
            return False
        ends = np.array([0, *np.flatnonzero(np.diff(self.labels)) + 1, len(self.values)])
        borders, middles = (
            self.values[at + _REACH] - self.values[at - _REACH]
            for at in (ends[1:-1], (ends[1:] + ends[:-1]) // 2)
        )
        return bool((borders < 2 * np.minimum(middles[1:], middles[:-1])).all())

    def is_code(self) -> bool:
        """Whether each value belongs to one class, and the values are codes rather than amounts."""
        distinct, codes = np.unique(self.values, return_inverse=True)
        if not self.is_telling or len(distinct) > max(self.classes + self.faults, len(codes) / 5):
            return False
        table = np.zeros((len(distinct), self.classes), np.int64)
        np.add.at(table, (codes, self.labels), 1)
        if len(codes) - table.max(1).sum() > self.faults:
            return False
        turns = int(np.count_nonzero(np.diff(table.argmax(1))))
        are_few_or_mixed = len(distinct) <= 3 * self.classes or turns >= 2 * self.classes
        return len(distinct) <= self.classes + self.faults or (are_few_or_mixed and not (distinct % 1).any())

    def follows_rows(self, feature: np.ndarray) -> bool:
        """Whether it counts or times the rows, in their present order or before they were shuffled."""
        steps = np.diff(feature[~np.isnan(feature)])
        if _are_even(steps) and self.changes < _changes_by_chance(self.labels) / 2:
            return True
        is_monotonic = max((steps > 0).mean(), (steps < 0).mean()) > 0.9
        return self.is_separated and (is_monotonic or _are_even(np.diff(self.values)))


def _are_even(steps: np.ndarray) -> bool:
    usual = np.median(steps)
    return bool(usual != 0 and (np.abs(steps - usual) < abs(usual) / 10).mean() > 0.6)


def _joint_code(
    views: list[np.ndarray], labels: np.ndarray, surprise: float, besides: Set[tuple[int, int]]
) -> list[tuple[int, int]]:
    """Columns that are constant within each class, if together they tell all the classes apart."""
    first = np.unique(labels, return_index=True)[1]
    if (len(labels) - len(first)) * _entropy(labels) <= surprise:
        return []
    found = []
    for i, view in enumerate(views):
        varied = (view[first] != view[0]).any(0)
        for j in np.flatnonzero(varied & (view[-20:] == view[first[labels[-20:]]]).all(0)).tolist():
            if (i, j) not in besides and (view[:, j] == view[first, j][labels]).all():
                found.append((i, j))
    codes = {tuple(views[i][row, j] for i, j in found) for row in first}
    return found if len(codes) == len(first) else []
