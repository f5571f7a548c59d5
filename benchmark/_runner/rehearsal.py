"""Tries each scenario and added condition on one fixed split before anything is trained.

A user's may read anything, so it is known by the rows that it makes there as well as by its code.
"""

import functools
import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from benchmark._data import DataOptions, Dataset, load
from benchmark._errors import BenchError
from benchmark._files import digest
from benchmark._pipeline.parts import Parts, split
from benchmark._pipeline.spoiling import (
    UNREPEATABLE,
    Faulty,
    Unmeetable,
    rows_hash,
    spoilt_features,
    spoilt_items,
    standard,
)
from benchmark._plugins.damage import Damage, named
from benchmark._protocol.protocol import SEEDS, Protocol
from benchmark._protocol.splits import train_and_test
from benchmark._runner.cells import Source
from benchmark._runner.job import Job

log = logging.getLogger("benchmark")


def rehearse(
    source: Source,
    scenario: Damage | None,
    conditions: Sequence[Damage],
    options: DataOptions,
    optional: bool,
) -> tuple[Damage | None, list[Damage]] | None:
    """The scenario, and the added conditions that the dataset can meet. None if it cannot meet the scenario.

    A faulty plugin is an error. So is a level that a dataset cannot meet, unless the dataset is `optional`.
    """

    def skip_or_raise(error: BenchError) -> None:
        if isinstance(error, Faulty) or not optional:
            raise BenchError(f"on {source.info.title}, {error}") from error
        log.warning("skipping: on %s, %s", source.info.title, error)

    usual = {condition.name for condition in standard(len(source.info.view_dims))}
    conditions = [condition for condition in conditions if condition.name not in usual]
    if not (scenario or conditions):
        return None, []
    dataset = load(source.location, options)

    def tried(damage: Damage, condition: Damage | None) -> Damage:
        made = rows_made(dataset, source.protocol, scenario, condition)
        if damage.entry.built_in:
            return damage
        if made != rows_made(dataset, source.protocol, scenario, condition):  # Methods would meet other rows.
            raise Faulty(damage, UNREPEATABLE)
        return replace(damage, rows=made)

    try:
        known = scenario and tried(scenario, None)
    except (Faulty, Unmeetable) as error:
        skip_or_raise(error)
        return None
    possible = []
    for condition in conditions:
        try:
            possible.append(tried(condition, condition))
        except (Faulty, Unmeetable) as error:
            skip_or_raise(error)
    return known, possible


def encode_damaged(jobs: Sequence[Job], options: DataOptions) -> None:
    """Fill the cache for conditions on raw views here, with a progress bar, or workers would wait in turn."""
    wanted: dict[str, dict[str, set]] = defaultdict(lambda: defaultdict(set))
    for job in (each for first in jobs for each in first.with_next_jobs()):
        for run in job.wanted if job.runs[0].dataset.encoders else ():
            for name in job.todo[run.key]:
                wanted[job.source][name].add((run.protocol, run.seed, run.fold))
    for source, by_name in wanted.items():
        conditions = [each for name in by_name if (each := named("condition", name)).entry.modality]
        if not conditions:
            continue
        dataset = load(source, options)
        for condition in conditions:
            tested = [train_and_test(dataset, *replicate)[1] for replicate in by_name[condition.name]]
            views = dataset.raw_at(np.unique(np.concatenate(tested)))
            with suppress(Faulty, Unmeetable):  # A worker meets it again, and stores it with the run.
                for draw in range(condition.entry.draws):
                    spoilt_features(condition, views, draw)


def rows_made(
    dataset: Dataset, protocol: Protocol, scenario: Damage | None, condition: Damage | None = None
) -> str:
    """A hash of what the scenario, and then any condition, makes of the fixed split."""
    parts = (
        _fixed_split(dataset, protocol, scenario)
        if condition
        else split(dataset, protocol, SEEDS[0], scenario=scenario)
    )
    if condition and condition.entry.modality:
        views = spoilt_items(condition, dataset.raw_at(parts.numbers[parts.test]), 0).values()
        return digest([[item and item.digest for item in view.items] for view in views])
    return rows_hash(next(parts.spoiler().draws(condition)) if condition else parts.rows)


@functools.lru_cache(maxsize=1)  # One serves all the conditions.
def _fixed_split(dataset: Dataset, protocol: Protocol, scenario: Damage | None) -> Parts:
    return split(dataset, protocol, SEEDS[0], scenario=scenario)
