"""A dataset's rows on their way into one training: split, then scenario, then any hold-out."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from benchmark._api.holding_out import hold_out
from benchmark._api.rows import Rows
from benchmark._data import Dataset
from benchmark._data.groups import grouping
from benchmark._errors import BenchError
from benchmark._pipeline.spoiling import Faulty, Spoiler, Unmeetable, apply_scenario
from benchmark._plugins.damage import Damage
from benchmark._plugins.entries import MethodEntry, ScenarioEntry
from benchmark._protocol import reserving
from benchmark._protocol.promise import Promise
from benchmark._protocol.protocol import HELD_OUT_FRACTION, Protocol
from benchmark._protocol.splits import stored_parts, train_and_test
from benchmark._protocol.unit_space import raw_rows

_SEEDS = 2**32
_no_rows = partial(np.arange, 0)


@dataclass(frozen=True, eq=False)
class Parts:
    """The parts are positions in `rows`, so that the seeds of a stack share one copy of the data."""

    dataset: Dataset
    rows: Rows  # In raw units.
    numbers: np.ndarray  # [rows]: each one's row number in the dataset, or −1 if a scenario made it.
    train: np.ndarray
    held_out: np.ndarray  # For the `validation` rule and calibration. It may be empty.
    test: np.ndarray  # Empty for a model that is fitted to be used.
    seed: int
    known: np.ndarray  # The classes that the method is built for: all, but in an open set.
    promise: Promise = field(default_factory=Promise)
    reserved: np.ndarray = field(default_factory=_no_rows)  # For its thresholds, and nothing else.
    forfeited: np.ndarray = field(default_factory=_no_rows)  # Drawn for them too, but given back to training.
    scenario: str = ""

    @property
    def untested(self) -> np.ndarray:
        return np.concatenate([self.train, self.held_out, self.reserved])

    def local_labels(self, positions: np.ndarray) -> np.ndarray:
        """Numbered among the known classes, as the method numbers them."""
        return np.searchsorted(self.known, self.rows.labels[positions])

    def groups(self, positions: np.ndarray) -> np.ndarray | None:
        """A scenario's copies of a row are in its group. In grouped data, its new rows form one group."""
        numbers = self.numbers[positions]
        if self.dataset.groups is not None:
            return np.where(numbers < 0, -1, self.dataset.groups[numbers])
        return grouping(np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers).tolist())

    def witnesses(self) -> Rows:
        """One random row of each group drawn for the promise, since a threshold needs independent rows."""
        drawn = np.random.default_rng([self.seed, 2]).permutation(np.append(self.reserved, self.forfeited))
        drawn = drawn[np.unique(_units(self, drawn), return_index=True)[1]]
        rows = self.rows.take(drawn)
        return replace(rows, labels=np.where(np.isin(drawn, self.forfeited), reserving.NO_CLASS, rows.labels))

    def spoiler(self, test: Rows | None = None) -> Spoiler:
        """Holding rows out changes no condition. Training rows come in the dataset's order.

        A caller that has taken the `test` rows already can save a second copy.
        """
        training = self.untested
        ordered = training[np.lexsort((training, self.numbers[training]))]
        items = self.dataset.raw_at(self.numbers[self.test])
        return Spoiler(self.rows, ordered, test or self.rows.take(self.test), self.seed, items)


def takes_absent(entry: MethodEntry, promise: Promise) -> bool:
    """Whether absent views need no --impute: the method takes a mask, or a promise allows for their fill."""
    return bool(entry.cls.uses_mask or promise)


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
    held_out = stored_parts(dataset)[1] if protocol.split == "given" else train[:0]
    run_seed, known = (seed + fold * 1_000_003) % _SEEDS, np.arange(len(dataset.class_names))
    parts = Parts(dataset, rows, numbers, train, held_out, test, run_seed, known)
    if scenario:
        parts = _under(scenario, parts)
    parts = _reserving(parts, protocol.promise, seed, shares=True)
    if not len(parts.held_out) and (trial or protocol.validation or protocol.calibrated):
        fraction = protocol.tuning_fraction if trial else protocol.validation or HELD_OUT_FRACTION
        parts = _holding_out(parts, fraction, seed)
    if trial:
        return replace(parts, held_out=train[:0], test=parts.held_out, promise=Promise(), reserved=train[:0])
    return parts


def _units(parts: Parts, positions: np.ndarray) -> np.ndarray:
    return positions if (groups := parts.groups(positions)) is None else groups


def _without(positions: np.ndarray, others: np.ndarray) -> np.ndarray:
    return positions[~np.isin(positions, others)]


