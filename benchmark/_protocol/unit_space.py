"""The min-max space of the training rows, in which conditions and scenarios work.

Rows go back to raw units afterwards, so every method sees the same rows whatever its own scaling.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmark._api.rows import Rows
from benchmark._protocol.scaling import ViewScaler


def raw_rows(views: Sequence[np.ndarray], labels: np.ndarray) -> Rows:
    """In raw units an empty cell is NaN, and an absent view is one whose cells are all empty."""
    return Rows(tuple(views), labels, presence(views))


def presence(views: Sequence[np.ndarray]) -> np.ndarray:
    """bool [rows, views]"""
    present = np.stack([~np.isnan(view[:, 0]) for view in views], 1)
    for column, view in zip(present.T, views, strict=True):
        column[~column] = ~np.isnan(view[~column]).all(1)
    return present


class UnitSpace:
    def __init__(self, training_views: Iterable[np.ndarray]) -> None:
        self.scalers = [ViewScaler.fit(view, "minmax") for view in training_views]

    def on_demand(self, raw: Rows, positions: np.ndarray) -> Rows:
        """`enter(raw.take(positions))`, with views that can only be indexed by rows, or deeply copied."""
        views: Any = tuple(_OnDemand(*pair, positions) for pair in zip(self.scalers, raw.views, strict=True))
        return Rows(views, raw.labels[positions], raw.present[positions], _origin=np.arange(len(positions)))

    def enter(self, raw: Rows) -> Rows:
        views = tuple(s.transform(view, np.float64) for s, view in zip(self.scalers, raw.views, strict=True))
        return Rows(views, raw.labels, raw.present, _origin=np.arange(len(raw.labels)))

    def leave(self, changed: Rows, given: Rows, raw: Rows, origin: np.ndarray | None = None) -> Rows:
        """`changed` in raw units. It was made from `given`, which is `enter(raw)`, from its rows `origin`."""
        views = []
        for v, (scaler, view) in enumerate(zip(self.scalers, changed.views, strict=True)):
            before, original = (x.views[v] if origin is None else x.views[v][origin] for x in (given, raw))
            hidden = ~changed.present[:, v]
            if view is before:
                restored = original
            else:
                with np.errstate(over="ignore"):
                    restored = view * scaler.scale + scaler.offset
                np.copyto(restored, original, where=view == before)  # To the bit.
            if (revealed := ~hidden & ~presence([restored])[:, 0]).any():
                restored = np.where(revealed[:, None], scaler.mean, restored)
            views.append(np.where(hidden[:, None], np.nan, restored) if hidden.any() else restored)
        return replace(changed, views=tuple(views), _origin=None)


@dataclass(frozen=True, eq=False)
class _OnDemand:
    """Stands in for a scaled view of the training rows, which would be the peak of a run's memory."""

    scaler: ViewScaler
    raw: np.ndarray
    positions: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.scaler.transform(self.raw[self.positions[rows]], np.float64)

    def __deepcopy__(self, _: object) -> np.ndarray:
        return self[:]


def origins(changed: Rows, given: Rows) -> np.ndarray:
    """For each of the `changed` rows, the position of the `given` row that it came from, or −1."""
    count, origin = len(changed.labels), changed._origin
    if origin is None or len(origin) != count or origin.max(initial=0) >= len(given.labels):
        origin = np.arange(count) if count == len(given.labels) else np.full(count, -1)
    pairs = zip(changed.views, given.views, strict=True)
    intact = (origin >= 0) & np.all([(new == old[origin]).all(1) for new, old in pairs], 0)
    if intact.all():
        return origin
    # A plugin may have picked rows by indexing the arrays itself. Whole rows decide first, then any view.
    origin, every = origin.copy(), range(len(given.views))
    for views, unsure in ((every, ~intact), *(([v], None) for v in every)):
        wanted = np.flatnonzero(origin < 0 if unsure is None else unsure)
        rows = defaultdict(list)
        for row in range(len(given.labels)) if len(wanted) else ():
            rows[_text(given, views, row)].append(row)
        for row in wanted.tolist():
            if alike := rows.get(_text(changed, views, row)):
                origin[row] = next((r for r in alike if given.labels[r] == changed.labels[row]), alike[0])
                alike.append(alike.pop(alike.index(origin[row])))  # Equal rows take turns.
    return origin


def _text(rows: Rows, views: Sequence[int], row: int) -> bytes:
    return b"".join(rows.views[v][row].tobytes() for v in views)
