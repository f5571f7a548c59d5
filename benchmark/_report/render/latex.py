"""Booktabs tables that need only the packages booktabs and graphicx, and a document of all of them."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import groupby

from benchmark._report.document import Chart, Entry, Line, Section, Table
from benchmark._report.render.plain_text import one_line, places_note

_PAGE_CHARACTERS = 130  # What fits across two columns in a small font, after slight shrinking.
_MOST_CHARACTERS = 175  # Shrunk to two columns, these are still about six points high.
_COLUMN_CHARACTERS = 58
_PAGE_LINES = 48
_PROSE_LINES = 24

_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # After \\ they would be its arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "²": "$^2$",
    "°": r"$^\circ$",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "\xa0": "~",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    "…": r"\ldots{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\rightarrow$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "≠": r"$\neq$",
    "·": r"$\cdot$",
    "∞": r"$\infty$",
    "ℓ": r"$\ell$",
    "µ": r"$\mu$",
    **dict(
        zip(
            "ßæÆœŒøØłŁı",
            (rf"\{n}{{}}" for n in ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i")),
            strict=True,
        )
    ),
    **{
        letter: "$\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda") + "$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{
        letter: "$\\" + unicodedata.name(letter).split()[-1].title().replace("Lamda", "Lambda") + "$"
        for letter in "ΓΔΘΛΞΠΣΦΨΩ"
    },
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def escaped(text: str) -> str:
    """ASCII that pdflatex prints as `text`. A character that its fonts lack appears as its code point."""
    text = unicodedata.normalize("NFC", one_line(text))
    return "".join(
        "-{}" if text[i : i + 2] == "--" else _character(character) for i, character in enumerate(text)
    )


def _character(character: str) -> str:
    if character in _SPECIAL or character.isascii():
        return _SPECIAL.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    base, accent = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{base}}}"
    return f"(U+{ord(character):04X})"


def table(source: Table) -> str:
    """One float, or several if the table is too wide or too long for a page."""
    grid = [source.header, *source.lines]
    widths = [max(len(e.shown("±")) + len(e.marks) for e in column) + 2 for column in zip(*grid, strict=True)]
    for_paper = source.typesetting.for_paper
    groups = source.column_groups(widths, _MOST_CHARACTERS if for_paper else _PAGE_CHARACTERS)
    widest = max(sum(widths[c] for c in group) for group in groups)
    is_wide = source.typesetting.wide
    if is_wide is None:
        is_wide = bool(source.prose) or widest > _COLUMN_CHARACTERS
    label = source.typesetting.label or f"tab:{source.name}"
    parts = [(columns, lines) for columns in groups for lines in _line_groups(source)]
    floats = []
    for number, (columns, lines) in enumerate(parts, 1):
        part = f" (part {number} of {len(parts)})" if len(parts) > 1 else ""
        environment = "table*" if is_wide else "table"
        floats += [
            rf"\begin{{{environment}}}[tp]",
            r"\centering",
            _caption(source, part, places_note(source)),
            rf"\label{{{label}{f'-{number}' if number > 1 else ''}}}",
            *([r"\smallskip"] if for_paper else []),
            r"\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *_tabular(source, columns, lines),
            "}",
            *_notes(source, columns, lines),
            rf"\end{{{environment}}}",
            "",
        ]
    comments = [f"% {one_line(hint)}" for hint in source.hints]
    return "\n".join([r"% Requires \usepackage{booktabs,graphicx}.", *comments, *floats])


def _caption(source: Table | Chart, part: str = "", last: str = "") -> str:
    title = (source.typesetting.title.strip() or escaped(source.title).strip()) + part
    stop = "" if title.endswith((".", "?", "!")) else "."
    return rf"\caption{{{title}{stop} {escaped(f'{source.caption} {last}'.strip())}}}"


def _line_groups(source: Table) -> list[range]:
    """Even runs of lines that fit on a page. They end at a break where one is near."""
    total, most = len(source.lines), _PROSE_LINES if len(source.prose) > 1 else _PAGE_LINES
    groups, start = [], 0
    while total - start > most:
        even = -(-(total - start) // -(-(total - start) // most))
        near = [i for i in source.breaks if start + most // 3 <= i <= start + most]
        end = min(near, key=lambda i: abs(i - start - even), default=start + even)
        groups.append(range(start, end))
        start = end
    return [*groups, range(start, total)]


def _tabular(source: Table, columns: Sequence[int], lines: range) -> list[str]:
    letters = source.letters
    lengths = {c: max(len(line[c].text) for line in source.lines) for c in source.prose}
    shares = {c: length**0.7 for c, length in lengths.items() if sum(lengths.values()) > _COLUMN_CHARACTERS}

    def kind(column: int) -> str:
        if column in shares:
            longest_word = max(
                len(word) for line in source.lines for word in escaped(line[column].text).split(" ")
            )
            width = max(0.68 * shares[column] / sum(shares.values()), min(0.4, longest_word / 100))
            return rf"p{{{width:.2f}\linewidth}}"
        return "l" if source.is_text(column) else "c"

    def text(line: Line) -> str:
        cells = [(r"\raggedright " if c in shares else "") + _entry(line[c], letters) for c in columns]
        return " & ".join(cells) + (r" \tabularnewline" if shares else r" \\")

    body = []
    for i in lines:
        if i == lines[0] or i in source.breaks:
            body.append(r"\midrule")
        if i in source.groups:
            body.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{escaped(source.groups[i])}}}}} \\")
        body.append(text(source.lines[i]))
    begin = rf"\begin{{tabular}}{{{''.join(map(kind, columns))}}}"
    head = [*_headings(source, columns), text(source.header)]
    return [begin, r"\toprule", *head, *body, r"\bottomrule", r"\end{tabular}%"]


def _headings(source: Table, columns: Sequence[int]) -> list[str]:
    """Each heading spans the neighbours that agree on it and on all above it."""
    lines: list[str] = []
    for level, headings in enumerate(source.headings):
        paths = [tuple(line[c] for line in source.headings[: level + 1]) for c in columns]
        cells, rules, start = [], "", 1
        for _, run in groupby(paths):
            heading, span = headings[columns[start - 1]], len(list(run))
            cells.append(rf"\multicolumn{{{span}}}{{c}}{{{_entry(heading, {})}}}")
            if heading.text:
                rules += rf"\cmidrule(lr){{{start}-{start + span - 1}}}"
            start += span
        lines += filter(None, [" & ".join(cells) + r" \\", rules])
    return lines


def _entry(entry: Entry, letters: Mapping[str, str]) -> str:
    text = escaped(entry.text if entry.value is None else entry.shown("±").replace("-", "−"))
    text = f"{{{entry.latex}}}" if entry.latex else text
    if text.startswith("("):  # After \midrule, booktabs would take it for an argument.
        text = "{}" + text
    text = {1: rf"\textbf{{{text}}}", 2: rf"\underline{{{text}}}"}.get(
        1 if entry.is_ours else entry.place, text
    )
    if not entry.marks:
        return text
    mark = rf"\textsuperscript{{{escaped(entry.lettered(letters))}}}"
    is_symbol = not any(letters[each].isalpha() for each in entry.marks)
    return text + (rf"\rlap{{\kern0.5pt{mark}}}" if is_symbol else mark)  # A symbol keeps the digits in line.


def _notes(source: Table, columns: Sequence[int], lines: range) -> list[str]:
    used = {
        m
        for line in (source.header, *(source.lines[i] for i in lines))
        for c in columns
        for m in line[c].marks
    }
    notes = [
        rf"\textsuperscript{{{escaped(letter)}}}\,{escaped(m)}"
        for m, letter in source.letters.items()
        if m in used
    ]
    notes += map(escaped, [*source.marks, *source.notes])
    if not notes:
        return []
    return [r"\par\smallskip", r"\parbox{\linewidth}{\scriptsize\raggedright", "\\par\n".join(notes) + "}"]


def figure(chart: Chart) -> str:
    environment = "figure*" if chart.typesetting.wide else "figure"
    lines = [
        *(f"% {one_line(hint)}" for hint in chart.hints),
        rf"\begin{{{environment}}}[tp]",
        r"\centering",
        rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{\includegraphics{{{chart.name}.pdf}}}}",
        _caption(chart),
        rf"\label{{{chart.typesetting.label or f'fig:{chart.name}'}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join([r"% Requires \usepackage{graphicx}.", *lines, ""])


def document(sections: Sequence[Section]) -> str:
    """It reads the other files from its own folder."""
    lines = [
        r"\documentclass[a4paper]{article}",
        r"\usepackage[margin=18mm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\setlength{\belowcaptionskip}{6pt}",
        r"% Each float stays under its heading.",
        r"\makeatletter",
        r"\newcommand{\inplace}[1]{\par\addvspace{14pt}\noindent\minipage{\linewidth}\def\@captype{#1}}",
        r"\renewenvironment{table}[1][]{\inplace{table}}{\endminipage\par}",
        r"\renewenvironment{table*}[1][]{\inplace{table}}{\endminipage\par}",
        r"\renewenvironment{figure*}[1][]{\inplace{figure}}{\endminipage\par}",
        r"\makeatother",
        r"\raggedbottom",
        r"\begin{document}",
    ]
    for section in sections:
        lines += [rf"\section*{{{escaped(section.title)}}}"]
        lines += [rf"\input{{{output.name}.tex}}" for output in section.outputs]
    if not sections:
        lines.append("No results.")
    return "\n".join([*lines, r"\end{document}", ""])
