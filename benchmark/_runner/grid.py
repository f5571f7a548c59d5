"""From methods, datasets and seeds to runs, and from runs to jobs."""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmark._api.base import DataShape
from benchmark._api.config import added_defaults
from benchmark._data import DataOptions, load
from benchmark._engine.plan import seed_bytes
from benchmark._files import digest
from benchmark._pipeline.plan import plan_for
from benchmark._plugins import built_in
from benchmark._plugins.damage import Damage
from benchmark._plugins.entries import MethodEntry, ScenarioEntry
from benchmark._protocol import splits
from benchmark._protocol.protocol import NUMERICS, TEST_FRACTION, Protocol
from benchmark._runner.execution import Execution
from benchmark._runner.job import Job
from benchmark._runner.settings import without_defaults
from benchmark._store.record import DatasetInfo, MethodInfo, Request

log = logging.getLogger("benchmark")

RUN_SECONDS = 0.3  # Splitting, scaling and scoring.
_WORKER_BYTES = 600 * 2**20  # Python and its libraries.


@dataclass(frozen=True, eq=False)
class Source:
    """A dataset that has been read and checked, without its rows."""

    location: str
    info: DatasetInfo
    protocol: Protocol
    ids: np.ndarray | None = None

    @classmethod
    def read(cls, location: str, options: DataOptions, protocol: Protocol) -> "Source":
        data = load(location, options)
        protocol = splits.resolved(data, protocol)
        for note in data.notes:
            log.warning("%s: %s", data.title, note)
        for warning in data.warnings:
            log.warning("warning: %s: %s", data.title, warning)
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
            caveat=splits.caveat(data, protocol),
            location=data.location,
        )
        return cls(location, info, protocol, data.ids)


@dataclass(frozen=True)
class Assignment:
    """The runs of one method with one config on one dataset, over several (seed, fold) pairs."""

    entry: MethodEntry
    source: Source
    protocol: Protocol
    replicates: Sequence[tuple[int, int]]
    settings: Mapping[str, Any]
    scenario: Damage[ScenarioEntry] | None = None
    chosen: Mapping[str, Any] = field(default_factory=dict)
    trial: bool = False

    def config(self, settings: Mapping[str, Any] | None = None) -> Any:
        settings = {**self.settings, **self.chosen} if settings is None else settings
        return self.entry.config(self.source.info.name, settings, self._family)

    @property
    def _family(self) -> str:
        return self.scenario.entry.name if self.scenario else ""

    def requests(self) -> list[Request]:
        entry, info, config, identity = self.entry, self.source.info, self.config(), self.entry.identity
        defaults, added = dataclasses.asdict(self.config({})), added_defaults(type(config))
        values = {
            name: value
            for name, value in dataclasses.asdict(config).items()
            if not (name in added and value == added[name] == defaults[name])
        }
        scenario = [self.scenario.name, self.scenario.entry.identity.code] if self.scenario else []

        def key(code: str, values: Mapping[str, Any], seed: int, fold: int) -> str:
            """What format 1 lacked comes last, and only where it is used, so that its keys still hold."""
            run = [entry.name, code, values, info.name, info.content_hash, dataclasses.asdict(self.protocol)]
            return digest([*run, NUMERICS, self.trial, seed, fold, *scenario])

        shared: dict[str, Any] = {
            "method": MethodInfo(
                entry.name, entry.title, entry.group, entry.fidelity, entry.citation, identity.code
            ),
            "dataset": info,
            "protocol": self.protocol,
            "numerics": NUMERICS,
            "config": values,
            "defaults": defaults,
            "settings": without_defaults(entry, self.settings),
            "chosen": dict(self.chosen),
            "trial": self.trial,
            "caveat": config.caveat(),
            "scenario_defaults": entry.scenario_defaults(self._family),
            **dict(zip(("scenario", "scenario_code"), scenario, strict=False)),
        }
        former, former_values = identity.former if not scenario else None, values
        if (
            identity.versioned
            and (codes := built_in.kept_versions(entry.name))
            and config.version < len(codes)
        ):
            former = codes[config.version - 1]  # It was then the only version, and no setting.
            former_values = {name: value for name, value in values.items() if name != "version"}
        return [
            Request(
                key=key(identity.code, values, seed, fold),
                former_key=former and key(former, former_values, seed, fold),
                seed=seed,
                fold=fold,
                **shared,
            )
            for seed, fold in self.replicates
        ]

    def jobs(self, execution: Execution, device: str, conditions: Sequence[Damage] = ()) -> list[Job]:
        entry, runs, info, data = self.entry, self.requests(), self.source.info, execution.data
        rows = info.n_samples - math.ceil(TEST_FRACTION * info.n_samples)
        shape = DataShape(tuple(info.view_dims), len(info.class_names), rows)
        with entry.running():
            plan, seconds, parameters = plan_for(
                entry.cls, self.config(), shape, len(runs), device, execution.engine, execution.stack
            )
        stacks = [runs[start : start + plan.stack] for start in range(0, len(runs), plan.stack)]
        raw_bytes = (
            8 * info.n_samples * sum(shape.dims)
        )  # For the dataset, scaling, and each scenario's rows.
        plugins = [entry, *(each.entry for each in (self.scenario, *conditions) if each)]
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
                modules=[each.module for each in plugins],
                threads=execution.threads,
                cost=len(stack) * (RUN_SECONDS + seconds),
                memory=_WORKER_BYTES
                + raw_bytes * (3 + len(stack) * bool(self.scenario))
                + len(stack) * seed_bytes(shape, parameters),
                uses_gpu=entry.cls.uses_gpu,
                conditions={each.name: each.entry.identity.code for each in conditions},
            )
            for stack in stacks
        ]


def shard(jobs: Sequence[Job], which: int, count: int) -> list[Job]:
    """One of `count` shares of about equal cost. It depends on the grid alone, not on what has finished."""
    loads, mine = [0.0] * count, []
    for job in sorted(jobs, key=lambda job: (-job.cost, job.id)):
        lightest = loads.index(min(loads))
        loads[lightest] += job.cost
        if lightest == which - 1:
            mine.append(job)
    return mine
