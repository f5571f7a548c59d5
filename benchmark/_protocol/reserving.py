"""Which rows set the thresholds of a promise. They must be a fair sample of those to come."""

import numpy as np

from benchmark._data.dataset import Dataset
from benchmark._data.groups import identical_rows
from benchmark._errors import BenchError

NO_CLASS = -1  # The label of a reserved row that training could not spare. It counts as a miss and an error.
_MOST_COPIES = 0.02


def check_copies(dataset: Dataset) -> None:
    """Identical rows count as one, which is wrong if new samples will repeat them."""
    if dataset.groups is None or (alike := identical_rows(dataset.views)) is None:
        return
    if (copies := len(alike) - alike.max() - 1) > _MOST_COPIES * len(alike):
        raise BenchError(
            f"{copies} of the {len(alike)} rows of {dataset.title} repeat another, and a promise depends "
            "on why. If they are copies, remove them. If they are separate samples that happen to agree, "
            "say group = false in a card, or give groups=False to the classifier's fit"
        )


def fair_sample(groups: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Flags for the rows of that share of the groups, drawn with no regard to class or size.

    A stratified draw would pass over the rarest classes and the largest groups, which are often the hardest.
    """
    units = np.random.default_rng([seed, 3]).permutation(np.unique(groups))
    return np.isin(groups, units[: max(1, round(fraction * len(units)))])


def indispensable(labels: np.ndarray, groups: np.ndarray, drawn: np.ndarray) -> list[int]:
    """Those of the `drawn` rows' groups without which a class would have no row to train on."""
    needed: list[int] = []
    for label in np.setdiff1d(labels, labels[~drawn]):
        if not np.isin(having := groups[labels == label], needed).any():
            needed.append(having[0])
    return needed
