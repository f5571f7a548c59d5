"""Which rows are for training, which are held out from them, and which are for testing."""

import warnings
from dataclasses import dataclass

import numpy as np

from benchmark._data.dataset import Dataset
from benchmark._errors import BenchError
from benchmark._protocol.protocol import HELD_OUT_FRACTION, TEST_FRACTION, Protocol


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    held_out: np.ndarray  # Empty unless the protocol validates or calibrates.
    test: np.ndarray


def split_rows(dataset: Dataset, protocol: Protocol, seed: int, fold: int = 0, trial: bool = False) -> Split:
    """The split of one run. A tuning `trial` is scored on training rows and never sees the test rows."""
    train, test = _train_and_test(dataset, protocol, seed, fold)

    def carve(fraction: float) -> tuple[np.ndarray, np.ndarray]:
        groups = None if dataset.groups is None else dataset.groups[train]
        kept, held = hold_out(dataset.labels[train], fraction, seed, groups)
        return train[kept], train[held]

    if trial:
        kept, held = carve(protocol.tuning_fraction)
        return Split(kept, train[:0], held)
    if protocol.validation or protocol.calibrated:
        return Split(*carve(protocol.validation or HELD_OUT_FRACTION), test)
    return Split(train, train[:0], test)


def check_splittable(dataset: Dataset, protocol: Protocol) -> None:
    """Refuse a split that the dataset cannot have."""
    sizes = np.bincount(dataset.labels)
    problem = None
    if protocol.split == "given":
        if dataset.given_test is None:
            problem = "stores no train and test parts: leave out --split given, or name the parts in a card"
        elif dataset.groups is not None:
            groups, test = dataset.groups, dataset.given_test
            if np.intersect1d(groups[test], groups[~test]).size:
                problem = "has a group on both sides of its stored split: leave out --split given"
    elif dataset.groups is not None:
        needed = protocol.folds if protocol.split == "kfold" else round(1 / TEST_FRACTION)
        if (count := len(np.unique(dataset.groups))) < needed:
            problem = f"has {count} groups, and the split needs {needed}: use --split kfold --folds {count}"
    elif protocol.split == "kfold":
        if sizes.min() < protocol.folds:
            name = dataset.class_names[sizes.argmin()]
            problem = f"has only {sizes.min()} samples of class {name!r}: use --folds {sizes.min()} or fewer"
    elif np.ceil(TEST_FRACTION * sizes.sum()) < len(sizes):
        problem = f"has too few samples to test on all {len(sizes)} classes: use --split kfold --folds 2"
    if problem:
        raise BenchError(f"{dataset.title} {problem}")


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


def _train_and_test(dataset: Dataset, protocol: Protocol, seed: int, fold: int) -> tuple[np.ndarray, ...]:
    from sklearn import model_selection  # Slow to import, and planning a run does not need it.

    check_splittable(dataset, protocol)
    rows, labels = np.arange(len(dataset.labels)), dataset.labels
    if protocol.split == "given":
        assert dataset.given_test is not None
        return rows[~dataset.given_test], rows[dataset.given_test]
    if protocol.split == "random" and dataset.groups is None:
        return tuple(
            model_selection.train_test_split(
                rows, test_size=TEST_FRACTION, stratify=labels, random_state=seed
            )
        )
    folds = protocol.folds if protocol.split == "kfold" else round(1 / TEST_FRACTION)
    kind = model_selection.StratifiedKFold if dataset.groups is None else model_selection.StratifiedGroupKFold
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class smaller than the folds.
        return list(kind(folds, shuffle=True, random_state=seed).split(rows, labels, dataset.groups))[fold]