def _holding_out(parts: Parts, fraction: float, seed: int) -> Parts:
    kept, held = hold_out(parts.rows.labels[parts.train], fraction, seed, parts.groups(parts.train))
    return replace(parts, train=parts.train[kept], held_out=parts.train[held])


def _reserving(parts: Parts, promise: Promise, seed: int, shares: bool) -> Parts:
    """A promise takes its rows first, so that no trial, epoch or temperature is chosen with them.

    A stored validation part serves if none of its groups is trained on. It gives half if it `shares` them.
    """
    if not promise:
        return parts
    pool, end = parts.untested, len(parts.train)
    groups, drawn, needed = _units(parts, pool), np.arange(len(pool)) >= end, np.zeros(len(pool), bool)
    if len(np.unique(groups[end:])) < 2 or np.isin(groups[end:], groups[:end]).any():
        drawn = reserving.fair_sample(groups, HELD_OUT_FRACTION, seed)
        needed = np.isin(
            groups, reserving.indispensable(parts.rows.labels[parts.train], groups[:end], drawn[:end])
        )
    elif shares:
        drawn[end:] = reserving.fair_sample(groups[end:], 0.5, seed)
    reserved = pool[drawn & ~needed]
    train, held_out = _without(parts.train, reserved), _without(parts.held_out, reserved)
    return replace(
        parts, train=train, held_out=held_out, promise=promise, reserved=reserved, forfeited=pool[needed]
    )


def _under(scenario: Damage[ScenarioEntry], parts: Parts) -> Parts:
    """A stored validation part is spoilt as training rows are, but apart, so none of it reaches them."""
    clean, known = parts.rows, parts.known
    spoilt = list(apply_scenario(scenario, clean.take(parts.train), clean.take(parts.test), parts.seed))
    sources = [parts.train, parts.test]
    if len(parts.held_out):
        spoilt.append(
            apply_scenario(scenario, clean.take(parts.held_out), clean.take(parts.test), parts.seed)[0]
        )
        sources.append(parts.held_out)
    pieces, origins = zip(*spoilt, strict=True)
    numbers = np.concatenate([np.where(o < 0, -1, s[o]) for s, o in zip(sources, origins, strict=True)])
    views = [np.concatenate(view) for view in zip(*(piece.views for piece in pieces), strict=True)]
    rows = raw_rows(views, np.concatenate([piece.labels for piece in pieces]))
    train, test, held_out = np.split(np.arange(len(numbers)), np.cumsum([len(o) for o in origins[:2]]))
    if not np.isin(rows.labels, known).all():
        raise Faulty(scenario, f"returned labels outside 0 to {known[-1]}, which are the dataset's classes")
    if scenario.entry.open_set:
        known = np.unique(rows.labels[train])
    held_out = held_out[np.isin(rows.labels[held_out], known)]
    if not np.isin(rows.labels[test], known).any():
        raise Unmeetable(f"the scenario {scenario.name} leaves no test row of a known class")
    if len(parts.held_out) and not len(held_out):
        raise Unmeetable(f"the scenario {scenario.name} leaves no validation row of a known class")
    return Parts(
        parts.dataset, rows, numbers, train, held_out, test, parts.seed, known, scenario=scenario.name
    )


def unsplit(dataset: Dataset, seed: int, calibrate: bool = False, promise: Promise | None = None) -> Parts:
    """Every row is for training, less those that calibrate or keep a promise."""
    if promise:  # The runner does this once for all the splits of a dataset.
        reserving.check_copies(dataset)
    numbers = np.arange(len(dataset.labels))
    train, held = numbers, numbers[:0]
    if (calibrate or promise) and (stored := dataset.given_validation) is not None:
        train, held = numbers[~stored], numbers[stored]
        if lost := np.setdiff1d(dataset.labels, dataset.labels[train]).tolist():
            raise BenchError(
                f"{dataset.title} has class {dataset.class_names[lost[0]]!r} only in its validation part, "
                "which --calibrate, --coverage and --risk hold out: move some of its rows, or leave those out"
            )
    rows, known = raw_rows(dataset.views, dataset.labels), np.arange(len(dataset.class_names))
    parts = Parts(dataset, rows, numbers, train, held, numbers[:0], seed, known)
    parts = _reserving(parts, promise or Promise(), seed, shares=calibrate)
    if not calibrate:
        return replace(parts, train=np.union1d(parts.train, parts.held_out), held_out=numbers[:0])
    return parts if len(parts.held_out) else _holding_out(parts, HELD_OUT_FRACTION, seed)
