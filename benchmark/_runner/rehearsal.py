"""Tries each scenario and added condition on one fixed split before anything is trained.

A user's may read anything, so it is known by the rows that it makes there as well as by its code.
"""

import functools
import logging
from collections.abc import Sequence
from dataclasses import replace

from benchmark._data import DataOptions, Dataset, load
from benchmark._errors import BenchError
from benchmark._pipeline.parts import Parts, split
from benchmark._pipeline.spoiling import UNREPEATABLE, Faulty, Unmeetable, rows_hash, standard
from benchmark._plugins.damage import Damage
from benchmark._protocol.protocol import SEEDS, Protocol
from benchmark._runner.cells import Source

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


def rows_made(
    dataset: Dataset, protocol: Protocol, scenario: Damage | None, condition: Damage | None = None
) -> str:
    """A hash of what the scenario, and then any condition, makes of the fixed split."""
    parts = (
        _fixed_split(dataset, protocol, scenario)
        if condition
        else split(dataset, protocol, SEEDS[0], scenario=scenario)
    )
    return rows_hash(next(parts.spoiler().draws(condition)) if condition else parts.rows)


@functools.lru_cache(maxsize=1)  # One serves all the conditions.
def _fixed_split(dataset: Dataset, protocol: Protocol, scenario: Damage | None) -> Parts:
    return split(dataset, protocol, SEEDS[0], scenario=scenario)
