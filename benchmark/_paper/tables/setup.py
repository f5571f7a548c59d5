"""The paper's tables that also show facts of the datasets, or settings."""

import logging

from benchmark import _data
from benchmark._analysis.catalog import metric_named
from benchmark._analysis.marks import NOT_RUN
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import value_text
from benchmark._data.builtin import locate
from benchmark._errors import BenchError
from benchmark._paper import paper, published
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import BLANK, Entry, Table
from benchmark._report.ledger import Ledger

log = logging.getLogger("benchmark")


def _datasets(scope: PaperScope, item: str) -> list[str]:
    return list(dict.fromkeys([*scope.wanted(item), *scope.datasets]))


def _caveats(scope: PaperScope) -> list[str]:
    infos = scope.results.datasets.items()
    return [f"{scope.dataset_title(name)}: {info.caveat.rstrip('.')}." for name, info in infos if info.caveat]


def dataset_statistics(scope: PaperScope) -> list[Table]:
    """Table 5, from the data that the runs saw. When it is asked for by name, local files are read too."""
    lines, absent = [], []
    for dataset in _datasets(scope, "table5"):
        shape = _shape(scope, dataset)
        title = Entry(scope.dataset_title(dataset))
        if shape:
            samples, classes, dims = shape
            counts = (Entry(value=count, digits=0) for count in (samples, len(dims), classes))
            lines.append([title, *counts, Entry(", ".join(map(str, dims)))])
        else:
            absent.append(title.text)
    if not lines:
        return []
    header = [Entry(text) for text in ("Dataset", "Samples", "Views", "Classes", "Features of each view")]
    fix = "bench datasets list says how to get them, and bench report table5 then reads them"
    hints = [f"Not read: {listed(absent)}; {fix}."] if absent else []
    title_text = "Datasets, as in the paper's Table 5"
    notes = _caveats(scope)
    return [
        Table("table5", title_text, "Read from the data.", header, lines, notes=notes, hints=hints, prose=[4])
    ]


def _shape(scope: PaperScope, name: str) -> tuple[int, int, list[int]] | None:
    if info := scope.results.datasets.get(name):
        return info.n_samples, len(info.class_names), info.view_dims
    card = _data.cards().get(name)
    if not (
        "table5" in scope.named_items and card and (card.scikit_learn or locate(card, scope.options.data))
    ):
        return None
    try:
        dataset = _data.load(name, scope.options.data)
    except BenchError as error:
        log.warning("warning: %s", error)
        return None
    return len(dataset.labels), len(dataset.class_names), list(dataset.view_dims)


def per_dataset_settings(scope: PaperScope) -> list[Table]:
    """Table 6."""
    runs = [
        run
        for run in scope.results.runs
        if run.record.method.name == paper.METHOD and not run.record.scenario
    ]
    if not (runs or "table6" in scope.named_items):
        return []
    runs.sort(key=lambda run: (not run.shipped, run.record.created))
    defaults = {run.record.dataset.name: run.record.defaults for run in runs}
    printed = published.settings()
    lines = [
        [
            Entry(scope.dataset_title(dataset)),
            *(Entry(value_text(defaults.get(dataset, {}).get(name, NOT_RUN))) for name in paper.SYMBOLS),
            *(Entry(value_text(printed.get(dataset, {}).get(name, BLANK))) for name in paper.SYMBOLS),
        ]
        for dataset in _datasets(scope, "table6")
    ]
    symbols = list(paper.SYMBOLS.values())
    table = Table(
        "table6",
        f"Settings of {scope.method_title(paper.METHOD)}, as in the paper's Table 6",
        "The weights of the balance loss (β) and the diversity loss (γ): the defaults that the runs "
        "recorded, and the published values.",
        [Entry(text) for text in ("Dataset", *symbols, *(f"Published {symbol}" for symbol in symbols))],
        lines,
        notes=[paper.PER_DATASET_SETTINGS, *_caveats(scope)],
    )
    return [table]


def calibration_summary(scope: PaperScope) -> list[Table]:
    """Table 8."""
    rows, metrics = scope.item_rows("table8"), paper.CALIBRATION_METRICS
    datasets = scope.present(rows, scope.item_datasets("table8", rows))
    if not datasets:
        return []
    ledger, lines = Ledger(scope), []
    standings = ledger.standings(rows, datasets, metrics)
    for row in rows:
        for dataset in datasets:
            configs = [run.record.config for run in scope.cell(row, dataset).runs] or [{}]
            settings = [Entry(value_text(configs[0].get(name, BLANK))) for name in paper.SYMBOLS]
            measured = [ledger.entry(standings.score(row, dataset, metric)) for metric in metrics]
            method = Entry(scope.title(row) if dataset == datasets[0] else "")
            lines.append([method, Entry(scope.dataset_title(dataset)), *settings, *measured])
    table = ledger.table(
        "table8",
        "Accuracy and calibration, as in the paper's Table 8",
        "Prob-ECE takes the largest probability for confidence and U-ECE takes 1 − u, "
        f"in {scope.options.bins} bins.",
        ["Method", "Dataset", *paper.SYMBOLS.values(), *(metric_named(name).title for name in metrics)],
        lines,
        stub=2,
        label=1,
        breaks=range(len(datasets), len(lines), len(datasets)),
        notes=scope.omissions("table8", rows, datasets),
    )
    return [table]
