"""Which rows are for training, and which are for testing."""

import hashlib
import logging
import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from benchmark._api.holding_out import whole_groups
from benchmark._data.dataset import Dataset
from benchmark._data.names import listing, quoted
from benchmark._errors import BenchError
from benchmark._protocol.protocol import HELD_OUT_FRACTION, TEST_FRACTION, Protocol

log = logging.getLogger("benchmark")

_UNGROUP = "if its rows are independent, say group = false in a card"


def resolved(dataset: Dataset, protocol: Protocol) -> Protocol:
    """The protocol that a command's options mean on this dataset. It is the one that runs record."""
    if protocol.split == "auto":
        if dataset.unread_splits and not dataset.always_drawn:
            raise BenchError(
                f"{dataset.title} may store a split in {listing(dataset.unread_splits)}, in a form that is "
                "not read: save it as a column or variable called split that holds train, val and test, "
                "or draw one with --split random"
            )
        is_stored = dataset.given_test is not None and not dataset.always_drawn
        protocol = replace(protocol, split="given" if is_stored else "random")
    check_splittable(dataset, protocol)
    held, test = dataset.given_validation, dataset.given_test
    if protocol.split != "given" or held is None or test is None:
        return protocol
    if protocol.validation or protocol.tuning_fraction not in (0, HELD_OUT_FRACTION):
        log.warning(
            "%s: its stored validation part (%d rows) is held out, not a share", dataset.title, held.sum()
        )
    share = float(f"{held.sum() / (~test).sum():.4g}")
    return replace(
        protocol,
        validation=share,
        tuning_fraction=share if protocol.trials else 0.0,
        stored_validation=hashlib.sha256(held.tobytes()).hexdigest()[:16],
    )


def caveat(dataset: Dataset, protocol: Protocol) -> str:
    """Words that every table must print about this dataset under a `resolved` protocol."""
    groups, test, held = dataset.groups, dataset.given_test, dataset.given_validation
    if protocol.split != "given" or groups is None or test is None:
        return ""
    shared = []
    if count := np.isin(groups[test], groups[~test]).sum():
        shared.append(f"{count} of {test.sum()} test rows")
    if held is not None and (count := np.isin(groups[held], groups[~test & ~held]).sum()):
        shared.append(f"{count} of {held.sum()} validation rows")
    if not shared:
        return ""
    return (
        f"its stored split divides groups: {' and '.join(shared)} have an ID, a group, an item or all "
        "their values in common with a row that the model was trained or selected on"
    )


def check_splittable(dataset: Dataset, protocol: Protocol) -> None:
    """Refuse a split that the dataset cannot have."""
    if protocol.split == "given":
        problem = _stored_problem(dataset)
    elif dataset.groups is not None:
        problem = _groups_problem(dataset, dataset.groups, protocol)
    else:
        problem = _rows_problem(dataset, protocol)
    if problem:
        raise BenchError(f"{dataset.title} {problem}")


def _stored_problem(dataset: Dataset) -> str | None:
    if dataset.given_test is None:
        return "stores no train and test parts: leave out --split given, or name the parts in a card"
    train, _, _ = stored_parts(dataset)
    untrained = np.bincount(dataset.labels[train], minlength=len(dataset.class_names)) == 0
    if not untrained.any():
        return None
    return (
        f"has no training row of class {_classes(dataset, untrained)} in its stored split: "
        f"{_leave_out(dataset, untrained)}, or use --split random"
    )


def _groups_problem(dataset: Dataset, groups: np.ndarray, protocol: Protocol) -> str | None:
    count = len(np.unique(groups))
    spread = np.bincount(np.unique(np.column_stack([dataset.labels, groups]), axis=0)[:, 0])
    if (confined := spread == 1).any():
        return (
            f"has all of class {_classes(dataset, confined)} in one group, so it cannot be both trained on "
            f"and tested: {_leave_out(dataset, confined)}; or {_UNGROUP}"
        )
    needed = protocol.folds if protocol.split == "kfold" else round(1 / TEST_FRACTION)
    most = min(count, np.bincount(dataset.labels).max())
    if (most if protocol.split == "kfold" else count) < needed:
        return f"has {count} groups, too few for this split: use --split kfold --folds {most}; or {_UNGROUP}"
    return None


def _rows_problem(dataset: Dataset, protocol: Protocol) -> str | None:
    sizes = np.bincount(dataset.labels)
    fewest, name = sizes.min(), dataset.class_names[sizes.argmin()]
    if protocol.split == "kfold" and fewest < protocol.folds:
        return f"has only {fewest} samples of class {name!r}: use --folds {fewest} or fewer"
    if fewest == 1:
        return f"has only 1 sample of class {name!r}: a split needs 2"
    if protocol.split != "kfold" and np.ceil(TEST_FRACTION * sizes.sum()) < len(sizes):
        return f"has too few samples to test on all {len(sizes)} classes: use --split kfold --folds 2"
    return None


def _classes(dataset: Dataset, chosen: np.ndarray) -> str:
    return listing(repr(dataset.class_names[i]) for i in np.flatnonzero(chosen))


def _leave_out(dataset: Dataset, classes: np.ndarray) -> str:
    kept = [dataset.class_names[i] for i in np.flatnonzero(~classes)]
    if len(kept) < 2:
        return "add samples"
    return f"leave it out with keep_labels = {quoted(kept)} in a card"


def stored_parts(dataset: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row numbers of the training, validation and test parts. The second may be empty."""
    test, held = dataset.given_test, dataset.given_validation
    assert test is not None
    if held is None:
        held = np.zeros_like(test)
    return np.flatnonzero(~test & ~held), np.flatnonzero(held), np.flatnonzero(test)


def train_and_test(dataset: Dataset, protocol: Protocol, seed: int, fold: int = 0) -> tuple[np.ndarray, ...]:
    """The row numbers of both, under a `resolved` protocol. A stored validation part is in neither."""
    check_splittable(dataset, protocol)
    if protocol.split == "given":
        train, _, test = stored_parts(dataset)
        return train, test
    labels, groups, rng = dataset.labels, dataset.groups, np.random.default_rng([seed, 0])
    if protocol.split == "kfold":
        return _folds(labels, groups, protocol.folds, seed)[fold]
    assert protocol.split == "random"
    if groups is None:
        return _stratified_split(labels, seed)
    quotas = _apportion(
        np.bincount(labels), math.ceil(TEST_FRACTION * len(labels)), np.random.RandomState(seed)
    )
    if not (tested := whole_groups(labels, groups, quotas, rng)).any():
        raise BenchError(f"{dataset.title} has no group to test on without losing a class: {_UNGROUP}")
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def _folds(labels: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> list[Any]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    if groups is None:
        return list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(labels, labels))
    # Before scikit-learn 1.8, this splitter's own shuffle undoes its stratification.
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class smaller than the folds.
        return list(StratifiedGroupKFold(folds).split(labels, labels, shuffled))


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
