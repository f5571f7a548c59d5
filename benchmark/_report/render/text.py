"""Tables for a terminal, as Markdown and as CSV."""

import io
import re
import textwrap
from collections.abc import Mapping, Sequence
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
        shown = one_line(entry.shown()) + "*" * (entry.place == 1)
        shown = click.style(shown, bold=True) if width and entry.place == 1 else shown
        return shown + (f" ({entry.lettered(letters)})" if entry.marks else "")

    grid = [[text(entry) for entry in line] for line in (table.header, *table.lines)]
    widths = [max(len(click.unstyle(cell)) for cell in column) + 4 for column in zip(*grid, strict=True)]
    parts = []
    for columns in table.column_groups(widths, width or sum(widths)):
        header, *lines = [
            [textwrap.fill(line[c], _PROSE_WIDTH) if c in table.prose else line[c] for c in columns]
            for line in grid
        ]
        body: list[Any] = []
        for i, line in enumerate(lines):
            body += [SEPARATING_LINE] * (i in table.breaks and not table.prose) + [line]
        parts.append(tabulate(body, header, disable_numparse=True))
    notes = ["* Best."] * bool(places_note(table)) + [
        f"({letter}) {mark}" for mark, letter in letters.items()
    ]
    caption = textwrap.fill(one_line(table.caption), min(width or _PARAGRAPH_WIDTH, _PARAGRAPH_WIDTH))
    return "\n".join(
        [one_line(table.title), caption, "", "\n\n".join(parts), *map(one_line, [*notes, *table.remarks])]
    )


def markdown(table: Table, level: int = 1) -> str:
    letters = table.letters

    def text(entry: Entry) -> str:
        shown = escaped(entry.shown())
        shown = {1: f"**{shown}**", 2: f"<ins>{shown}</ins>"}.get(entry.place, shown)
        return shown + (f"<sup>{entry.lettered(letters)}</sup>" if entry.marks else "")

    header, *lines = [[text(entry) for entry in line] for line in (table.header, *table.lines)]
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
    return f"{'#' * level} {escaped(chart.title)}\n\n{image}\n\n{escaped(chart.caption)}\n"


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
    """Numbers in full, a column for each spread, and the marks in words."""
    spreads = {c for line in table.lines for c, entry in enumerate(line) if entry.spread is not None}
    header = [
        name
        for c, entry in enumerate(table.header)
        for name in [entry.text, *[f"{entry.text} std"] * (c in spreads)]
    ]
    rule = table.rule + " (optimistic)" * (table.rule == "oracle")
    context = {name: value for name, value in (("selection", rule), ("seeds", table.seeds)) if value}
    rows: list[list[Any]] = [[*header, *context, "notes"]]
    above: Mapping[int, str] = {}
    for line in table.lines:
        # A label that is left out because it repeats the one above is written out here.
        above = {c: line[c].text or (above.get(c, "") if c == 0 else "") for c in range(table.stub)}
        cells: list[Any] = []
        notes = list(table.marks)
        for c, entry in enumerate(line):
            cells.append(above.get(c, entry.text) if entry.value is None else _rounded(entry.value, entry))
            cells += ["" if entry.spread is None else _rounded(entry.spread, entry)] * (c in spreads)
            where = "" if c < table.stub else f"{table.header[c].text}: "
            notes += [where + mark for mark in (*table.header[c].marks, *entry.marks)]
        rows.append([*cells, *context.values(), " ".join(notes)])
    stream = io.StringIO()
    write_csv(stream, rows)
    return stream.getvalue()


def _rounded(number: float, entry: Entry) -> float:
    return round(number, entry.digits + 2) + 0.0 if entry.digits else round(number)
