"""Tables and figures, apart from any output format. Their text is plain, and renderers escape it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, product
from string import ascii_lowercase
from typing import TYPE_CHECKING

from benchmark._analysis.marks import BLANK as BLANK
from benchmark._analysis.numbers import printed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from benchmark._report.render.images import Image


@dataclass(frozen=True)
class Entry:
    """Text, or a number with an optional spread."""

    text: str = ""
    value: float | None = None
    spread: float | None = None
    digits: int = 2
    signed: bool = False
    marks: tuple[str, ...] = ()  # Footnotes, in full.
    place: int = 0  # 1 for the best, 2 for the second best.
    is_measured: bool = False  # Whether it stands for runs, and so has all of their marks.
    is_current: bool = True  # Whether it may enter a mean.
    competes: bool = True  # Whether it may be given a place.
    p: float | None = None  # Of its test against another entry.
    latex: str = ""  # Raw LaTeX that stands for `text`.
    is_ours: bool = False  # The title of the row that is to stand out.

    @property
    def number(self) -> str:
        """The value as printed."""
        return "" if self.value is None else printed(self.value, self.digits, self.signed)

    def shown(self, separator: str = " ± ") -> str:
        if self.value is None:
            return self.text
        return self.number + ("" if self.spread is None else separator + printed(self.spread, self.digits))

    def marked(self, *marks: str) -> "Entry":
        return replace(self, marks=tuple(dict.fromkeys([*self.marks, *marks])))

    def lettered(self, letters: Mapping[str, str]) -> str:
        """The letters of its footnotes, in the table's order."""
        return ",".join(letter for mark, letter in letters.items() if mark in self.marks)


Line = list[Entry]


@dataclass(frozen=True)
class Typesetting:
    """What only LaTeX uses."""

    label: str = ""  # By default from the name.
    title: str = ""  # Raw LaTeX that stands for the title.
    wide: bool | None = None  # Whether it spans both columns of a page. By default, if it needs them.
    for_paper: bool = False  # For a manuscript: in one piece where possible, and clear of its caption.


@dataclass(frozen=True)
class Table:
    name: str  # The stem of its files.
    title: str
    caption: str
    header: Line
    lines: Sequence[Line]
    stub: int = 1  # How many leading columns label a line. They repeat when a wide table is split.
    breaks: Collection[int] = ()  # The lines that start a group.
    notes: Sequence[str] = ()
    rule: str = ""  # The selection rule, if it has just one.
    seeds: Sequence[int] = ()  # How many are behind an unmarked entry. Columns may differ.
    prose: Collection[int] = ()  # The columns of running text.
    marks: Sequence[str] = ()  # Footnotes that hold for every measured entry.
    hints: Sequence[str] = ()  # Commands that complete the table. LaTeX keeps them out of print.
    headings: Sequence[Line] = ()  # Lines above the header. Equal neighbours share one heading.
    groups: Mapping[int, str] = field(default_factory=dict)  # Line -> the title of the group that it starts.
    symbols: Mapping[str, str] = field(default_factory=dict)  # Footnote -> its sign, in place of a letter.
    typesetting: Typesetting = Typesetting()

    @property
    def remarks(self) -> list[str]:
        """The notes that have no letter."""
        return [*self.marks, *self.notes, *self.hints]

    @property
    def letters(self) -> dict[str, str]:
        """Footnote -> its letter, in reading order."""
        marks = dict.fromkeys(m for line in (self.header, *self.lines) for entry in line for m in entry.marks)
        lettered = dict(zip([m for m in marks if m not in self.symbols], _letters(), strict=False))
        return lettered | {mark: symbol for mark, symbol in self.symbols.items() if mark in marks}

    @property
    def flat_header(self) -> Line:
        """The header with the headings written into it, for formats in which nothing spans columns."""
        return [
            replace(column[-1], text=" / ".join(entry.text for entry in column if entry.text))
            for column in zip(*self.headings, self.header, strict=True)
        ]

    def is_text(self, column: int) -> bool:
        return column < self.stub or column in self.prose

    def column_groups(self, widths: Sequence[int], limit: int) -> list[list[int]]:
        """The columns of each part of the table, in as few and as even parts as fit in `limit`."""
        stub, rest = list(range(self.stub)), list(range(self.stub, len(self.header)))
        limit = max(limit, sum(widths[: self.stub]) + limit // 2)  # Long labels cannot be helped.
        groups = [stub + rest]
        for parts in range(1, len(rest) + 1):
            size = -(-len(rest) // parts)
            groups = [stub + rest[start : start + size] for start in range(0, len(rest), size)]
            if self.prose or all(sum(widths[column] for column in group) <= limit for group in groups):
                break
        return groups


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    draw: Callable[[], "Figure"]
    hints: Sequence[str] = ()  # Commands that complete the figure.
    typesetting: Typesetting = Typesetting(wide=True)

    @cached_property
    def image(self) -> "Image":
        from benchmark._report.render.images import rendered  # Matplotlib is slow to import.

        return rendered(self.draw)


Output = Table | Chart


@dataclass(frozen=True)
class Section:
    item: str
    title: str
    outputs: Sequence[Output]


def with_places(entries: Sequence[Entry], better: int, most: int = 2) -> Line:
    """Mark the best and, among three or more, the second best. Values that print alike are tied."""
    shown = {i: float(e.number) for i, e in enumerate(entries) if e.value is not None and e.competes}
    if not better or len(shown) < 2:
        return list(entries)
    leaders = sorted(set(shown.values()), reverse=better > 0)[: min(most, len(shown) - 1)]
    return [
        replace(entry, place=leaders.index(shown[i]) + 1) if shown.get(i) in leaders else entry
        for i, entry in enumerate(entries)
    ]


def with_places_by_column(lines: Sequence[Line], better: Sequence[int]) -> list[Line]:
    columns = [
        with_places(column, way) for column, way in zip(zip(*lines, strict=True), better, strict=False)
    ]
    return [list(line) for line in zip(*columns, strict=True)]


def _letters() -> Iterator[str]:
    for length in count(1):
        yield from map("".join, product(ascii_lowercase, repeat=length))
