"""From methods, datasets and seeds to cells of runs, and from cells to jobs."""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from benchmark._api.base import DataShape
from benchmark._data import DataOptions, load
from benchmark._engine import streams
from benchmark._engine.plan import Plan, choose_plan, count_steps, seed_bytes
from benchmark._files import digest
from benchmark._plugins.code import code_hash
from benchmark._plugins.registry import Entry
from benchmark._protocol.protocol import NUMERICS, TEST_FRACTION, Protocol
from benchmark._protocol.splits import check_splittable
from benchmark._runner.job import Job
from benchmark._runner.options import Execution
from benchmark._runner.settings import without_defaults
from benchmark._store.record import DatasetInfo, MethodInfo, Record

log = logging.getLogger("benchmark")

_WORKER_BYTES = 600 * 2**20  # Python and its libraries.
_STEP_SECONDS = {"eager": 4e-3, "traced": 1.5e-3, "compiled": 0.7e-3}  # Per seed, besides matrix products.
_PRODUCT_SECONDS = 6e-11  # Per parameter and row, forward and backward.
_RUN_SECONDS = 0.3  # Splitting, scaling and scoring.
_UPDATE_ROWS = 30  # An optimiser step costs as much as this many rows.


@dataclass(frozen=True)
class Source:
    """A dataset that has been read and checked, without its rows."""

    location: str
    info: DatasetInfo

    @classmethod
    def read(cls, location: str, options: DataOptions, protocol: Protocol) -> "Source":
        data = load(location, options)
        check_splittable(data, protocol)
        for note in data.notes:
            log.warning("%s: %s", data.title, note)
        info = DatasetInfo(
            name=data.name,
            title=data.title,
            content_hash=data.content_hash,
            n_samples=len(data.labels),
            view_dims=list(data.view_dims),
            view_names=list(data.view_names),
            class_names=list(data.class_names),
            grouped=data.groups is not None,
            notes=list(data.notes),
        )
        return cls(location, info)


@dataclass(frozen=True)
class Cell:
    """One method with one config on one dataset, over several (seed, fold) pairs."""

    entry: Entry
    source: Source
    protocol: Protocol
    replicates: Sequence[tuple[int, int]]
    settings: Mapping[str, Any]
    chosen: Mapping[str, Any] = field(default_factory=dict)
    trial: bool = False

    def config(self) -> Any:
        return self.entry.config(self.source.info.name, {**self.settings, **self.chosen})

    def records(self) -> list[Record]:
        entry, info, config = self.entry, self.source.info, self.config()
        method = MethodInfo(
            entry.name, entry.title, entry.group, entry.fidelity, entry.citation, code_hash(entry.cls)
        )
        values = dataclasses.asdict(config)
        identity: list[Any] = [method.name, method.code, values, info.name, info.content_hash]
        identity += [dataclasses.asdict(self.protocol), NUMERICS, self.trial]
        shared: dict[str, Any] = {
            "method": method,
            "dataset": info,
            "protocol": self.protocol,
            "numerics": NUMERICS,
            "config": values,
            "defaults": dataclasses.asdict(entry.config(info.name)),
            "settings": without_defaults(entry, self.settings),
            "chosen": dict(self.chosen),
            "trial": self.trial,
            "caveat": config.caveat(),
        }
        return [
            Record(key=digest([*identity, seed, fold]), seed=seed, fold=fold, **shared)
            for seed, fold in self.replicates
        ]

    def jobs(self, execution: Execution, device: str) -> list[Job]:
        records, info, data = self.records(), self.source.info, execution.data
        rows = info.n_samples - math.ceil(TEST_FRACTION * info.n_samples)
        shape = DataShape(tuple(info.view_dims), len(info.class_names), rows)
        plan, seconds, parameters = self._plan(shape, execution, device)
        stacks = [records[start : start + plan.stack] for start in range(0, len(records), plan.stack)]
        raw_bytes = 2 * 8 * info.n_samples * sum(shape.dims)  # The dataset, and one copy while scaling.
        return [
            Job(
                records=stack,
                plan=dataclasses.asdict(plan),
                source=self.source.location,
                results=str(execution.results.resolve()),
                data_dir=str(data.data_dir.resolve()) if data.data_dir else None,
                impute=data.impute,
                drop_incomplete=data.drop_incomplete,
                plugins=[str(file.resolve()) for file in execution.plugins],
                module=self.entry.cls.__module__,
                threads=execution.threads,
                cost=len(stack) * (_RUN_SECONDS + seconds),
                memory=_WORKER_BYTES + raw_bytes + len(stack) * seed_bytes(shape, parameters),
            )
            for stack in stacks
        ]

    def _plan(self, shape: DataShape, execution: Execution, device: str) -> tuple[Plan, float, int]:
        """The plan, a guess of one seed's seconds, and the parameter count."""
        config = self.config()
        for place in ("meta", "cpu") if self.entry.neural else ():
            try:
                with streams.borrowed_generators(torch.device("cpu")), torch.device(place):
                    streams.seed_for_building(0, torch.device("cpu"))
                    model = self.entry.cls(shape, config)
                    stages, parameters = model.stages(), model.parameter_count()
                    plan = choose_plan(model, len(self.replicates), device, execution.engine, execution.stack)
            except (Exception, SystemExit):  # If it fails on the CPU too, a worker will record why.
                continue
            work = _PRODUCT_SECONDS * parameters * (min(config.batch_size, shape.rows) + _UPDATE_ROWS)
            return plan, count_steps(model, stages) * (_STEP_SECONDS[plan.path] + work), parameters
        passes = getattr(config, "epochs", 30)
        return (
            Plan("eager" if self.entry.neural else "own"),
            passes * shape.rows * (5e-5 + 5e-8 * sum(shape.dims)),
            0,
        )


def shard(jobs: Sequence[Job], which: int, count: int) -> list[Job]:
    """One of `count` shares of about equal cost. It depends on the grid alone, not on what has finished."""
    loads, mine = [0.0] * count, []
    for job in sorted(jobs, key=lambda job: (-job.cost, job.id)):
        lightest = loads.index(min(loads))
        loads[lightest] += job.cost
        if lightest == which - 1:
            mine.append(job)
    return mine
