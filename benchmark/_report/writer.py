"""Making a report and putting it on disk."""

import logging
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmark._analysis.loading import Filters, load, reference_folder
from benchmark._errors import BenchError, unknown
from benchmark._protocol.protocol import RULES
from benchmark._report import contents, gaps, planning
from benchmark._report.model import Chart, Section, Table
from benchmark._report.options import ReportOptions
from benchmark._report.render import latex, page, text
from benchmark._report.scope import Scope
from benchmark._report.tables import overview

log = logging.getLogger("benchmark")


def write_report(options: ReportOptions) -> str:
    if options.selection not in RULES:
        raise unknown("selection rule", options.selection, RULES)
    loaded = load(
        Path(options.results),
        reference_folder() if options.reference else None,
        Filters(options.methods, options.datasets, options.seeds, options.epochs),
        bins=options.bins,
        rule=options.selection,
        allow_empty=bool(options.items) and not planning.needs(options.items),
    )
    loaded.require_rule(options.selection)
    scope = Scope(loaded, options)
    sections = contents.sections(scope)
    remarks = gaps.remarks(scope, sections)
    sections = [section for section in sections if section.outputs]
    if metric := scope.metric:
        printed = overview.main_table(scope, metric)
        if not printed:
            raise BenchError(f"none of these runs has the metric {metric}: choose another")
        sections = _including(sections, printed[0])
    else:
        whole = scope.items == planning.item_names(["all"])
        chosen = [section for section in sections if not whole or section.item in ("accuracy", "u-ece")]
        printed = [output for section in chosen for output in section.outputs if isinstance(output, Table)]

    out = Path(options.out or Path(options.results) / "report")
    files = dict(_files(sections, [*loaded.left_out, *remarks], options.latex))
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
    _log_files(out, sections, options.latex)
    for remark in remarks:
        log.warning("%s", text.one_line(remark))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    return "\n\n".join(text.terminal(table, width) for table in printed)


def table_files(table: Table, with_latex: bool) -> Iterator[tuple[str, bytes]]:
    yield f"{table.name}.md", text.markdown(table).encode()
    yield f"{table.name}.csv", text.csv(table).encode()
    if with_latex:
        yield f"{table.name}.tex", latex.table(table).encode()


def _including(sections: list[Section], table: Table) -> list[Section]:
    """`table` takes the place of the one of its name, which may have fewer rows, or else comes first."""
    if not any(output.name == table.name for section in sections for output in section.outputs):
        return [Section(table.name, table.title, [table]), *sections]
    return [
        Section(s.item, s.title, [table if o.name == table.name else o for o in s.outputs]) for s in sections
    ]


def _files(
    sections: Sequence[Section], remarks: Sequence[str], with_latex: bool
) -> Iterator[tuple[str, bytes]]:
    images = {}
    for output in (output for section in sections for output in section.outputs):
        if isinstance(output, Table):
            yield from table_files(output, with_latex)
            continue
        from benchmark._report.render.images import rendered  # Matplotlib is slow to import.

        image = rendered(output)
        images[output.name] = (image.png, image.inches)
        yield f"{output.name}.png", image.png
        yield f"{output.name}.pdf", image.pdf
        if with_latex:
            yield f"{output.name}.tex", latex.figure(output).encode()
    yield "index.html", page.page(sections, images, remarks).encode()
    yield "report.md", text.markdown_document(sections, remarks).encode()
    if with_latex:
        yield "report.tex", latex.document(sections).encode()


def _log_files(out: Path, sections: Sequence[Section], with_latex: bool) -> None:
    tex = ", .tex" * with_latex
    log.info("Wrote %s, and beside it report.md%s", out / "index.html", " and report.tex" * with_latex)
    for kind, label in ((Table, f"tables (.md, .csv{tex})"), (Chart, f"figures (.pdf, .png{tex})")):
        names = [
            output.name for section in sections for output in section.outputs if isinstance(output, kind)
        ]
        if names:
            line = f"  {label}: {' '.join(names)}"
            log.info("%s", textwrap.fill(line, 110, subsequent_indent="    ", break_on_hyphens=False))
