"""Reading the results that a report needs, and putting the report on disk."""

import logging
import shutil
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark._analysis.catalog import load_metrics
from benchmark._analysis.filters import Filters
from benchmark._analysis.loading import Loaded, load
from benchmark._analysis.packed import reference_folder
from benchmark._errors import unknown
from benchmark._plugins import loading
from benchmark._protocol.protocol import RULES
from benchmark._report.choices import ReportOptions
from benchmark._report.document import Chart, Output, Section, Table
from benchmark._report.leaderboard import Leaderboard, leaderboard
from benchmark._report.output_folder import OutputFolder
from benchmark._report.render import latex, page, plain_text
from benchmark._report.scope import Scope

log = logging.getLogger("benchmark")

_MOST_LISTED = 8


def read_results(options: ReportOptions, allow_empty: bool = False) -> Loaded:
    if options.selection not in RULES:
        raise unknown("selection rule", options.selection, RULES)
    load_metrics(options.plugins)
    loading.load(kinds=["condition", "scenario"])  # For their names and descriptions.
    return load(
        Path(options.results),
        reference_folder() if options.reference else None,
        Filters(options.methods, options.datasets, options.seeds, options.epochs, options.scenarios),
        bins=options.bins,
        rule=options.selection,
        allow_empty=allow_empty,
    )


def write_sections(
    folder: OutputFolder,
    scope: Scope,
    sections: Sequence[Section],
    remarks: Sequence[str],
    items: Sequence[str],
) -> None:
    """Write each table and figure, and the documents of them all. LaTeX that is there stays current."""
    sections = _named_apart(sections, {"report", *folder.spec_items})
    with_latex = scope.options.latex or any(name.endswith(".tex") for name in folder.own_files)
    files = _files(sections, leaderboard(scope), [*scope.loaded.left_out, *remarks], with_latex)
    folder.write(dict(files), items)
    _log_files(folder.path, sections, with_latex)
    for remark in remarks:
        log.warning("%s", plain_text.one_line(remark))


def for_terminal(tables: Sequence[Table]) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    return "\n\n".join(plain_text.terminal(table, width) for table in tables)


def files_of(output: Output, with_latex: bool) -> dict[str, bytes]:
    if isinstance(output, Table):
        contents = {"md": plain_text.markdown(output).encode(), "csv": plain_text.csv(output).encode()}
    else:
        contents = {"pdf": output.image.pdf, "png": output.image.png}
    if with_latex:
        contents["tex"] = (
            latex.table(output) if isinstance(output, Table) else latex.figure(output)
        ).encode()
    return {f"{output.name}.{suffix}": content for suffix, content in contents.items()}


def _named_apart(sections: Sequence[Section], reserved: Collection[str]) -> list[Section]:
    """A user's metric or condition may have the name of another table, and so may an item of a spec."""
    taken = Counter(list(reserved))

    def renamed(output: Output) -> Output:
        taken[output.name] += 1
        return (
            output if taken[output.name] == 1 else replace(output, name=f"{output.name}_{taken[output.name]}")
        )

    ours_first = sorted(sections, key=lambda section: section.item in ("conditions", "scenarios", "metrics"))
    named = {section.item: list(map(renamed, section.outputs)) for section in ours_first}
    return [replace(section, outputs=named[section.item]) for section in sections]


def _files(
    sections: Sequence[Section], board: Leaderboard | None, remarks: Sequence[str], with_latex: bool
) -> Iterator[tuple[str, bytes]]:
    outputs = [output for section in sections for output in section.outputs]
    for output in outputs:
        yield from files_of(output, with_latex).items()
    images = {each.name: (each.image.png, each.image.inches) for each in outputs if isinstance(each, Chart)}
    yield "index.html", page.page(board, sections, images, remarks).encode()
    yield "report.md", plain_text.markdown_document(sections, remarks).encode()
    if with_latex:
        yield "report.tex", latex.document(sections).encode()


def _log_files(out: Path, sections: Sequence[Section], with_latex: bool) -> None:
    tex, documents = (", .tex", "report.md and report.tex") if with_latex else ("", "report.md")
    log.info("Wrote %s, and beside it %s", out / "index.html", documents)
    for kind, label in ((Table, f"tables (.md, .csv{tex})"), (Chart, f"figures (.pdf, .png{tex})")):
        names = [
            output.name for section in sections for output in section.outputs if isinstance(output, kind)
        ]
        if len(names) > _MOST_LISTED:
            log.info("  %d %s", len(names), label)
        elif names:
            log.info("  %s: %s", label, " ".join(names))
