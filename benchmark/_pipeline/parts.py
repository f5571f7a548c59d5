"""A dataset's rows on their way into one training: split, then scenario, then any hold-out."""

from dataclasses import dataclass

import numpy as np

from benchmark._api.holding_out import hold_out
from benchmark._api.rows import Rows
from benchmark._data import Dataset
from benchmark._pipeline.spoiling import Faulty, Spoiler, Unmeetable, apply_scenario
from benchmark._plugins.damage import Damage
from benchmark._plugins.entries import ScenarioEntry
from benchmark._protocol.protocol import HELD_OUT_FRACTION, Protocol
from benchmark._protocol.splits import train_and_test
from benchmark._protocol.unit_space import raw_rows

_SEEDS = 2**32


@dataclass(frozen=True, eq=False)
class Parts:
    """The three parts are positions in `rows`, so that the seeds of a stack share one copy of the data."""

    dataset: Dataset
    rows: Rows  # In raw units.
    numbers: np.ndarray  # [rows]: each one's row number in the dataset, or −1 if a scenario made it.
    train: np.ndarray
    held_out: np.ndarray  # Empty unless the protocol validates or calibrates.
    test: np.ndarray  # Empty for a model that is fitted to be used.
    seed: int
    known: np.ndarray  # The classes that the method is built for: all, but in an open set.

    def local_labels(self, positions: np.ndarray) -> np.ndarray:
        """Numbered among the known classes, as the method numbers them."""
        return np.searchsorted(self.known, self.rows.labels[positions])

    def groups(self, positions: np.ndarray) -> np.ndarray | None:
        return _groups(self.dataset, self.numbers[positions])

    def spoiler(self) -> Spoiler:
        """Holding rows out changes no condition. Training rows come in the dataset's order."""
        training = np.concatenate([self.train, self.held_out])
        ordered = training[np.lexsort((training, self.numbers[training]))]
        return Spoiler(self.rows.take(ordered), self.rows.take(self.test), self.seed)


def split(
    dataset: Dataset,
    protocol: Protocol,
    seed: int,
    fold: int = 0,
    trial: bool = False,
    scenario: Damage[ScenarioEntry] | None = None,
) -> Parts:
    """The parts of one run. A tuning `trial` is scored on training rows and never sees the test rows."""
    rows, numbers = raw_rows(dataset.views, dataset.labels), np.arange(len(dataset.labels))
    train, test = train_and_test(dataset, protocol, seed, fold)
    run_seed, known = (seed + fold * 1_000_003) % _SEEDS, np.arange(len(dataset.class_names))
    if scenario:
        spoilt, origins = zip(
            *apply_scenario(scenario, rows.take(train), rows.take(test), run_seed), strict=True
        )
        numbers = np.concatenate(
            [np.where(o < 0, -1, p[o]) for p, o in zip((train, test), origins, strict=True)]
        )
        views = [np.concatenate(pair) for pair in zip(*(part.views for part in spoilt), strict=True)]
        rows = raw_rows(views, np.concatenate([part.labels for part in spoilt]))
        train, test = np.split(np.arange(len(numbers)), [len(origins[0])])
        if not np.isin(rows.labels, known).all():
            raise Faulty(
                scenario, f"returned labels outside 0 to {known[-1]}, which are the dataset's classes"
            )
        known = np.unique(rows.labels[train]) if scenario.entry.open_set else known
        if not np.isin(rows.labels[test], known).any():
            raise Unmeetable(f"the scenario {scenario.name} leaves no test row of a known class")
    held_out = train[:0]
    if trial or protocol.validation or protocol.calibrated:
        fraction = protocol.tuning_fraction if trial else protocol.validation or HELD_OUT_FRACTION
        kept, held = hold_out(rows.labels[train], fraction, seed, _groups(dataset, numbers[train]))
        train, held_out, test = (
            (train[kept], held_out, train[held]) if trial else (train[kept], train[held], test)
        )
    return Parts(dataset, rows, numbers, train, held_out, test, run_seed, known)


def unsplit(dataset: Dataset, seed: int, calibrate: bool = False) -> Parts:
    """Every row is for training, less those held out to calibrate."""
    numbers = np.arange(len(dataset.labels))
    train, held = numbers, numbers[:0]
    if calibrate:
        train, held = hold_out(dataset.labels, HELD_OUT_FRACTION, seed, dataset.groups)
    rows, known = raw_rows(dataset.views, dataset.labels), np.arange(len(dataset.class_names))
    return Parts(dataset, rows, numbers, train, held, numbers[:0], seed, known)


def _groups(dataset: Dataset, numbers: np.ndarray) -> np.ndarray | None:
    """Rows that a scenario made up form one group."""
    return None if dataset.groups is None else np.where(numbers < 0, -1, dataset.groups[numbers])
