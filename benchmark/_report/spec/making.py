"""From a spec to its files, or for Python to a DataFrame or a figure."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas

from benchmark._errors import BenchError, unknown
from benchmark._report import writer
from benchmark._report.choices import ReportOptions
from benchmark._report.document import Chart, Output, Table
from benchmark._report.output_folder import OutputFolder
from benchmark._report.render import latex, plain_text
from benchmark._report.scope import Scope
from benchmark._report.spec.bibliography import bibliography
from benchmark._report.spec.building import with_topics
from benchmark._report.spec.expanding import expanded
from benchmark._report.spec.paragraph import paragraph
from benchmark._report.spec.reading import Source, kind_of, read_spec
from benchmark._report.spec.schema import BIBLIOGRAPHY, PROTOCOL, Item
from benchmark._report.spec.topic import Topic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("benchmark")

File = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class MadeTable:
    """One table, with the contents of its .csv, .tex and .md files."""

    frame: pandas.DataFrame  # Indexed by the rows' titles. An entry without a value is NaN.
    latex: str
    markdown: str

    def _repr_markdown_(self) -> str:
        return self.markdown


def write_spec(file: Path, options: ReportOptions) -> str:
    """Write the spec's items, its bibliography and its protocol, and return the terminal's text."""
    spec, scope = read_spec(file), _scope(options)
    made = [pair for item in spec.items for pair in _made(file, item, scope)]
    if not made:
        raise BenchError(f"{file}: no stored run fits any of its items")
    topics, outputs = [topic for topic, _ in made], [output for _, output in made]
    name, count = Counter(output.name.lower() for output in outputs).most_common(1)[0]
    if count > 1:
        raise BenchError(
            f"{file}: {count} items are named {name!r}, and would write the same files: rename one"
        )
    methods = dict.fromkeys(row.method for topic in topics for row in topic.rows)
    datasets = dict.fromkeys(dataset for topic in topics for dataset, _ in topic.places)
    titled = scope.for_item(None, topics[0].by_name({k: v for k, v in spec.titles.items() if k[-1:] != "*"}))
    files = {
        name: content
        for output in outputs
        for name, content in writer.files_of(output, with_latex=True).items()
    }
    files[f"{BIBLIOGRAPHY}.bib"] = bibliography(scope.results, methods, datasets).encode()
    files[f"{PROTOCOL}.tex"] = paragraph(titled, [topic.ledger for topic in topics]).encode()
    OutputFolder(options.folder, file.resolve()).write(files)
    log.info("Wrote in %s: %s", options.folder, " ".join(files))
    _log_hints(outputs)
    return writer.for_terminal([output for output in outputs if isinstance(output, Table)])


def make_table(
    spec: Source,
    name: str | None = None,
    *,
    results: File = "results",
    reference: bool = False,
    plugins: Sequence[File] = (),
) -> MadeTable:
    """One table of a spec, as `bench report --spec` makes it. No file is written.

    `spec` is the path of a TOML file, the same as a dict, or a dict of one table's keys. `name` chooses among
    several tables. `plugins` are the files that define your own metrics.
    """
    table = _one("table", spec, name, _options(results, reference, plugins))
    assert isinstance(table, Table)
    header, *lines = plain_text.records(table, empty=float("nan"))
    labels = [line[: table.stub] for line in lines]
    index = pandas.MultiIndex.from_tuples(map(tuple, labels), names=header[: table.stub])
    frame = pandas.DataFrame(
        [line[table.stub :] for line in lines],
        index if table.stub > 1 else index.get_level_values(0),
        header[table.stub :],
    )
    return MadeTable(frame, latex.table(table), plain_text.markdown(table))


def make_figure(
    spec: Source,
    name: str | None = None,
    *,
    results: File = "results",
    reference: bool = False,
    plugins: Sequence[File] = (),
) -> "Figure":
    """One figure of a spec, at its printed size. The arguments are those of `make_table`."""
    from benchmark._report.render.images import as_figure

    chart = _one("figure", spec, name, _options(results, reference, plugins))
    assert isinstance(chart, Chart)
    return as_figure(chart.draw)


def _options(results: File, reference: bool, plugins: File | Sequence[File]) -> ReportOptions:
    files = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    return ReportOptions(Path(results), reference=reference, plugins=list(map(Path, files)))


def _one(kind: str, source: Source, name: str | None, options: ReportOptions) -> Output:
    if isinstance(source, Mapping) and not source.keys() & {"table", "figure"}:
        source = {kind: [{"name": name or kind, **source}]}
    items = [item for item in read_spec(source).items if kind_of(item) == kind]
    if not items:
        raise BenchError(f"the spec has no [[{kind}]]")
    scope = _scope(options)
    named = {
        each.name: each.model_copy(update={"each": []}) for item in items for each in expanded(item, scope)
    }
    if name is None and len(named) > 1:
        raise BenchError(f"the spec has several {kind}s: name one of {', '.join(named)}")
    if name is not None and name not in named:
        raise unknown(kind, name, named)
    outputs = [o for key, item in named.items() if name in (None, key) for _, o in _made(source, item, scope)]
    if not outputs:
        raise BenchError(f"no stored run fits the {kind}")
    _log_hints(outputs)
    return outputs[0]


def _scope(options: ReportOptions) -> Scope:
    """Each item has its own selection rule, so none may keep a shipped run out."""
    return Scope(writer.read_results(replace(options, selection="last")), options, for_paper=True)


def _made(source: Source, item: Item, scope: Scope) -> list[tuple[Topic, Output]]:
    try:
        return list(with_topics(item, scope))
    except BenchError as error:
        file = "" if isinstance(source, Mapping) else f"{source}: "
        raise BenchError(plain_text.one_line(f"{file}{kind_of(item)} {item.name!r}: {error}")) from None


def _log_hints(outputs: Sequence[Output]) -> None:
    for hint in dict.fromkeys(hint for output in outputs for hint in output.hints):
        log.warning("%s", plain_text.one_line(hint))
