"""The one splitter behind validation, tuning, calibration and a method's own held-out rows."""

import numpy as np

from benchmark._errors import BenchError


def hold_out(
    labels: np.ndarray, fraction: float, seed: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of (kept, held-out) rows. Every class keeps a row, even if few rows are held out."""
    if not 0 < fraction < 1:
        raise BenchError(f"the held-out fraction must lie between 0 and 1, not {fraction}")
    rng = np.random.default_rng([seed, 1])
    wanted = max(1, round(fraction * len(labels)))
    held = _stratified_sample(labels, wanted, rng)
    if groups is not None and len(np.unique(groups)) < len(groups):
        held = whole_groups(labels, groups, np.bincount(labels[held], minlength=labels.max() + 1), rng)
    if not held.any():
        raise BenchError("no training row can be held out without losing a class: more samples are needed")
    return np.flatnonzero(~held), np.flatnonzero(held)


def _stratified_sample(labels: np.ndarray, wanted: int, rng: np.random.Generator) -> np.ndarray:
    # Each class spreads its rows evenly over [0, 1], so the lowest positions sample it in proportion.
    position = np.empty(len(labels))
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        position[rows] = (np.arange(len(rows)) + rng.uniform(0.499, 0.501)) / len(rows)
        position[rows[-1]] = np.inf
    held = np.zeros(len(labels), bool)
    held[np.argsort(position, kind="stable")[:wanted]] = True
    return held & np.isfinite(position)


def whole_groups(
    labels: np.ndarray, groups: np.ndarray, quotas: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Flags for the rows of random groups, about `quotas` rows of each class. Every class keeps a row."""
    groups = np.unique(groups, return_inverse=True)[1]
    members = np.split(labels[np.argsort(groups)], np.cumsum(np.bincount(groups))[:-1])
    left, lacking = np.bincount(labels), quotas.copy()
    order, taken = rng.permutation(len(members)), np.zeros(len(members), bool)
    # Take the groups that bring their classes nearer to the quotas, then any that bring the total nearer.
    for by_class in (True, False):
        for group in order[~taken[order]]:
            if lacking.sum() <= 0 and not (by_class and lacking.max() > 0):
                break
            counts = np.bincount(members[group], minlength=len(left))
            if by_class:
                is_nearer = (counts * (counts - 2 * lacking) / np.maximum(quotas, 1)).sum() < 0
            else:
                is_nearer = counts.sum() < 2 * lacking.sum()
            if is_nearer and (left > counts)[counts > 0].all():
                taken[group], left, lacking = True, left - counts, lacking - counts
    if not taken.any():  # Every group is too large, so the smallest that can be spared must do.
        for group in sorted(order, key=lambda group: len(members[group])):
            if np.isin(labels, labels[groups != group]).all():
                return groups == group
    return taken[groups]
