"""The tables and figures that are kept beside the shipped results."""

import logging
from collections.abc import Sequence
from pathlib import Path

from benchmark._analysis.loading import Loaded, load
from benchmark._analysis.rows import STANDARD, Row
from benchmark._paper import contents, paper
from benchmark._paper.coverage import PaperScope
from benchmark._plugins import loading
from benchmark._report.choices import ReportOptions
from benchmark._report.document import Chart, Section, Table
from benchmark._report.render import plain_text
from benchmark._report.render.images import rendered
from benchmark._report.writer import save, table_files

log = logging.getLogger("benchmark")


def tables(reference: Path) -> dict[str, bytes]:
    """The files of `tables/` by name. They depend on nothing but the packed results in `reference`."""
    return _table_files(_sections(_shipped(reference)))


def write(reports: Path, own: Loaded | None) -> None:
    """Rewrite `tables/`, and each of `figures/` that can be drawn. `own` supplies per-row predictions."""
    shipped = _shipped(reports / "reference")
    sections = _sections(shipped)
    files = _table_files(sections)
    for path in (reports / "tables").glob("*"):
        if path.suffix in (".md", ".csv", ".tex") and path.name not in files:
            path.unlink()
    _save(reports / "tables", files)

    drawable = [name for name, item in paper.ITEMS.items() if own and _can_redraw(item, own, shipped)]
    from_rows = _sections(own, drawable) if own and drawable else []
    charts = {
        o.name: o for section in (*from_rows, *sections) for o in section.outputs if isinstance(o, Chart)
    }
    images = {f"{name}.png": rendered(chart).png for name, chart in charts.items()}
    captions = {f"{name}.md": plain_text.markdown_figure(chart).encode() for name, chart in charts.items()}
    if any(name.startswith("figure6-") for name in charts):  # The datasets that stand in can change.
        for path in (reports / "figures").glob("figure6-*"):
            path.unlink()
    _save(reports / "figures", images | captions)


def _shipped(reference: Path) -> Loaded:
    loading.load(kinds=["scenario"])  # For their descriptions.
    return load(None, reference)


def _can_redraw(item: paper.Item, own: Loaded, shipped: Loaded) -> bool:
    """Whether `own` has predictions for every shipped cell of a per-row figure, so that none is lost."""
    rows = [
        Row.of(method, variant.settings, STANDARD) for method in item.methods for variant in item.variants
    ]
    return item.per_row and all(
        own.results.cell(row, dataset).finished or not shipped.results.cell(row, dataset).finished
        for row in rows
        for dataset in item.datasets
    )


def _sections(loaded: Loaded, items: Sequence[str] = ()) -> list[Section]:
    return contents.sections(PaperScope(loaded, ReportOptions(Path("results"), items=items)))


def _table_files(sections: Sequence[Section]) -> dict[str, bytes]:
    found = {s.title: [output for output in s.outputs if isinstance(output, Table)] for s in sections}
    files = {
        name: data for part in found.values() for table in part for name, data in table_files(table, True)
    }
    index = ["# Tables", "", "Generated from `../reference`. Each is also here as CSV and LaTeX."]
    for title, part in found.items():
        index += ["", f"## {title}", ""] * bool(part)
        index += [f"- [{table.name}]({table.name}.md): {plain_text.escaped(table.title)}" for table in part]
    return files | {"README.md": "\n".join([*index, ""]).encode()}


def _save(folder: Path, files: dict[str, bytes]) -> None:
    save(folder, files)
    log.info("Wrote %d files in %s", len(files), folder)
