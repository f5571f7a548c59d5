"""Tables for a terminal, as Markdown and as CSV."""

import io
import re
import textwrap
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import click
from tabulate import SEPARATING_LINE, tabulate

from benchmark._analysis.spreadsheet import write_csv
from benchmark._report.document import Chart, Entry, Section, Table

_PROSE_WIDTH = 48
_PARAGRAPH_WIDTH = 110


def one_line(text: str) -> str:
    """Without line breaks or control characters, which would move a cursor or end a table's line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def places_note(table: Table) -> str:
    places = {entry.place for line in table.lines for entry in line}
    if 1 not in places:
        return ""
    return "The best is in bold" + (" and the second best is underlined." if 2 in places else ".")


def terminal(table: Table, width: int | None = None) -> str:
    """With a `width`, it is for a screen: split to fit, and with the best in bold."""
    letters = table.letters

    def text(entry: Entry) -> str:
        shown = one_line(entry.shown()) + ("*" if entry.place == 1 else "")
        shown = click.style(shown, bold=True) if width and entry.place == 1 else shown
        return shown + (f" ({entry.lettered(letters)})" if entry.marks else "")

    grid = [[text(entry) for entry in line] for line in (table.flat_header, *table.lines)]
    widths = [max(len(click.unstyle(cell)) for cell in column) + 4 for column in zip(*grid, strict=True)]
    parts = []
    for columns in table.column_groups(widths, width or sum(widths)):
        header, *lines = [
            [textwrap.fill(line[c], _PROSE_WIDTH) if c in table.prose else line[c] for c in columns]
            for line in grid
        ]
        body: list[Any] = []
        for i, line in enumerate(lines):
            if i in table.breaks and not table.prose:
                body.append(SEPARATING_LINE)
            if i in table.groups:
                body.append([one_line(table.groups[i]), *[""] * (len(line) - 1)])
            body.append(line)
        parts.append(tabulate(body, header, disable_numparse=True))
    notes = ["* Best."] if places_note(table) else []
    notes += [f"({letter}) {mark}" for mark, letter in letters.items()]
    caption = textwrap.fill(one_line(table.caption), min(width or _PARAGRAPH_WIDTH, _PARAGRAPH_WIDTH))
    return "\n".join(
        [one_line(table.title), caption, "", "\n\n".join(parts), *map(one_line, [*notes, *table.remarks])]
    )


def markdown(table: Table, level: int = 1) -> str:
    letters = table.letters

    def text(entry: Entry) -> str:
        shown = escaped(entry.shown())
        shown = {1: f"**{shown}**", 2: f"<ins>{shown}</ins>"}.get(1 if entry.is_ours else entry.place, shown)
        return shown + (f"<sup>{entry.lettered(letters)}</sup>" if entry.marks else "")

    header, *lines = [[text(entry) for entry in line] for line in (table.flat_header, *table.lines)]
    for i, title in sorted(table.groups.items(), reverse=True):
        lines.insert(i, [f"*{escaped(title).strip()}*", *[""] * (len(header) - 1)])
    alignment = ["left" if table.is_text(column) else "right" for column in range(len(header))]
    notes = [f"<sup>{letter}</sup> {escaped(mark)}" for mark, letter in letters.items()]
    blocks = [
        f"{'#' * level} {escaped(table.title)}",
        escaped(f"{table.caption} {places_note(table)}".strip()),
        tabulate(lines, header, "pipe", disable_numparse=True, colalign=alignment),
        "\n".join(f"- {note}" for note in [*notes, *map(escaped, table.remarks)]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_figure(chart: Chart, level: int = 1) -> str:
    image = f"![{chart.name}]({chart.name}.png)"
    blocks = [f"{'#' * level} {escaped(chart.title)}", image, *map(escaped, [chart.caption, *chart.hints])]
    return "\n\n".join(blocks) + "\n"


def markdown_document(sections: Sequence[Section], remarks: Sequence[str]) -> str:
    blocks = ["# Results\n", *(escaped(remark) + "\n" for remark in remarks)]
    for section in sections:
        blocks.append(f"## {section.title}\n")
        for output in section.outputs:
            if isinstance(output, Chart):
                blocks.append(markdown_figure(output, 3))
            else:
                blocks.append(markdown(output, 3))
    return "\n".join(blocks)


def escaped(text: str) -> str:
    """Brackets are harmless unless a parenthesis follows, and so is an underscore inside a word."""
    text = re.sub(r"[\\`*|~$#]|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def csv(table: Table) -> str:
    stream = io.StringIO()
    write_csv(stream, records(table))
    return stream.getvalue()


def records(table: Table, empty: float | None = None) -> list[list[Any]]:
    """A header and then the lines: numbers in full, columns for spreads and p-values, and marks in words.

    With `empty`, that stands for each missing number, and the reason moves to the notes.
    """
    spreads = {c for line in table.lines for c, entry in enumerate(line) if entry.spread is not None}
    tested = {c for line in table.lines for c, entry in enumerate(line) if entry.p is not None}
    header, names = table.flat_header, []
    for c, entry in enumerate(header):
        names.append(entry.text)
        names += [f"{entry.text} {word}" for word, has in (("std", spreads), ("p", tested)) if c in has]
    rule = "oracle (optimistic)" if table.rule == "oracle" else table.rule
    seeds = table.seeds[0] if len(table.seeds) == 1 else " or ".join(map(str, table.seeds))
    context = {name: value for name, value in (("selection", rule), ("seeds", seeds)) if value}
    context |= {"group": ""} if table.groups else {}
    rows: list[list[Any]] = [[*names, *context, "notes"]]
    above: list[str] = []
    for i, line in enumerate(table.lines):
        # Leading labels that are left out because they repeat those above are written out here.
        repeated = len(list(takewhile(lambda entry: not entry.text, line[: min(table.stub, len(above))])))
        above = [*above[:repeated], *(entry.text for entry in line[repeated : table.stub])]
        if table.groups and (i in table.groups or i in table.breaks):
            context["group"] = table.groups.get(i, "")
        cells: list[Any] = []
        notes = list(table.marks)
        for c, entry in enumerate(line):
            where = "" if c < table.stub else f"{header[c].text}: "
            if entry.value is not None:
                cells.append(_rounded(entry.value, entry))
            elif c < table.stub or empty is None:
                cells.append(above[c] if c < table.stub else entry.text)
            else:
                cells.append(empty)
                notes.append(f"{where}{entry.text}.")
            if c in spreads:
                cells.append((empty or "") if entry.spread is None else _rounded(entry.spread, entry))
            if c in tested:
                cells.append((empty or "") if entry.p is None else float(f"{entry.p:.6g}"))
            notes += [where + mark for mark in (*header[c].marks, *entry.marks)]
        rows.append([*cells, *context.values(), " ".join(notes)])
    return rows


def _rounded(number: float, entry: Entry) -> float:
    return round(number, entry.digits + 2) + 0.0 if entry.digits else round(number)
