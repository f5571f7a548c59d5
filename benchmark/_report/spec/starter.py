"""A first spec, with an item for each kind of result that a folder holds."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.rows import Row
from benchmark._errors import BenchError
from benchmark._files import safe_name
from benchmark._protocol.naming import dataset_label, family_and_level
from benchmark._report import filling
from benchmark._report.choices import ReportOptions
from benchmark._report.render.plain_text import one_line
from benchmark._report.scope import Scope
from benchmark._report.wording import is_standard
from benchmark._report.writer import read_results

_MOST_LINES = 6  # In a figure.
_MOST_PANELS = 4

_HEAD = """\
# The tables and figures of a paper. Write them with: {command}
# docs/own-paper.md lists every key. The keys above the first item hold for all items.
# ours = "NAME"  # Makes that row stand out.
"""
_MAIN_OPTIONS = """\
# conditions = ["clean", "conflict"]
# metric = ["accuracy", "u_ece"]
# groups = {{ Baselines = [...], Ours = [...] }}
# versus = {row}  # Marks the rows that differ significantly from this one.
# cite = true
"""


def starter(file: Path, options: ReportOptions) -> str:
    scope = Scope(read_results(options), options, for_paper=True)
    results = scope.results
    by_scenario = {name: rows for name in ("", *results.scenarios) if (rows := scope.rows_under(name))}
    if not by_scenario:
        raise BenchError(f"no run has finished under the selection rule {scope.rule}: see `bench status`")
    rows = scope.unswept_rows or next(iter(by_scenario.values()))
    datasets = scope.present(rows, scope.datasets) or scope.datasets
    titles = "".join(f"{_value(row.name)} = {_value(scope.title(row))}\n" for row in rows)
    command = filling.command(options, "report", *(["--reference"] if options.reference else []), spec=[file])
    blocks = [
        _HEAD.format(command=one_line(command))
        + _keys(rows=_names(rows), datasets=datasets, selection=scope.rule),
        f"[titles]\n{titles}",
    ]
    if "" in by_scenario:
        main = _item("table", "main", "Accuracy on clean test rows", metric="accuracy", mean=True)
        blocks += [
            main + _MAIN_OPTIONS.format(row=_value(rows[-1].name)),
            *_clean_items(scope, rows, datasets),
        ]
    if promising := scope.rows_under("", promising=True):
        blocks.append(_promises(scope, promising))
    for scenario, found in by_scenario.items():
        if scenario:
            held = [d for d in scope.datasets if scope.present(found, [dataset_label(d, scenario)])]
            name = f"scenario-{scenario}".replace(".", "p")
            caption = f"Accuracy in the scenario {scenario}"
            blocks.append(
                _item("table", name, caption, rows=_names(found), datasets=held, scenarios=[scenario])
            )
    return "\n".join(blocks)


def _promises(scope: Scope, rows: Sequence[Row]) -> str:
    promises = [row.protocol.promise for row in rows]
    metrics = ["coverage", "set_size"] if any(promise.coverage for promise in promises) else []
    if any(promise.risk for promise in promises):
        metrics += ["accepted", "accepted_error"]
    keys = {"rows": _names(rows), "datasets": scope.present(rows, scope.datasets), "metric": metrics}
    return _item("table", "promises", "Promises on clean test rows", **keys)


def _clean_items(scope: Scope, rows: Sequence[Row], datasets: Sequence[str]) -> Iterator[str]:
    cells = [scope.cell(row, dataset) for row in rows for dataset in datasets]
    conditions = list(dict.fromkeys(name for cell in cells for name in cell.conditions))
    if shown := [name for name in conditions if name == "conflict" or not is_standard(name)]:
        yield _item(
            "table", "robustness", "Accuracy on damaged test rows", conditions=[CLEAN, *shown], mean="only"
        )
    drawn: dict[str, Any] = {"rows": _names(rows[-_MOST_LINES:]), "datasets": datasets[:_MOST_PANELS]}
    if any(family_and_level(name)[0] == "noise" for name in conditions):
        yield _item("figure", "noise", "Accuracy under noise", kind="condition", against="noise", **drawn)
    own = [
        row for row in rows if any(not run.shipped for d in datasets for run in scope.cell(row, d).finished)
    ]
    if own:
        keys: dict[str, Any] = {
            "rows": _names(own[-_MOST_LINES:]),
            "datasets": scope.present(own, datasets)[:_MOST_PANELS],
        }
        yield _item("figure", "reliability", "Calibration", kind="reliability", **keys)
    for number, sweep in enumerate(scope.sweeps, 1):
        name = safe_name(f"sweep-{number}-{sweep.base.method}")
        caption = f"Sweep of {scope.title(sweep.base)}"
        keys = {"datasets": scope.swept_datasets(sweep)}
        if sweep.seeds:
            keys["seeds"] = list(sweep.seeds)
        keys["rows"] = [sweep.base.name]
        if len(sweep.axes) == 1:
            yield _item("figure", name, caption, kind="setting", against=sweep.names[0], **keys)
        elif len(sweep.axes) == 2:
            yield _item("figure", name, caption, kind="heatmap", against=sweep.names, **keys)
        else:
            yield _item("table", name, caption, **keys | {"rows": _names(sweep.rows)})


def _names(rows: Sequence[Row]) -> list[str]:
    return [row.name for row in rows]


def _item(section: str, name: str, caption: str, **keys: Any) -> str:
    return f"[[{section}]]\n" + _keys(name=name, caption=caption, label=f"{section[:3]}:{name}", **keys)


def _keys(**keys: Any) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in keys.items())


def _value(value: Any) -> str:
    """TOML reads JSON's strings, lists and booleans, but wants the character DEL escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
