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
    if groups is None:
        held = _stratified_sample(labels, wanted, rng)
    else:
        held = _whole_groups(labels, groups, wanted, rng)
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


def _whole_groups(
    labels: np.ndarray, groups: np.ndarray, wanted: int, rng: np.random.Generator
) -> np.ndarray:
    held = np.zeros(len(labels), bool)
    classes = len(np.unique(labels))
    for group in rng.permutation(np.unique(groups)):
        if held.sum() >= wanted:
            break
        more = held | (groups == group)
        if len(np.unique(labels[~more])) == classes:
            held = more
    return held
