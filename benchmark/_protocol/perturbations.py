"""The corrupted test sets. They are defined in the training rows' min-max space and given in raw units,
so every method sees the same rows whatever its own scaling."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmark._protocol.scaling import ViewScaler

NOISE_LEVELS = (0.1, 1, 10)
STRENGTH_RANGES = (2, 5)
STRENGTH_DRAWS = 10
CONFLICT_FRACTION = 0.4
CONFLICT_NOISE_FRACTION = 0.1
CONFLICT_NOISE_LEVEL = 0.5
ONE_VIEW_NOISE_LEVEL = 1


@dataclass(frozen=True, eq=False)
class Condition:
    name: str
    views: Sequence[np.ndarray]  # Raw units.
    corrupted: np.ndarray  # bool [rows]
    factors: list[float] | None = None  # The views' factors, in a draw of view strength.


class Perturber:
    """Makes the conditions of one run, one at a time, so that only one is ever in memory."""

    def __init__(
        self, views: Sequence[np.ndarray], labels: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
    ) -> None:
        self._space = [ViewScaler.fit(view[train], "minmax") for view in views]
        self._clean = [scaler.filled(view[test]) for scaler, view in zip(self._space, views, strict=True)]
        self._seed = seed
        self._all_rows = np.ones(len(test), bool)
        # A class's donor is its first training row. A row's rival is the next class that has one.
        ordered = np.sort(train)
        classes, first = np.unique(labels[ordered], return_index=True)
        donors = ordered[first][np.searchsorted(classes, labels[test], side="right") % len(classes)]
        self._rivals = [scaler.filled(view[donors]) for scaler, view in zip(self._space, views, strict=True)]

    def clean(self) -> Condition:
        return Condition("clean", self._clean, ~self._all_rows)

    def conditions(self) -> Iterator[Condition]:
        yield self.clean()
        every_view = range(len(self._clean))
        for level in NOISE_LEVELS:
            yield self._noise(f"noise-{level}", level, every_view)
        for bound in STRENGTH_RANGES:
            yield from self._strength(f"strength-{bound}", bound)
        yield self._conflict("conflict")
        if len(self._clean) > 1:
            yield self._missing("missing-view")
            for view in every_view:
                yield self._noise(f"noisy-view-{view + 1}", ONE_VIEW_NOISE_LEVEL, [view])

    def _stream(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(name.encode())])

    def _noise(self, name: str, level: float, chosen: Sequence[int]) -> Condition:
        rng, views = self._stream(name), list(self._clean)
        for v in chosen:
            views[v] = views[v] + rng.standard_normal(views[v].shape, np.float32) * (
                level * self._space[v].scale
            )
        return Condition(name, views, self._all_rows)

    def _strength(self, name: str, bound: float) -> Iterator[Condition]:
        exponents = self._stream(name).uniform(-1, 1, (STRENGTH_DRAWS, len(self._clean)))
        for factors in float(bound) ** exponents:
            views = [
                space.offset + factor * (view - space.offset)
                for space, factor, view in zip(self._space, factors, self._clean, strict=True)
            ]
            yield Condition(name, views, self._all_rows, factors.tolist())

    def _conflict(self, name: str) -> Condition:
        rng, views = self._stream(name), [view.copy() for view in self._clean]
        corrupted = ~self._all_rows
        rows = len(corrupted)
        for row in rng.choice(rows, int(CONFLICT_NOISE_FRACTION * rows), replace=False):
            for v in rng.choice(len(views), rng.integers(len(views)), replace=False):
                views[v][row] += rng.normal(0, CONFLICT_NOISE_LEVEL * self._space[v].scale)
                corrupted[row] = True
        for row in rng.choice(rows, int(CONFLICT_FRACTION * rows), replace=False):
            v = rng.integers(len(views))
            views[v][row] = self._rivals[v][row]
            corrupted[row] = True
        return Condition(name, views, corrupted)

    def _missing(self, name: str) -> Condition:
        lost = self._stream(name).integers(len(self._clean), size=len(self._all_rows))
        views = [
            np.where((lost == v)[:, None], self._space[v].mean, view) for v, view in enumerate(self._clean)
        ]
        return Condition(name, views, self._all_rows)
