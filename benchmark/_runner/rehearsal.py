"""Tries each scenario and added condition on one fixed split before anything is trained.

A user's may read anything, so it is known by the rows that it makes there as well as by its code.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from benchmark._api.rows import Rows
from benchmark._data import DataOptions, load
from benchmark._errors import BenchError
from benchmark._pipeline.parts import split
from benchmark._pipeline.spoiling import UNREPEATABLE, Faulty, Spoiler, Unmeetable, rows_hash, standard
from benchmark._plugins.damage import Damage
from benchmark._protocol.protocol import SEEDS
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
    draw = partial(split, load(source.location, options), source.protocol, SEEDS[0], scenario=scenario)
    try:
        parts = draw()
        scenario = scenario and _known_by(scenario, parts.rows, lambda: draw().rows)
    except (Faulty, Unmeetable) as error:
        skip_or_raise(error)
        return None
    possible, spoiler = [], parts.spoiler()
    for condition in conditions:
        try:
            first = partial(_first_draw, spoiler, condition)
            possible.append(_known_by(condition, first(), first))
        except (Faulty, Unmeetable) as error:
            skip_or_raise(error)
    return scenario, possible


def _first_draw(spoiler: Spoiler, condition: Damage) -> Rows:
    return next(spoiler.draws(condition))


def _known_by(damage: Damage, rows: Rows, again: Callable[[], Rows]) -> Damage:
    if damage.entry.built_in:
        return damage
    if (made := rows_hash(rows)) != rows_hash(again()):  # Each method would meet other rows.
        raise Faulty(damage, UNREPEATABLE)
    return replace(damage, rows=made)
