"""Which rows are for training, and which are for testing."""

import math
import warnings

import numpy as np

from benchmark._data.dataset import Dataset
from benchmark._errors import BenchError
from benchmark._protocol.protocol import TEST_FRACTION, Protocol


def resolved(dataset: Dataset, protocol: Protocol) -> Protocol:
    """The protocol that a command's options mean on this dataset. It is the one that runs record."""
    check_splittable(dataset, protocol)
    return protocol


def caveat(dataset: Dataset, protocol: Protocol) -> str:
    """Words that every table must print about this dataset under a `resolved` protocol."""
    return ""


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
    elif sizes.min() == 1:
        problem = f"has only 1 sample of class {dataset.class_names[sizes.argmin()]!r}: a split needs 2"
    elif np.ceil(TEST_FRACTION * sizes.sum()) < len(sizes):
        problem = f"has too few samples to test on all {len(sizes)} classes: use --split kfold --folds 2"
    if problem:
        raise BenchError(f"{dataset.title} {problem}")


def train_and_test(dataset: Dataset, protocol: Protocol, seed: int, fold: int = 0) -> tuple[np.ndarray, ...]:
    """The row numbers of both."""
    check_splittable(dataset, protocol)
    rows, labels = np.arange(len(dataset.labels)), dataset.labels
    if protocol.split == "given":
        assert dataset.given_test is not None
        return rows[~dataset.given_test], rows[dataset.given_test]
    if protocol.split == "random" and dataset.groups is None:
        return _stratified_split(labels, seed)
    from sklearn import model_selection

    folds = protocol.folds if protocol.split == "kfold" else round(1 / TEST_FRACTION)
    kind = model_selection.StratifiedKFold if dataset.groups is None else model_selection.StratifiedGroupKFold
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class smaller than the folds.
        return list(kind(folds, shuffle=True, random_state=seed).split(rows, labels, dataset.groups))[fold]


def _stratified_split(labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """What scikit-learn's `train_test_split` gives, row for row. Its import outlasts a short run."""
    rng = np.random.RandomState(seed)
    classes, sizes = np.unique(labels, return_counts=True)
    tested = math.ceil(TEST_FRACTION * len(labels))
    in_training = _apportion(sizes, len(labels) - tested, rng)
    _apportion(sizes - in_training, tested, rng)  # The rest. It matters only for the draws that it uses up.
    members = [rng.permutation(np.flatnonzero(labels == label)) for label in classes]
    parts = zip(
        *(np.split(rows, [count]) for rows, count in zip(members, in_training, strict=True)), strict=True
    )
    train, test = (rng.permutation(np.concatenate(part)) for part in parts)
    return train, test


def _apportion(sizes: np.ndarray, total: int, rng: np.random.RandomState) -> np.ndarray:
    """By largest remainders, with ties drawn."""
    quotas = sizes / sizes.sum() * total
    seats = np.floor(quotas)
    remainders = quotas - seats
    for remainder in np.unique(remainders)[::-1]:
        if left := int(total - seats.sum()):
            tied = np.flatnonzero(remainders == remainder)
            seats[rng.choice(tied, min(len(tied), left), replace=False)] += 1
    return seats.astype(int)
