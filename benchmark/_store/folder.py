"""Reading and writing a results folder."""

import dataclasses
import json
import logging
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchmark._files import atomic, digest, safe_name, write_json
from benchmark._store.record import FORMAT, Record, Request, from_json, now

log = logging.getLogger("benchmark")


class DamagedRecord(Exception):
    """A stored file cannot be read. The message names it."""


class ResultsFolder:
    """Every file has a name of its own and appears by renaming, so writers need no lock."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.work = root / "work"  # Queues, checkpoints and logs: nothing that a report needs.

    def path(self, record: Record, suffix: str = ".json") -> Path:
        folder = self.root / ("trials" if record.trial else "runs")
        folder = folder / safe_name(record.method.name) / safe_name(record.dataset.name)
        return folder / f"{record.seed}-{safe_name(record.key)}{suffix}"

    def finished(self, record: Record) -> Record | None:
        """The stored run with `record`'s key, if it is there and whole."""
        try:
            stored = _read(Record, self.path(record))
            whole = self.path(record, ".npz").stat().st_size == stored.arrays_bytes
        except (DamagedRecord, OSError):
            return None
        return stored if whole else None

    def failure(self, record: Record) -> Record | None:
        """The stored failure with `record`'s key."""
        try:
            return _read(Record, self.path(record, ".failed.json"))
        except DamagedRecord:
            return None

    def save(self, record: Record, arrays: Mapping[str, Any]) -> None:
        """Store a finished run. The JSON file comes last, and is what makes the run exist."""
        with atomic(self.path(record, ".npz")) as scratch:
            with scratch.open("wb") as file:
                np.savez(file, **arrays)
            size = scratch.stat().st_size
        stamped = dataclasses.replace(record, created=now(), arrays_bytes=size)
        write_json(self.path(record), dataclasses.asdict(stamped))
        self.path(record, ".failed.json").unlink(missing_ok=True)

    def save_failure(self, record: Record, error: str, traceback: str | None = None) -> None:
        """Store a failure under another name, so that copying folders never puts it over a success."""
        failed = dataclasses.replace(record, created=now(), error=error, traceback=traceback)
        write_json(self.path(record, ".failed.json"), dataclasses.asdict(failed))

    def save_request(self, request: Request) -> None:
        name = f"{safe_name(request.method)}-{digest(dataclasses.asdict(request))}.json"
        write_json(self.root / "requests" / name, dataclasses.asdict(request) | {"created": now()})

    def records(self, trials: bool = False) -> list[Record]:
        """Every run, of every version. A failure is left out once its run has finished."""
        found = list(_read_all(Record, self.root, f"{'trials' if trials else 'runs'}/*/*/*.json"))
        finished = {record.key for record in found if record.error is None}
        return list({r.key: r for r in found if r.error is None or r.key not in finished}.values())

    def requests(self) -> list[Request]:
        return list(_read_all(Request, self.root, "requests/*.json"))

    def arrays(self, record: Record, names: Collection[str] | None = None) -> dict[str, np.ndarray]:
        """A finished run's arrays: all of them, or those of `names` that it has."""
        path = self.path(record, ".npz")
        try:
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
                return {name: file[name] for name in file.files if names is None or name in names}
        except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
            raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> DamagedRecord:
    return DamagedRecord(f"{path} is damaged ({error}): delete it and repeat the run")


def _read(kind: type, path: Path) -> Any:
    try:
        value = json.loads(path.read_bytes())
        if isinstance(value, dict) and isinstance(value.get("format"), int) and value["format"] > FORMAT:
            raise DamagedRecord(f"{path} has format {value['format']}: upgrade tmur-bench to read it")
        return from_json(kind, value)
    except (OSError, ValueError) as error:
        raise _damaged(path, error) from error


def _read_all(kind: type, root: Path, pattern: str) -> Iterator[Any]:
    for path in sorted(root.glob(pattern)):
        try:
            yield _read(kind, path)
        except DamagedRecord as error:
            log.warning("warning: %s", error)
