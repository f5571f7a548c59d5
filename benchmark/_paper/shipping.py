"""The tables and figures that are kept beside the shipped results: those that some page links to."""

import logging
import re
from pathlib import Path

from benchmark._analysis.loading import load
from benchmark._errors import BenchError
from benchmark._paper import contents, paper
from benchmark._plugins import loading
from benchmark._report.choices import ReportOptions
from benchmark._report.document import Chart, Output, Table
from benchmark._report.render import plain_text
from benchmark._report.writer import files_of

log = logging.getLogger("benchmark")

_INDEX = "tables/README.md"
_INTRODUCTION = """\
# Tables

These are generated from `../reference`, with each method both as released and tuned.
`bench report --reference --latex` writes every table and figure, also as CSV and LaTeX.
"""


def linked(reports: Path) -> list[str]:
    """The paths within `reports` that the pages in it, beside it and in docs/ link to."""
    pages = [*reports.glob("*.md"), *reports.parent.glob("*.md"), *reports.parent.glob("docs/*.md")]
    links = r"\]\([\w./]*?\b((?:tables|figures)/[\w.-]+)[)#]"
    return sorted({path for page in pages for path in re.findall(links, page.read_text(encoding="utf-8"))})


def files(reports: Path) -> dict[str, bytes]:
    """By their paths within `reports`. They depend on nothing but its packed results."""
    loading.load(kinds=["condition", "scenario"])  # For their descriptions.
    loaded, options = load(None, reports / "reference"), ReportOptions(Path("results"))
    sections = contents.sections(*contents.scopes(loaded, options, list(paper.ITEMS)))
    outputs = {output.name: output for section in sections for output in section.outputs}
    found, index = {}, [_INTRODUCTION]
    for path in (path for path in linked(reports) if path != _INDEX):
        name, output = Path(path).name, outputs.get(Path(path).stem)
        if not (output and name in (formats := _formats(output))):
            raise BenchError(f"a page links to {path}, which the shipped results do not give")
        found[path] = formats[name]
        if isinstance(output, Table):
            index.append(f"- [{name}]({name}): {plain_text.escaped(output.title)}")
    return found | {_INDEX: "\n".join([*index, ""]).encode()}


def write(reports: Path) -> None:
    wanted = files(reports)
    for path in (*reports.glob("tables/*"), *reports.glob("figures/*")):
        is_generated = path.suffix in (".md", ".csv", ".tex", ".png", ".pdf")
        if is_generated and path.relative_to(reports).as_posix() not in wanted:
            path.unlink()
    for name, content in wanted.items():
        (reports / name).parent.mkdir(exist_ok=True)
        (reports / name).write_bytes(content)
    log.info("Wrote %d tables and figures in %s", len(wanted), reports)


def _formats(output: Output) -> dict[str, bytes]:
    found = files_of(output, with_latex=True)
    if isinstance(output, Chart):
        found[f"{output.name}.md"] = plain_text.markdown_figure(output).encode()
    return found
