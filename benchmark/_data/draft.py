"""A dataset as its files hold it: roles are assigned, but nothing is oriented, aligned or checked yet.

Every piece remembers where it came from, so that a later check can name the place.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmark._data.layout import ViewSpec


@dataclass(frozen=True, eq=False)
class Axis:
    word: str  # What a message calls a position on it: "line", "row" or "column".
    numbers: np.ndarray  # The positions in the file, counted from 1.
    names: np.ndarray | None = None  # Sample IDs or feature names.
    automatic: bool = False  # The names are an index that pandas or R wrote, not ones that a person chose.
    gaps: tuple[tuple[int, int], ...] = ()  # Rows of empty cells that were skipped: (position, line).

    @classmethod
    def plain(cls, word: str, length: int) -> "Axis":
        return cls(word, np.arange(1, length + 1))

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, positions: Any) -> "Axis":
        names = None if self.names is None else self.names[positions]
        return replace(self, numbers=self.numbers[positions], names=names)

    def at(self, position: int) -> str:
        name = "" if self.names is None or self.automatic else str(self.names[position])[:60]
        return f"{self.word} {self.numbers[position]}" + (f" ({name})" if name else "")


@dataclass(frozen=True, eq=False)
class Block:
    """One view."""

    name: str
    place: str  # The variable or file.
    values: Any  # Numbers, dense or sparse, or a table's cells as text.
    rows: Axis
    columns: Axis
    samples_in: str | None = None  # Where it is known rather than to be worked out.
    pick: tuple[str, ...] = ()  # A card's choice of columns.
    decimal: str | None = None
    listed_features: tuple[str, ...] = ()  # Names from a separate file.
    mask: str = ""  # The mask that hid some of its rows.
    groups: tuple["Column", ...] = ()  # Columns of its table that may group its rows.
    raw: ViewSpec | None = (
        None  # Until it is encoded, a raw view is one column that numbers `Mention`s from 1.
    )

    def transposed(self) -> "Block":
        return replace(self, values=self.values.T, rows=self.columns, columns=self.rows, groups=())

    def take_rows(self, positions: np.ndarray) -> "Block":
        if np.array_equal(positions, np.arange(len(self.rows))):
            return self
        return replace(self, values=self.values[positions], rows=self.rows.take(positions))

    def take_columns(self, positions: Any) -> "Block":
        values = self.values if isinstance(self.values, np.ndarray) else self.values.tocsc()
        columns = self.columns
        if columns.names is None and len(self.listed_features) == len(columns):
            columns = replace(columns, names=np.array(self.listed_features))
        return replace(self, values=values[:, positions], columns=columns.take(positions), listed_features=())

    def feature(self, column: int) -> str:
        """What a card calls a feature: its name or, if it has none, `view:number`."""
        if self.columns.names is not None and not self.columns.automatic and self.columns.names[column]:
            return str(self.columns.names[column])
        if len(self.listed_features) == len(self.columns):
            return self.listed_features[column]
        return f"{self.name}:{self.columns.numbers[column]}"

    def at(self, row: int, column: int) -> str:
        places = [self.rows.at(row), self.columns.at(column)]
        return ", ".join([self.place, *(places[::-1] if self.rows.word == "column" else places)])


@dataclass(frozen=True, eq=False)
class Column:
    """One value per sample: labels, IDs, groups or sides of a split."""

    place: str
    values: np.ndarray
    rows: Axis
    name: str = ""  # As a card calls it.

    @classmethod
    def plain(cls, place: str, values: np.ndarray, name: str = "") -> "Column":
        return cls(place, values.ravel(), Axis.plain("row", values.size), name)

    def take(self, positions: np.ndarray) -> "Column":
        return replace(self, values=self.values[positions], rows=self.rows.take(positions))

    def at(self, row: int) -> str:
        return f"{self.place}, {self.rows.at(row)}"


@dataclass
class Part:
    """All the samples, or one side of a split that is stored as separate variables or files."""

    name: str | None = None  # "train", "validation" or "test".
    views: list[Block] = field(default_factory=list)
    masks: list[Block] = field(default_factory=list)  # No views, but they may say which are present.
    labels: Column | None = None
    label_copies: list[Column] = field(default_factory=list)  # They must agree with `labels`.
    ids: Column | None = None
    groups: list[Column] = field(default_factory=list)  # Those that may group the rows.
    splits: list[Column] = field(default_factory=list)  # One from each file that has one. They must agree.

    @property
    def may_lack_views(self) -> bool:
        return self.name in ("validation", "test")


class Mention(NamedTuple):
    """A cell of a raw view."""

    text: str
    folder: Path  # Its table's.
    column: str  # As a message calls them.
    row: str


@dataclass
class Account:
    """What was decided while reading."""

    notes: list[str] = field(default_factory=list)  # Told on every load.
    reading: list[str] = field(default_factory=list)  # Told by `inspect`.
    unread_splits: list[str] = field(default_factory=list)  # Places that are named like a split.
    mentions: list[Mention] = field(default_factory=list)
