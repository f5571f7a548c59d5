"""Reading and writing a results folder."""

import dataclasses
import json
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmark._files import digest, safe_name, write_json
from benchmark._store import archives, parsing, upgrade
from benchmark._store.archives import DamagedRecord as DamagedRecord
from benchmark._store.record import FORMAT, Announcement, Evaluation, Failure, Record, Request, Result, now

log = logging.getLogger("benchmark")

T = TypeVar("T")

_FACTS = "evaluation"  # The array that holds an `Evaluation` as JSON.
_FAILED = ".failed.json"


class ResultsFolder:
    """Every file has a name of its own and appears by renaming, so writers need no lock."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.work = root / "work"  # Queues, checkpoints and logs: nothing that a report needs.
        self.models = root / "models"  # Likewise.

    def path(self, run: Request, suffix: str = ".json") -> Path:
        return self._home(run.trial) / f"{_stem(run)}{suffix}"

    def model_path(self, run: Request) -> Path:
        return self.models / f"{_stem(run)}.safetensors"

    def finished(self, run: Request) -> Result | None:
        """The result that lies under this request's key, if it is there and whole."""
        stored = self._at(run, ".json")
        return stored if isinstance(stored, Result) and self.is_whole(stored) else None

    def failure(self, run: Request) -> Failure | None:
        stored = self._at(run, _FAILED)
        return stored if isinstance(stored, Failure) else None

    def is_whole(self, result: Result) -> bool:
        path = self.path(result, ".npz")
        return archives.is_whole(path) and path.stat().st_size == result.arrays_bytes

    def save(self, result: Result, arrays: Mapping[str, Any]) -> Result:
        """Store a finished run. The JSON file comes last, and is what makes the run exist."""
        size = archives.write(self.path(result, ".npz"), arrays)
        stamped = dataclasses.replace(result, created=result.created or now(), arrays_bytes=size)
        write_json(self.path(result), _stored(stamped))
        self.forget_failure(result)
        return stamped

    def rewrite_names(self, result: Result, arrays: Mapping[str, Any] | None = None) -> None:
        """Give a stored run this one's titles and names, and `arrays` with new IDs. All else stays."""
        value, fresh = json.loads(self.path(result).read_bytes()), _stored(result)
        value["method"] |= {name: x for name, x in fresh["method"].items() if name not in ("name", "code")}
        value |= {"dataset": fresh["dataset"], "caveat": result.caveat}
        if arrays is not None:
            value["arrays_bytes"] = archives.write(self.path(result, ".npz"), arrays)
        write_json(self.path(result), value)

    def save_failure(self, run: Request, error: str, traceback: str | None = None) -> None:
        """Store a failure under another name, so that copying folders never puts it over a success."""
        failure = run.recast(Failure, created=now(), error=error, traceback=traceback)
        write_json(self.path(run, _FAILED), _stored(failure))

    def forget_failure(self, run: Request) -> None:
        self.path(run, _FAILED).unlink(missing_ok=True)

    def save_evaluation(self, result: Result, evaluation: Evaluation, arrays: Mapping[str, Any]) -> None:
        stamped = dataclasses.replace(evaluation, run=self._arrays_hash(result), created=now())
        facts = {_FACTS: np.array(json.dumps(_stored(stamped), allow_nan=False))}
        archives.write(self._evaluation_path(result, evaluation), {**arrays, **facts})

    def evaluations(self, result: Result) -> list[Evaluation]:
        """The newest of each condition that was scored apart. One overrides the run's own of its name."""
        found = []
        paths = sorted((self.root / "evaluations" / _stem(result)).glob("*.npz"))
        run = self._arrays_hash(result) if paths else ""
        for path in paths:
            try:
                if not archives.is_whole(path):
                    raise ValueError("a checksum fails")
                evaluation = parsing.evaluation(json.loads(archives.read(path, [_FACTS])[_FACTS].item()))
                found.append(dataclasses.replace(evaluation, stem=path.stem))
            except (DamagedRecord, KeyError, ValueError) as error:
                log.warning("warning: %s", DamagedRecord.at(path, error))
        found.sort(key=lambda each: each.created)
        newest = {each.condition: each for each in found if each.run == run}
        return [newest[name] for name in sorted(newest)]

    def announce(self, announcement: Announcement) -> None:
        fields = _stored(announcement)
        name = f"{safe_name(announcement.method)}-{digest(fields)}.json"
        write_json(self.root / "requests" / name, fields | {"created": now()})

    def announcements(self) -> list[Announcement]:
        stored = list(_read_all(parsing.announcement, self.root.glob("requests/*.json")))
        codes = upgrade.joined_codes([value for _, value, _ in stored])
        return [dataclasses.replace(a, code=codes.get((a.method, a.code), a.code)) for a, _, _ in stored]

    def records(self, trials: bool = False) -> list[Record]:
        """The runs that count, of every version of the code and the data."""
        return current(self._read(self._home(trials).glob("*/*/*.json"), "*"))

    def history(self, run: Request) -> list[Record]:
        """Every stored run of this one's method on its dataset, also those that have been replaced."""
        home, methods = self._home(run.trial), map(safe_name, upgrade.folders_of(run.method.name))
        paths = [
            path for name in methods for path in home.glob(f"{name}/{safe_name(run.dataset.name)}/*.json")
        ]
        return self._read(paths, f"{safe_name(run.method.name)}-*")

    def arrays(
        self, result: Request, names: Collection[str] | None = None, evaluation: Evaluation | None = None
    ) -> dict[str, np.ndarray]:
        """A finished run's arrays, or one of its evaluations': all, or those of `names` that it has."""
        path = self._evaluation_path(result, evaluation) if evaluation else self.path(result, ".npz")
        return {name: array for name, array in archives.read(path, names).items() if name != _FACTS}

    def _home(self, trials: bool) -> Path:
        return self.root / ("trials" if trials else "runs")

    def _read(self, paths: Iterable[Path], announced: str) -> list[Record]:
        stored = [
            (dataclasses.replace(record, stem="/".join(path.parts[-3:]).partition(".")[0]), value)
            for record, value, path in _read_all(parsing.record, paths)
        ]
        announcements = _read_all(parsing.announcement, self.root.glob(f"requests/{announced}.json"))
        return upgrade.runs(stored, upgrade.joined_codes([value for _, value, _ in announcements]))

    def _at(self, run: Request, suffix: str) -> Record | None:
        with suppress(OSError, ValueError):
            record = parsing.record(json.loads(self.path(run, suffix).read_bytes()))
            return dataclasses.replace(record, stem=_stem(run))
        return None

    def _evaluation_path(self, run: Request, evaluation: Evaluation) -> Path:
        version = digest([evaluation.code, evaluation.rows], 8)
        name = evaluation.stem or f"{safe_name(evaluation.condition)}-{version}"
        return self.root / "evaluations" / _stem(run) / f"{name}.npz"

    def _arrays_hash(self, result: Result) -> str:
        return archives.content_hash(self.path(result, ".npz"), ignoring=["ids"])


