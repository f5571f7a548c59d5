"""What a worker is asked to do. It travels as JSON, and all that comes of it is in the results folder."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark._data import DataOptions
from benchmark._files import digest, write_json
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Evaluation, Request, Result


@dataclass(frozen=True)
class Job:
    """One stack: runs that differ only in seed and fold. If any needs training, all are trained.

    A job may end in a *verdict*, which decides the jobs that follow it. One that `repeats` stored runs always
    does, and stores nothing else. One that traces a user's method does so if the trace would not be true.
    """

    runs: list[Request]
    todo: dict[str, list[str]]  # By key, the runs that are wanted, each with the conditions to score apart.
    plan: dict[str, Any]  # The fields of an engine `Plan`.
    source: str  # The dataset's name or path.
    results: str
    work: str  # The folder for checkpoints and verdicts.
    data_dir: str | None
    impute: bool
    drop_incomplete: bool
    plugins: list[str]
    modules: list[str]  # Those that register its plugins, where they are a user's.
    threads: int
    cost: float  # A rough guess of its seconds, for ordering and progress only.
    memory: int  # A rough guess of its peak, in bytes.
    uses_gpu: bool = True
    in_script: bool = False  # The calling script or notebook defines one of its plugins.
    conditions: dict[str, str] = field(default_factory=dict)  # Those that the command adds -> their code.
    outdated: list[str] = field(
        default_factory=list
    )  # The `created` of the evaluations that are older than it.
    repeats: bool = False
    then: str = ""  # A hash of what follows it, which tells two commands' repeats apart.
    if_same: list[Any] = field(default_factory=list)  # Jobs.
    if_different: list[Any] = field(default_factory=list)

    @property
    def id(self) -> str:
        return digest(
            [[run.key for run in self.runs], self.conditions, self.repeats, self.then, self.plan["apart"]]
        )

    @property
    def folder(self) -> ResultsFolder:
        return ResultsFolder(Path(self.results))

    @property
    def data(self) -> DataOptions:
        """Always offline: the command fetches datasets before it starts any worker."""
        folder = Path(self.data_dir) if self.data_dir else None
        return DataOptions(folder, True, self.impute, self.drop_incomplete, keep_absent=True)

    @property
    def label(self) -> str:
        return run_label(self.runs[0])

    @property
    def wanted(self) -> list[Request]:
        return [run for run in self.runs if run.key in self.todo]

    def order(self) -> dict[str, Any]:
        """What a worker gets."""
        return dataclasses.asdict(dataclasses.replace(self, if_same=[], if_different=[]))

    def result(self, run: Request) -> Result | None:
        return self.folder.finished(successor(run)) or self.folder.finished(run)

    def unscored(self, run: Request, result: Result) -> dict[str, str | None]:
        """The conditions that are still to score, each with the cause if this job has failed to."""
        stored = self.folder.evaluations(result)
        errors = {each.condition: each.error for each in stored if each.created not in self.outdated}
        own = result.conditions if result.key != run.key else []
        left = dict.fromkeys(name for name in self.todo[run.key] if name not in (*errors, *own))
        return left | {name: error for name, error in errors.items() if error}

    def is_done(self, run: Request) -> bool:
        if self.repeats:
            return run.key in self.verdict()
        return (result := self.result(run)) is not None and not self.unscored(run, result)

    def cause(self, run: Request) -> str | None:
        """Why the run, or one of its conditions, has failed."""
        if self.repeats:
            return None
        if result := self.result(run):
            return next(filter(None, self.unscored(run, result).values()), None)
        failure = self.folder.failure(run)
        return failure.error if failure else None

    def fail(self, run: Request, cause: str, traceback: str | None = None) -> None:
        """Store a failure for whatever the run has left to do."""
        if self.repeats:
            self.decide({run.key: f"failed: {cause}"})
        elif (result := self.result(run)) is None:
            self.folder.save_failure(run, cause, traceback)
        else:
            for name, error in self.unscored(run, result).items():
                if error is None:
                    self.folder.save_evaluation(result, Evaluation(name, "", error=cause), {})

    def verdict(self) -> dict[str, str]:
        """By key, how each run differs. Empty text means that it does not."""
        with suppress(OSError, ValueError):
            return json.loads(self._verdict_path.read_bytes())
        return {}

    def decide(self, differences: Mapping[str, str]) -> None:
        write_json(self._verdict_path, {**differences, **self.verdict()})

    def forget_verdicts(self) -> None:
        """Those of an earlier command."""
        self._verdict_path.unlink(missing_ok=True)
        for job in (*self.if_same, *self.if_different):
            job.forget_verdicts()

    def next_jobs(self) -> list["Job"]:
        """Until there is a verdict, those that would follow if nothing differed."""
        return self.if_different if any(self.verdict().values()) else self.if_same

    def with_next_jobs(self) -> Iterator["Job"]:
        yield self
        for job in self.next_jobs():
            yield from job.with_next_jobs()

    @property
    def stores(self) -> bool:
        """Whether its runs are its own to conclude, and not those of a job that follows it."""
        return not (self.repeats or self.verdict())

    @property
    def _verdict_path(self) -> Path:
        return Path(self.work) / "verdicts" / f"{self.id}.json"


def successor(run: Request) -> Request:
    """What replaces a stored run that is trained again to score a condition, and comes out otherwise."""
    return dataclasses.replace(run, key=digest([run.key]), stem="")


def run_label(run: Request) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in (run.differing | run.tuned).items())
    label = f"{run.method.name}[{settings}]" if settings else run.method.name
    return f"{'trial of ' if run.trial else ''}{label} on {run.dataset_label}"


def seed_label(run: Request) -> str:
    return f"{run.seed}/{run.fold + 1}" if run.protocol.folds > 1 else str(run.seed)
