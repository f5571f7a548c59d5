"""The three ways to lay out a table's entries. Each gives arguments of `Ledger.table`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from benchmark._report.document import Entry, Line


@dataclass(frozen=True)
class Parts:
    stub: Mapping[str, Line]  # The title of each column of labels -> its entry for each row.
    axes: Sequence[str]  # What each level of the headings names, the outermost first.
    headings: Sequence[Line]  # [measurements][levels]
    columns: Sequence[Line]  # [measurements][rows]
    breaks: Sequence[int]  # The rows that start a group.
    groups: Mapping[int, str]  # The titles of some of those groups.


def rows_down(parts: Parts) -> dict[str, Any]:
    *above, header = zip(*parts.headings, strict=True)
    return {
        "header": [*parts.stub, *header],
        "lines": [list(line) for line in zip(*parts.stub.values(), *parts.columns, strict=True)],
        "headings": [[*[Entry()] * len(parts.stub), *line] for line in above],
        "stub": len(parts.stub),
        "breaks": parts.breaks,
        "groups": parts.groups,
    }


def rows_across(parts: Parts) -> dict[str, Any]:
    lines: list[Line] = []
    breaks, previous = [], list[Entry]()
    for headings, column in zip(parts.headings, parts.columns, strict=True):
        repeated = max(n for n in range(len(headings)) if headings[:n] == previous[:n])
        if lines and len(headings) > 1 and not repeated:
            breaks.append(len(lines))
        lines.append([*[Entry()] * repeated, *headings[repeated:], *column])
        previous = headings
    labels = next(iter(parts.stub.values()))
    starts = [max(start for start in (0, *parts.breaks) if start <= i) for i in range(len(labels))]
    titles = [*[Entry()] * len(parts.axes), *(Entry(parts.groups.get(start, "")) for start in starts)]
    return {
        "header": [*parts.axes, *labels],
        "lines": lines,
        "headings": [titles] if parts.groups else [],
        "stub": len(parts.axes),
        "breaks": breaks,
        "methods_across": True,
    }


def stacked(parts: Parts) -> dict[str, Any]:
    """A block of rows for each outermost heading."""
    lines: list[Line] = []
    breaks = []
    for title, members in groupby(zip(parts.headings, parts.columns, strict=True), lambda pair: pair[0][0]):
        headings, columns = zip(*members, strict=True)
        block = rows_down(replace(parts, headings=[line[1:] for line in headings], columns=columns))
        breaks.append(len(lines))
        lines += [[Entry() if i else title, *line] for i, line in enumerate(block["lines"])]
    return {
        "header": [parts.axes[0], *block["header"]],
        "lines": lines,
        "headings": [[Entry(), *line] for line in block["headings"]],
        "stub": 1 + block["stub"],
        "breaks": breaks[1:],
        "label": 1,
    }