def current(records: Iterable[Record]) -> list[Record]:
    """Of each cell the latest revision alone, and of that the newest run of each seed and fold.

    A failure gives way to a result of the same request, whichever came first.
    """
    cells: dict[str, list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.created):
        cells[record.cell].append(record)
    found: list[Record] = []
    for own in cells.values():
        revision, newest = max(record.revision for record in own), dict[tuple[int, int], Record]()
        for record in (each for each in own if each.revision == revision):
            earlier = newest.get(record.replicate)
            if not (isinstance(record, Failure) and isinstance(earlier, Result) and record.is_like(earlier)):
                newest[record.replicate] = record
        found += newest.values()
    return sorted(found, key=_stem)


def _stem(run: Request) -> str:
    name = f"{safe_name(run.method.name)}/{safe_name(run.dataset.name)}/{run.seed}-{safe_name(run.key)}"
    return run.stem or name


def _stored(record: Record | Evaluation | Announcement) -> dict[str, Any]:
    fields = {name: value for name, value in dataclasses.asdict(record).items() if name != "stem"}
    return fields | {"format": FORMAT}


def _read_all(parse: Callable[[Any], T], paths: Iterable[Path]) -> Iterator[tuple[T, Any, Path]]:
    """Each with its JSON and its path. One that cannot be read is named and left out."""
    for path in sorted(paths):
        try:
            value = json.loads(path.read_bytes())
            yield parse(value), value, path
        except parsing.NewerFormat as error:
            log.warning("warning: cannot read %s, as %s: upgrade tmur-bench", path, error)
        except (OSError, ValueError) as error:
            log.warning("warning: %s", DamagedRecord.at(path, error))
