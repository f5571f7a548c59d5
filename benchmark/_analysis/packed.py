"""The format of the shipped results: metrics and provenance, and no per-row data.

A folder holds `METHOD/DATASET.jsonl` and `METHOD/sweeps.json`. Each line of the former is one run, and
gives only those fields of its record that differ from the line before.
"""

import dataclasses
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Run, ShippedRun
from benchmark._files import atomic, safe_name
from benchmark._metrics.catalog import CLEAN, METRICS
from benchmark._metrics.families import FAMILY_OF, Scores
from benchmark._store.record import FORMAT, Announcement, Record, from_json, record_from_json

log = logging.getLogger("benchmark")

_UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)


def read(folder: Path) -> tuple[list[ShippedRun], list[Announcement]]:
    """The runs and the sweeps in `folder`. A damaged file is named in a warning and left out."""
    runs, sweeps = [], []
    for path in sorted([*folder.glob("*/*.jsonl"), *folder.glob("*/sweeps.json")]):
        try:
            if path.suffix == ".jsonl":
                runs += list(_read_runs(path))
            else:
                sweeps += from_json(list[Announcement], json.loads(path.read_bytes()))
        except _UNREADABLE as error:
            log.warning("warning: %s is damaged (%s): reinstall tmur-bench", path, error)
    return runs, sweeps


def update(folder: Path, results: Results, bins: int) -> list[Path]:
    """Store the newest version of each cell of `results`, keep all other cells, and list what changed."""
    old_runs, old_sweeps = read(folder)
    cells: dict[tuple[Row, str], dict[tuple[int, int], Run]] = defaultdict(dict)
    new_runs = [run for _, _, cell in results.distinct_cells() for run in cell.runs if _is_whole(run)]
    for run in [*old_runs, *new_runs]:
        record = run.record
        cell = cells[Row.of(record.method.name, record.differing, record.protocol), record.dataset.name]
        if any(_version(other, bins) != _version(run, bins) for other in cell.values()):
            cell.clear()
        if not (run.failed and (record.seed, record.fold) in cell):
            cell[record.seed, record.fold] = run
    files: dict[Path, list[Run]] = defaultdict(list)
    for (row, dataset), cell in sorted(cells.items(), key=lambda item: item[0][0].name):
        files[folder / safe_name(row.method) / f"{safe_name(dataset)}.jsonl"] += [
            cell[k] for k in sorted(cell)
        ]
    texts = {path: "".join(_lines(runs, bins)) for path, runs in files.items()}
    texts |= _sweep_files(folder, [*old_sweeps, *results.requests])
    return [path for path, text in texts.items() if _write_if_changed(path, text)]


def _is_whole(run: Run) -> bool:
    """Reads every metric, which is what finds damage."""
    for rule in run.record.epochs:
        for metric in FAMILY_OF:
            run.scores(rule, metric)
    return not run.damaged


def _bins_of(run: Run, bins: int) -> int:
    return run.bins if isinstance(run, ShippedRun) else bins


def _version(run: Run, bins: int) -> tuple[str, int, str, int]:
    return run.record.method.code, run.record.numerics, run.record.dataset.content_hash, _bins_of(run, bins)


def _lines(runs: Sequence[Run], bins: int) -> Iterator[str]:
    previous: dict[str, Any] = {}
    for run in runs:
        # A traceback or a note can hold the paths of the machine that ran it.
        record = dataclasses.replace(
            run.record,
            dataset=dataclasses.replace(run.record.dataset, notes=[]),
            factors={},
            arrays_bytes=0,
            seconds=round(run.record.seconds, 3),
            conditions=list(dict.fromkeys(run.record.conditions)),
        )
        fields = dataclasses.asdict(record) | {"bins": _bins_of(run, bins), "metrics": list(FAMILY_OF)}
        line = {
            name: value for name, value in fields.items() if name not in previous or previous[name] != value
        }
        line["split"] = run.split_hash()
        line["scores"] = {rule: _matrix(run, rule, record.conditions) for rule in record.epochs}
        yield json.dumps(line, separators=(",", ":"), allow_nan=False) + "\n"
        previous = fields


def _matrix(run: Run, rule: str, conditions: Sequence[str]) -> list[list[float | None]]:
    """[metric][condition], with a few more digits than tables print, and without trailing gaps."""
    matrix = []
    for metric in FAMILY_OF:
        scores, digits = run.scores(rule, metric), METRICS[metric].digits
        values = [
            round(scores[c], digits + (4 if c == CLEAN else 2 if metric == "accuracy" else 1))
            if c in scores
            else None
            for c in conditions
        ]
        while values and values[-1] is None:
            values.pop()
        matrix.append(values)
    return matrix


def _read_runs(path: Path) -> Iterator[ShippedRun]:
    fields: dict[str, Any] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        fields |= json.loads(line)
        record = record_from_json(fields)
        if record.format > FORMAT:
            raise ValueError(f"it has format {record.format}")
        scores = {rule: _scores(fields["scores"][rule], fields["metrics"], record) for rule in record.epochs}
        yield ShippedRun(record, scores, fields["bins"], fields["split"])


def _scores(matrix: list[list[float | None]], metrics: list[str], record: Record) -> Scores:
    return {
        metric: {c: float(v) for c, v in zip(record.conditions, values, strict=False) if v is not None}
        for metric, values in zip(metrics, matrix, strict=True)
    }


def _sweep_files(folder: Path, requests: Iterable[Announcement]) -> dict[Path, str]:
    lines = defaultdict(set)
    for request in requests:
        if request.sweep:
            undated = dataclasses.replace(request, code="", datasets={}, created="")
            lines[folder / safe_name(request.method) / "sweeps.json"].add(
                json.dumps(dataclasses.asdict(undated))
            )
    return {path: "[\n" + ",\n".join(sorted(found)) + "\n]\n" for path, found in lines.items()}


def _write_if_changed(path: Path, text: str) -> bool:
    if path.is_file() and path.read_bytes() == text.encode():
        return False
    with atomic(path) as scratch:
        scratch.write_bytes(text.encode())
    return True
