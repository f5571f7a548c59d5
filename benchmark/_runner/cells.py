"""A cell as a command asks for it: one method with its settings, on one dataset, under one scenario."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmark._api.config import added_defaults
from benchmark._data import DataOptions, load
from benchmark._files import digest
from benchmark._plugins.damage import Damage
from benchmark._plugins.entries import ConditionEntry, MethodEntry, ScenarioEntry
from benchmark._protocol import reserving, splits
from benchmark._protocol.protocol import NUMERICS, Protocol
from benchmark._runner.settings import without_defaults
from benchmark._store.record import CALIBRATION, DatasetInfo, MethodInfo, Request

log = logging.getLogger("benchmark")

Replicate = tuple[int, int]  # A seed and a fold.


@dataclass(frozen=True, eq=False)
class Source:
    """A dataset that has been read and checked, without its rows."""

    location: str
    info: DatasetInfo
    protocol: Protocol  # What the command's options mean on it.
    ids: np.ndarray | None = None
    has_absent_views: bool = False

    @classmethod
    def read(cls, location: str, options: DataOptions, protocol: Protocol) -> "Source":
        data = load(location, options)
        protocol = splits.resolved(data, protocol)
        if protocol.promise:
            reserving.check_copies(data)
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
            positive=data.positive,
            encoders=data.encoders,
        )
        return cls(location, info, protocol, data.ids, data.has_absent_views)


@dataclass(frozen=True, eq=False)
class Cell:
    entry: MethodEntry
    source: Source
    settings: Mapping[str, Any]
    replicates: Mapping[Replicate, Mapping[str, Any]]  # Each with the settings that tuning chose for it.
    scenario: Damage[ScenarioEntry] | None = None
    conditions: Sequence[Damage[ConditionEntry]] = ()  # Besides the standard ones.
    trial: bool = False
    share: Set[Replicate] | None = None  # Those that fall to this command, if others do the rest.

    def config(self, settings: Mapping[str, Any]) -> Any:
        return self.entry.config(self.source.info.name, settings, self._family)

    def in_share(self, runs: Sequence[Request]) -> list[Request]:
        """Those of its runs that fall to this command."""
        return [run for run in runs if self.share is None or run.replicate in self.share]

    def asked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """`settings`, less those that change nothing. Even a default changes what tuning chose."""
        chosen = next(iter(self.replicates.values()))
        return without_defaults(self.entry, settings) | {k: v for k, v in settings.items() if k in chosen}

    def requests(self) -> list[Request]:
        """Each under the key of a first run. One that replaces another needs a key of its own."""
        entry, source, scenario = self.entry, self.source, self.scenario
        protocol = source.protocol.for_trials() if self.trial else source.protocol
        defaults = dataclasses.asdict(self.config({}))
        shared: dict[str, Any] = {
            "method": MethodInfo(
                entry.name, entry.title, entry.group, entry.fidelity, entry.citation, entry.identity.code
            ),
            "dataset": source.info,
            "protocol": protocol,
            "numerics": NUMERICS,
            "calibration": CALIBRATION if protocol.calibrated else 0,
            "defaults": defaults,
            "settings": self.asked(self.settings),
            "trial": self.trial,
            "scenario_defaults": entry.scenario_defaults(self._family),
        }
        if scenario:
            code = scenario.entry.identity.code
            shared |= {"scenario": scenario.name, "scenario_code": code, "scenario_rows": scenario.rows}
        found = []
        for (seed, fold), chosen in self.replicates.items():
            config = self.config({**chosen, **self.settings})
            added = added_defaults(type(config))
            values = {
                name: value
                for name, value in dataclasses.asdict(config).items()
                if not (name in added and value == added[name] == defaults[name])
            }
            own: dict[str, Any] = {"config": values, "chosen": dict(chosen), "caveat": entry.caveat(config)}
            run = Request(key="", seed=seed, fold=fold, **shared, **own)
            found.append(
                dataclasses.replace(run, key=digest([run.cell, values, run.scenario_rows, seed, fold]))
            )
        return found

    @property
    def _family(self) -> str:
        return self.scenario.entry.name if self.scenario else ""
