"""What a worker is asked to do. It travels as JSON."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark._data import DataOptions
from benchmark._files import digest
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Evaluation, Request, Result


@dataclass(frozen=True)
class Job:
    """One stack: runs that differ only in seed and fold. If any needs training, all are trained."""

    records: list[Request]
    plan: dict[str, Any]  # The fields of an engine `Plan`.
    source: str  # The dataset's name or path.
    results: str
    data_dir: str | None
    impute: bool
    drop_incomplete: bool
    plugins: list[str]
    modules: list[str]  # Those that register its plugins. "__main__" cannot be sent to a worker.
    threads: int
    cost: float  # A rough guess of its seconds, for ordering and progress only.
    memory: int  # A rough guess of its peak, in bytes.
    uses_gpu: bool = True
    conditions: dict[str, str] = field(default_factory=dict)  # Those that the command adds -> their code.
    apart: dict[str, list[str]] = field(default_factory=dict)  # By run key, the conditions left to score.
    outdated: list[str] = field(default_factory=list)  # The `created` of what is stored and must be replaced.
    forced: str = ""  # Under --force, when it was planned. It resumes no checkpoint of another command.

    @property
    def id(self) -> str:
        return digest([*(run.key for run in self.records), *sorted(self.conditions.items())])

    @property
    def module(self) -> str:
        return "__main__" if "__main__" in self.modules else self.modules[0]

    @property
    def folder(self) -> ResultsFolder:
        return ResultsFolder(Path(self.results))

    @property
    def data(self) -> DataOptions:
        """Always offline: the command fetches datasets before it starts any worker."""
        folder = Path(self.data_dir) if self.data_dir else None
        return DataOptions(folder, True, self.impute, self.drop_incomplete)

    @property
    def label(self) -> str:
        return run_label(self.records[0])

    def result(self, run: Request) -> Result | None:
        stored = self.folder.finished(run)
        return None if stored is None or stored.created in self.outdated else stored

    def unscored(self, run: Request, result: Result) -> dict[str, str | None]:
        """The conditions that are still to score, each with the cause if this job has failed to."""
        names = self.apart.get(run.key, [])
        stored = self.folder.evaluations(result) if names else []
        errors = {each.condition: each.error for each in stored if each.created not in self.outdated}
        return {name: errors.get(name) for name in names if name not in errors or errors[name]}

    def is_done(self, run: Request) -> bool:
        return (result := self.result(run)) is not None and not self.unscored(run, result)

    def cause(self, run: Request) -> str | None:
        """Why the run, or one of its conditions, has failed."""
        if result := self.result(run):
            return next(filter(None, self.unscored(run, result).values()), None)
        failure = self.folder.failure(run)
        return failure.error if failure and failure.created not in self.outdated else None

    def fail(self, run: Request, cause: str, traceback: str | None = None) -> None:
        """Store a failure for whatever the run has left to do."""
        if (result := self.result(run)) is None:
            self.folder.save_failure(run, cause, traceback)
            if outdated := self.folder.finished(run):  # Or else tables would go on showing its number.
                self.folder.retire(outdated)
            return
        for name, error in self.unscored(run, result).items():
            if error is None:
                self.folder.save_evaluation(result, Evaluation(name, "", error=cause), {})


def run_label(run: Request) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in (run.differing | run.chosen).items())
    name = f"{run.method.name}[{settings}]" if settings else run.method.name
    return f"{'trial of ' * run.trial}{name} on {run.dataset_label}"


def seed_label(run: Request) -> str:
    return f"{run.seed}/{run.fold + 1}" if run.protocol.folds > 1 else str(run.seed)
