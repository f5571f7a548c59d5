"""Tries each scenario and added condition on one split before anything is trained."""

import logging
from collections.abc import Callable, Collection, Sequence
from functools import partial

from benchmark._api.rows import Rows
from benchmark._data import DataOptions, load
from benchmark._errors import BenchError
from benchmark._pipeline.parts import split
from benchmark._pipeline.spoiling import UNREPEATABLE, Faulty, Spoiler, Unmeetable, same_rows
from benchmark._plugins.damage import Damage
from benchmark._runner.grid import Assignment

log = logging.getLogger("benchmark")


class Rehearsal:
    """A faulty plugin is an error. So is a level that a dataset cannot meet, unless it came with `all`."""

    def __init__(self, conditions: Sequence[Damage], options: DataOptions, optional: Collection[str]) -> None:
        self._conditions, self._options, self._optional = conditions, options, optional
        self._known: dict[tuple[str, str], list[Damage] | None] = {}

    def possible(self, assignment: Assignment) -> list[Damage] | None:
        """The conditions that its dataset can meet, or None if it cannot meet the scenario."""
        place = assignment.source.location, assignment.scenario.name if assignment.scenario else ""
        if place not in self._known:
            self._known[place] = self._try(assignment) if assignment.scenario or self._conditions else []
        return self._known[place]

    def _try(self, assignment: Assignment) -> list[Damage] | None:
        dataset, (seed, fold) = load(assignment.source.location, self._options), assignment.replicates[0]
        scenario = assignment.scenario
        draw = partial(split, dataset, assignment.protocol, seed, fold, scenario=scenario)
        try:
            parts = draw()
            if scenario:
                _check_repeats(scenario, parts.rows, lambda: draw().rows)
        except (Faulty, Unmeetable) as error:
            self._skip_or_raise(error, assignment)
            return None
        possible, spoiler = [], parts.spoiler()
        for condition in self._conditions:
            try:
                first = partial(_first_draw, spoiler, condition)
                _check_repeats(condition, first(), first)
                possible.append(condition)
            except (Faulty, Unmeetable) as error:
                self._skip_or_raise(error, assignment)
        return possible

    def _skip_or_raise(self, error: BenchError, assignment: Assignment) -> None:
        source = assignment.source
        if isinstance(error, Faulty) or source.location not in self._optional:
            raise BenchError(f"on {source.info.title}, {error}") from error
        log.warning("skipping: on %s, %s", source.info.title, error)


def _first_draw(spoiler: Spoiler, condition: Damage) -> Rows:
    return next(spoiler.draws(condition))


def _check_repeats(damage: Damage, rows: Rows, again: Callable[[], Rows]) -> None:
    """Or else each method would meet other rows."""
    if not (damage.entry.identity.versioned or same_rows(rows, again())):
        raise Faulty(damage, UNREPEATABLE)
