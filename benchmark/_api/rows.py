"""The rows that conditions and scenarios change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Rows:
    """Samples as NumPy arrays. Make changed ones with `dataclasses.replace` and `take`.

    A plugin gets the views in the min-max space of the training rows: there each feature runs from 0 to 1.
    An absent view holds the training rows' mean. To hide a view, set it to False in `present`.

    >>> rows = Rows((np.eye(3), np.ones((3, 2))), np.array([0, 1, 1]), np.ones((3, 2), bool))
    >>> rows.take(rows.labels == 1).views[0].tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    """

    views: tuple[np.ndarray, ...]  # Each float64 [rows, features].
    labels: np.ndarray  # int64 [rows], counted from 0.
    present: np.ndarray  # bool [rows, views]
    corrupted: np.ndarray | None = None  # bool [rows]: those that a condition hit. Default: those it changed.
    factors: Sequence[float] | None = None  # Numbers that a condition drew, to be kept with the run.
    _origin: np.ndarray | None = field(default=None, repr=False)  # [rows]: where `take` found each.

    def take(self, indices: ArrayLike) -> "Rows":
        """The rows at `indices`, which are positions or a boolean mask."""
        chosen = np.asarray(indices)
        chosen = chosen if chosen.size else chosen.astype(int)
        tracked = self._origin is not None and len(self._origin) == len(self.labels)
        return Rows(
            tuple(view[chosen] for view in self.views),
            self.labels[chosen],
            self.present[chosen],
            None if self.corrupted is None else self.corrupted[chosen],
            self.factors,
            self._origin[chosen] if self._origin is not None and tracked else None,
        )


def exact(level: float) -> Fraction:
    """A level as it was typed, so that 0.29 of 100 rows is 29 and not 28.999..."""
    return Fraction(repr(float(level)))
