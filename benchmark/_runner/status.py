"""The state of every run in a results folder."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmark._errors import BenchError
from benchmark._runner.job import run_label, seed_label
from benchmark._runner.workers.queues import promises
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Failure

STATES = ("finished", "running", "queued", "interrupted", "failed")


@dataclass(frozen=True)
class Line:
    state: str
    label: str
    seeds: list[str]
    cause: str


def survey(results: Path) -> list[Line]:
    """Runs that share a state, a cell and a cause make one line."""
    if not results.is_dir():
        raise BenchError(f"{results} does not exist: start with bench run, or name the folder with --results")
    folder = ResultsFolder(results)
    records = [*folder.records(), *folder.records(trials=True)]
    newest = {}
    for _, method, code in sorted(
        [(r.created, r.method.name, r.method.code) for r in records]
        + [(r.created, r.method, r.code) for r in folder.announcements()]
    ):
        newest[method] = code
    runs = {}
    for record in records:
        outdated = record.method.code != newest[record.method.name]
        if isinstance(record, Failure):
            if not outdated:
                runs[record.key] = ("failed", run_label(record), record.error, seed_label(record))
        elif not folder.is_whole(record):
            note = "its arrays are damaged: repeat the command"
            runs[record.key] = ("failed", run_label(record), note, seed_label(record))
        else:
            notes = [each.error for each in folder.evaluations(record) if each.error]
            if outdated:
                notes.append("an older version of the method's code")
            runs[record.key] = ("finished", run_label(record), "; ".join(notes), seed_label(record))
    for promise, state in promises(folder):
        for key, seed in promise.seeds.items():
            known = runs.get(key, ("interrupted",))[0]
            if known == "interrupted" or (known == "failed" and state != "interrupted"):
                runs[key] = (state, promise.label, "", seed)
    lines = defaultdict(list)
    for state, label, cause, seed in runs.values():
        lines[STATES.index(state), label, cause].append(seed)
    return [
        Line(STATES[state], label, seeds, cause) for (state, label, cause), seeds in sorted(lines.items())
    ]


def disk_use(results: Path) -> tuple[int, int, int]:
    """The bytes in a results folder, the bytes of its kept models, and their number."""
    sizes = {}
    for path in results.rglob("*"):
        with contextlib.suppress(OSError):  # A running command renames its files.
            if path.is_file():
                sizes[path] = path.stat().st_size
    models = [size for path, size in sizes.items() if path.is_relative_to(ResultsFolder(results).models)]
    return sum(sizes.values()), sum(models), len(models)
