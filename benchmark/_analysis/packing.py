"""Updating the shipped results, in the format that `packed` reads."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmark._analysis import packed
from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.measuring import Measurer
from benchmark._analysis.packed import ShippedRun
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import FIRST_VERSION, Run
from benchmark._files import atomic, safe_name
from benchmark._store.record import Announcement, Result

# What a line means by leaving out a field that no line before it had. Some would hold a machine's paths.
_ABSENT: dict[str, Any] = {"error": None, "flops": None, "faults": {}, "at_chance": []}
_PRIVATE = ("traceback", "factors", "arrays_bytes", "revision", "stem")


def update(folder: Path, results: Results) -> list[Path]:
    """Store the newest version of each cell of `results`, keep all other cells, and list what changed."""
    new_runs = [run for _, _, cell in results.distinct_cells for run in cell.runs if _is_whole(run)]
    touched = {_path(folder, run) for run in new_runs}
    measurer = Measurer()
    measurer.choose(max((len(run.record.dataset.view_dims) for run in new_runs), default=0))
    old_runs, old_sweeps = packed.read(folder, measurer)
    cells: dict[tuple[Row, Path], dict[tuple[int, int], Run]] = defaultdict(dict)
    for run in (run for run in [*old_runs, *new_runs] if _path(folder, run) in touched):
        record = run.record
        cell = cells[Row.of(record.method.name, record.differing, record.protocol), _path(folder, run)]
        if any((other.version, _bins(other)) != (run.version, _bins(run)) for other in cell.values()):
            cell.clear()
        if not (run.failed and (record.seed, record.fold) in cell):
            cell[record.seed, record.fold] = run
    files: dict[Path, list[Run]] = defaultdict(list)
    for (_, path), cell in sorted(cells.items(), key=lambda item: item[0][0].name):
        files[path] += [cell[key] for key in sorted(cell)]
    built_in = [metric for metric in measurer.metrics.values() if metric.builtin and metric.function]
    texts = {path: "".join(_lines(runs, built_in)) for path, runs in files.items()}
    texts |= _sweep_files(folder, old_sweeps, results.announcements)
    return [path for path, text in texts.items() if _write_if_changed(path, text)]


def _path(folder: Path, run: Run) -> Path:
    return folder / safe_name(run.record.method.name) / packed.file_name(run.record.dataset_label)


def _is_whole(run: Run) -> bool:
    """Reads its predictions, which is what finds damage."""
    for rule in run.rules:
        run.scores(rule, "accuracy")
    return not run.damaged


def _bins(run: Run) -> int:
    return run.kept.bins if isinstance(run, ShippedRun) else run.measurer.bins


def _lines(runs: Sequence[Run], built_in: Sequence[Metric]) -> Iterator[str]:
    previous = _ABSENT | {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(Result)
        if field.name != "format"
    }
    for run in runs:
        had = [metric for metric in built_in if any(run.scores(rule, metric.name) for rule in run.rules)]
        fields = _fields(run) | {"bins": _bins(run), "metrics": [metric.name for metric in had]}
        line = {
            name: value for name, value in fields.items() if name not in previous or previous[name] != value
        }
        line["split"] = run.split_hash
        line["scores"] = {rule: [_values(run, rule, metric) for metric in had] for rule in run.rules}
        yield json.dumps(line, separators=(",", ":"), allow_nan=False) + "\n"
        previous |= fields


def _fields(run: Run) -> dict[str, Any]:
    fields = _ABSENT | {k: v for k, v in dataclasses.asdict(run.record).items() if k not in _PRIVATE}
    fields["dataset"] = {k: v for k, v in fields["dataset"].items() if k not in ("notes", "location")}
    if run.failed:
        return fields
    return fields | {
        "seconds": round(run.result.seconds, 3),
        "conditions": list(run.conditions),
        "condition_codes": {name: v.code for name, v in run.conditions.items() if v.code != FIRST_VERSION},
        "faults": {rule: faults for rule in run.rules if (faults := run.faults(rule, "accuracy"))},
        "at_chance": [rule for rule in run.rules if run.at_chance(rule)],
    }


def _values(run: Run, rule: str, metric: Metric) -> list[float | None]:
    """By condition, with a few more digits than tables print, and without trailing gaps."""
    scores, further = run.scores(rule, metric.name), 2 if metric.name == "accuracy" else 1
    values = [
        round(scores[name], metric.digits + (4 if name == CLEAN else further)) if name in scores else None
        for name in run.conditions
    ]
    while values and values[-1] is None:
        values.pop()
    return values


def _sweep_files(folder: Path, old: Sequence[Announcement], new: Iterable[Announcement]) -> dict[Path, str]:
    """The files of the methods that have a new sweep."""

    def line(asked: Announcement) -> str:
        kept = ("method", "protocol", "settings", "sweep")
        return json.dumps({name: dataclasses.asdict(asked)[name] for name in kept} | {"code": ""})

    added = [asked for asked in new if asked.sweep and line(asked) not in map(line, old)]
    return {
        folder / safe_name(method) / "sweeps.json": "[\n{}\n]\n".format(
            ",\n".join(sorted({line(asked) for asked in (*old, *added) if asked.method == method}))
        )
        for method in {asked.method for asked in added}
    }


def _write_if_changed(path: Path, text: str) -> bool:
    if path.is_file() and path.read_bytes() == text.encode():
        return False
    with atomic(path) as scratch:
        scratch.write_bytes(text.encode())
    return True
