"""The state of every run in a results folder."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmark._errors import BenchError
from benchmark._runner.executors.queues import promises
from benchmark._runner.job import run_label, seed_label
from benchmark._store.folder import ResultsFolder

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
        + [(r.created, r.method, r.code) for r in folder.requests()]
    ):
        newest[method] = code
    runs = {}
    for record in records:
        outdated = record.method.code != newest[record.method.name]
        if not (outdated and record.error):
            note = record.error or ("an older version of the method's code" if outdated else "")
            runs[record.key] = (
                "failed" if record.error else "finished",
                run_label(record),
                note,
                seed_label(record),
            )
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
