"""Reading and writing a results folder."""

import dataclasses
import json
import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmark._files import digest, safe_name, write_json
from benchmark._store import archives
from benchmark._store.archives import DamagedRecord as DamagedRecord
from benchmark._store.record import (
    FORMAT,
    Announcement,
    Evaluation,
    Failure,
    Record,
    Request,
    Result,
    from_json,
    now,
    record_from_json,
)
from benchmark._store.superseded import updated_announcement, updated_run

log = logging.getLogger("benchmark")

T = TypeVar("T")

_FACTS = "evaluation"  # The array that holds an `Evaluation` as JSON.


class ResultsFolder:
    """Every file has a name of its own and appears by renaming, so writers need no lock."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.work = root / "work"  # Queues, checkpoints and logs: nothing that a report needs.
        self.models = root / "models"  # Likewise.

    def path(self, run: Request, suffix: str = ".json") -> Path:
        return self.root / ("trials" if run.trial else "runs") / f"{_stem(run)}{suffix}"

    def model_path(self, run: Request) -> Path:
        return self.models / f"{_stem(run)}.safetensors"

    def finished(self, run: Request) -> Result | None:
        """The stored result of a request, if it is there and whole."""
        for key in filter(None, (run.key, run.former_key)):
            try:
                stored = _read(record_from_json, self.path(dataclasses.replace(run, key=key)))
            except DamagedRecord:
                continue
            if isinstance(stored, Result) and self.is_whole(stored):
                return updated_run(stored)
        return None

    def is_whole(self, result: Result) -> bool:
        path = self.path(result, ".npz")
        return archives.is_whole(path) and path.stat().st_size == result.arrays_bytes

    def failure(self, run: Request) -> Failure | None:
        try:
            return _read(partial(from_json, Failure), self.path(run, ".failed.json"))
        except DamagedRecord:
            return None

    def save(self, result: Result, arrays: Mapping[str, Any]) -> Result:
        """Store a finished run. The JSON file comes last, and is what makes the run exist."""
        size = archives.write(self.path(result, ".npz"), arrays)
        stamped = dataclasses.replace(result, created=result.created or now(), arrays_bytes=size)
        write_json(self.path(result), dataclasses.asdict(stamped))
        self.path(result, ".failed.json").unlink(missing_ok=True)
        return stamped

    def save_failure(self, run: Request, error: str, traceback: str | None = None) -> None:
        """Store a failure under another name, so that copying folders never puts it over a success."""
        failure = run.ended_as(Failure, created=now(), error=error, traceback=traceback)
        write_json(self.path(run, ".failed.json"), dataclasses.asdict(failure))

    def retire(self, result: Result) -> None:
        """Hide a result that is known to be outdated. Its files stay until the run is repeated."""
        self.path(result).replace(self.path(result, ".outdated"))

    def save_evaluation(self, result: Result, evaluation: Evaluation, arrays: Mapping[str, Any]) -> None:
        stamped = dataclasses.replace(evaluation, run=self._arrays_hash(result), created=now())
        facts = {_FACTS: np.array(json.dumps(dataclasses.asdict(stamped), allow_nan=False))}
        archives.write(self._evaluation_path(result, evaluation.condition), {**arrays, **facts})

    def evaluations(self, result: Result) -> list[Evaluation]:
        """The conditions that were scored apart from the run. One overrides the run's own of its name."""
        found = []
        paths = sorted((self.root / "evaluations" / _stem(result)).glob("*.npz"))
        run = self._arrays_hash(result) if paths else ""
        for path in paths:
            try:
                if not archives.is_whole(path):
                    raise ValueError("a checksum fails")
                found.append(from_json(Evaluation, json.loads(archives.read(path, [_FACTS])[_FACTS].item())))
            except (DamagedRecord, KeyError, ValueError) as error:
                log.warning("warning: %s", DamagedRecord.at(path, error))
        return [evaluation for evaluation in found if evaluation.run == run]

    def announce(self, announcement: Announcement) -> None:
        fields = dataclasses.asdict(announcement)
        name = f"{safe_name(announcement.method)}-{digest(fields)}.json"
        write_json(self.root / "requests" / name, fields | {"created": now()})

    def announcements(self) -> list[Announcement]:
        stored = _read_all(partial(from_json, Announcement), self.root, "requests/*.json")
        found = list(map(updated_announcement, stored))
        codes = _present_codes(found)
        return [dataclasses.replace(a, code=codes.get((a.method, a.code), a.code)) for a in found]

    def records(self, trials: bool = False) -> list[Record]:
        """Every run, of every version. A failure is left out once its run has finished."""
        found = list(_read_all(record_from_json, self.root, f"{'trials' if trials else 'runs'}/*/*/*.json"))
        finished = {key for r in found if isinstance(r, Result) for key in (r.key, r.former_key)}
        kept = {r.key: updated_run(r) for r in found if isinstance(r, Result) or r.key not in finished}
        codes = _present_codes(self.announcements())
        return [
            dataclasses.replace(r, method=dataclasses.replace(r.method, code=code))
            if (code := codes.get((r.method.name, r.method.code)))
            else r
            for r in kept.values()
        ]

    def arrays(
        self, result: Request, names: Collection[str] | None = None, evaluation: Evaluation | None = None
    ) -> dict[str, np.ndarray]:
        """A finished run's arrays, or one of its evaluations': all, or those of `names` that it has."""
        path = (
            self._evaluation_path(result, evaluation.condition) if evaluation else self.path(result, ".npz")
        )
        return {name: array for name, array in archives.read(path, names).items() if name != _FACTS}

    def _evaluation_path(self, run: Request, condition: str) -> Path:
        return self.root / "evaluations" / _stem(run) / f"{safe_name(condition)}.npz"

    def _arrays_hash(self, result: Result) -> str:
        return archives.content_hash(self.path(result, ".npz"), ignoring=["ids"])


def _stem(run: Request) -> str:
    return f"{safe_name(run.method.name)}/{safe_name(run.dataset.name)}/{run.seed}-{safe_name(run.key)}"


def _present_codes(announcements: Collection[Announcement]) -> dict[tuple[str, str], str]:
    """By method and format 1's hash of its code, the present hash of the same code."""
    dated = sorted(announcements, key=lambda announcement: announcement.created)
    return {(a.method, a.former_code): a.code for a in dated if a.former_code}


def _read(parse: Callable[[Any], T], path: Path) -> T:
    try:
        value = json.loads(path.read_bytes())
        if isinstance(value, dict) and isinstance(value.get("format"), int) and value["format"] > FORMAT:
            raise DamagedRecord(f"{path} has format {value['format']}: upgrade tmur-bench to read it")
        return parse(value)
    except (OSError, ValueError) as error:
        raise DamagedRecord.at(path, error) from error


def _read_all(parse: Callable[[Any], T], root: Path, pattern: str) -> Iterator[T]:
    for path in sorted(root.glob(pattern)):
        try:
            yield _read(parse, path)
        except DamagedRecord as error:
            log.warning("warning: %s", error)
