"""Who writes files into a folder of reports, and how the files of a release that kept no index are known.

The LaTeX that is written with an index has none of these marks, so a user's copy of it is never replaced.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

REPORT = "report"
CURVES = "curves "  # The figure's name follows.
SPEC = "spec "  # The spec's path follows.
_UNSURE = ""  # It may be a user's copy of one of ours, so it may be replaced but is never removed.
_DOCUMENT = re.compile(
    rb"% Floats stay where they are, in order.*\\begin{document}\s+"
    rb"((\\section\*|\\input){[^\n]*}\s+|No results\.\s+)*\\end{document}\s*$",
    re.DOTALL,
)


def recognised(folder: Path) -> Iterator[tuple[Path, str]]:
    """The files that have the marks of ours, each with its author."""

    def read(name: str) -> bytes:
        return (folder / name).read_bytes() if (folder / name).is_file() else b""

    has_report = b"<title>tmur-bench results</title>" in read("index.html")
    documents = {
        "index.html": has_report,
        "report.md": has_report and read("report.md").startswith(b"# Results\n"),
        "report.tex": has_report and bool(_DOCUMENT.search(read("report.tex"))),
    }
    yield from ((folder / name, REPORT) for name, is_ours in documents.items() if is_ours)
    of_spec = [
        name for name in ("protocol.tex", "bench.bib") if read(name).startswith(b"% Written by bench report")
    ]
    yield from ((folder / name, SPEC) for name in of_spec)

    titles = {file.stem: read(file.name).partition(b"\n")[0] for file in folder.glob("*.md")}
    uses = Counter(titles.values())
    for stem in {*titles, *(file.stem for file in folder.glob("*.png"))}:
        latex = read(f"{stem}.tex")
        if b"\n|:-" in read(f"{stem}.md") and b",notes\n" in read(f"{stem}.csv"):
            names = [f"{stem}.md", f"{stem}.csv"]
            is_original = uses[titles[stem]] == 1 or f"{{tab:{stem}}}".encode() in latex
        elif _is_our_figure(read(f"{stem}.png"), read(f"{stem}.pdf")):
            names = [f"{stem}.png", f"{stem}.pdf"]
            is_original = f"{{{stem}.pdf}}".encode() in latex or f"![{stem}]".encode() in read("report.md")
        else:
            continue
        if has_float := b"% Needs \\usepackage{" in latex:
            names.append(f"{stem}.tex")
        if is_original and of_spec and has_float and f"{{{stem}.tex}}".encode() not in read("report.tex"):
            author = SPEC
        else:
            author = REPORT if is_original and has_report else _UNSURE
        yield from ((folder / name, author) for name in names)


def _is_our_figure(png: bytes, pdf: bytes) -> bool:
    """Ours lack the date and the name of the software, which Matplotlib writes by default."""
    return bool(png) and b"Software" not in png and b"Matplotlib" in pdf and b"/CreationDate" not in pdf
