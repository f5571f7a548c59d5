"""Calls a condition or a scenario, and checks what it returns."""

import copy
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmark._api.rows import Rows
from benchmark._encode import damage as raw_damage
from benchmark._encode.features import RawView, features
from benchmark._encode.items import NOUNS, Item
from benchmark._encode.media import Unusable
from benchmark._engine import streams
from benchmark._errors import BenchError
from benchmark._plugins import built_in
from benchmark._plugins.damage import Damage, named
from benchmark._plugins.entries import ConditionEntry, ScenarioEntry
from benchmark._plugins.ownership import describe
from benchmark._protocol.protocol import standard_conditions
from benchmark._protocol.unit_space import UnitSpace, origins

UNREPEATABLE = "gives other rows when called again with one seed: draw from `rng`, and keep no state"


class Unmeetable(BenchError):
    """The dataset cannot have this level of a condition or scenario."""


class Faulty(BenchError):
    """A condition or scenario broke the contract. The message names it."""

    def __init__(self, damage: Damage, fault: str) -> None:
        super().__init__(f"the {damage.entry.kind} {damage.name} {fault}")


def standard(views: int) -> list[Damage[ConditionEntry]]:
    """The conditions that every run is scored under."""
    built_in.load("condition")
    return [named("condition", name) for name in standard_conditions(views)]


class Spoiler:
    """Makes one run's spoilt test sets, one at a time, so that only one is ever in memory."""

    def __init__(
        self, rows: Rows, train: np.ndarray, test: Rows, seed: int, items: Sequence[RawView | None] = ()
    ) -> None:
        """`train` are positions in `rows`. `items` are those of the test rows, if any view is raw."""
        self._items = items
        self._space, self._raw, self._seed = UnitSpace(view[train] for view in rows.views), test, seed
        self._train, self._test = self._space.on_demand(rows, train), self._space.enter(test)

    def filled(self, rows: Rows) -> list[np.ndarray]:
        """Their views, with the training rows' mean wherever a condition has hidden one."""
        triples = zip((self._raw.present & ~rows.present).T, self._space.scalers, rows.views, strict=True)
        return [np.where(hid[:, None], s.mean, view) if hid.any() else view for hid, s, view in triples]

    def draws(self, condition: Damage[ConditionEntry]) -> Iterator[Rows]:
        """In raw units, with `corrupted` filled in."""
        if condition.entry.modality:
            yield from (self._encoded(condition, draw) for draw in range(condition.entry.draws))
            return
        rng, given = condition.stream(self._seed), self._test
        for _ in range(condition.entry.draws):
            rows = _checked(condition, _call(condition, rng, given, self._train), given)
            if len(rows.labels) != len(given.labels):
                raise Faulty(
                    condition, f"returned {len(rows.labels)} of {len(given.labels)} rows: keep them all"
                )
            if not np.array_equal(rows.labels, given.labels):
                raise Faulty(condition, "changed the test labels, or their order: leave them as they are")
            if rows.corrupted is None:
                pairs = zip(rows.views, given.views, strict=True)
                altered = np.stack([(new != old).any(1) for new, old in pairs], 1) & rows.present
                rows = replace(rows, corrupted=(altered | (rows.present != given.present)).any(1))
            yield self._space.leave(rows, given, self._raw)

    def _encoded(self, condition: Damage[ConditionEntry], draw: int) -> Rows:
        test, views = self._raw, list(self._raw.views)
        corrupted = np.zeros(len(test.labels), bool)
        for v, values in spoilt_features(condition, self._items, draw).items():
            shown, clean = test.present[:, v], self._items[v]
            assert clean is not None
            if not np.array_equal(views[v][shown], features(clean)[shown]):
                raise Unmeetable(
                    f"the condition {condition.name} cannot be met: it comes before the encoder of view "
                    f"{v + 1}, whose test features the scenario has changed"
                )
            corrupted |= shown & (values != views[v]).any(1)
            views[v] = np.where(shown[:, None], values, np.nan)
        return replace(test, views=tuple(views), corrupted=corrupted)


def spoilt_features(
    condition: Damage[ConditionEntry], views: Sequence[RawView | None], draw: int
) -> dict[int, np.ndarray]:
    """By the position of each view that the condition damages, its new features."""
    try:
        return {
            v: features(view) for v, view in spoilt_items(condition, views, draw).items() if any(view.items)
        }
    except raw_damage.Unsteady:
        raise Faulty(condition, UNREPEATABLE) from None


def spoilt_items(
    condition: Damage[ConditionEntry], views: Sequence[RawView | None], draw: int
) -> dict[int, RawView]:
    """An item's damage is drawn from its content and not from a run's seed, so it is encoded only once."""
    entry = condition.entry

    def spoilt(item: Item, side: int) -> Item:
        change = partial(spoil_content, condition, [int(item.digest, 16), draw], side)
        if not entry.built_in or item.kind == "text":
            return raw_damage.by_result(item, change, side)
        name = f"{condition.name} {entry.identity.code} {draw}"
        return raw_damage.by_name(item, change, name) if condition.level else item

    found = {
        v: replace(view, items=tuple(item and spoilt(item, view.encoder.side) for item in view.items))
        for v, view in enumerate(views)
        if view and view.encoder.kind == entry.modality
    }
    if not found:
        raise Unmeetable(
            f"the condition {condition.name} cannot be met: it damages {NOUNS[entry.modality or '']} before "
            "their encoder, and no view holds any. For noise on features, use noise-L"
        )
    return found


def spoil_content(condition: Damage[ConditionEntry], seed: list[int], side: int, content: Any) -> Any:
    """One picture, recording or text, damaged."""
    try:
        return raw_damage.checked(
            condition.entry.modality or "", _call(condition, condition.stream(*seed), content), side
        )
    except Unusable as fault:
        raise Faulty(condition, f"returned an item that {fault}") from None


def apply_scenario(
    scenario: Damage[ScenarioEntry], train: Rows, test: Rows, seed: int
) -> list[tuple[Rows, np.ndarray]]:
    """The new training and test rows in raw units, each with the positions that they had (−1 if new)."""
    space = UnitSpace(train.views)
    given = space.enter(train), space.enter(test)
    returned = _call(scenario, scenario.stream(seed), *given)
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise Faulty(scenario, f"returned a {type(returned).__name__}: return (train, test)")
    changed = [_checked(scenario, *pair) for pair in zip(returned, given, strict=True)]
    places = [origins(*pair) for pair in zip(changed, given, strict=True)]
    if len(np.unique(changed[0].labels)) < 2:
        raise Unmeetable(f"the scenario {scenario.name} leaves training rows of fewer than 2 classes")
    if _row_hashes(changed[0]) & (_row_hashes(given[1]) - _row_hashes(given[0])):
        raise Faulty(scenario, "put test rows among the training rows: return (train, test), in that order")
    if not len(places[1]) or places[1].min() < 0:
        raise Faulty(scenario, "returned no test rows, or new ones: change them, or choose some with take()")
    if not np.array_equal(changed[1].labels, test.labels[places[1]]):
        raise Faulty(scenario, "changed the test labels: leave them as they are")
    parts = zip(changed, given, (train, test), places, strict=True)
    return [(space.leave(*part), part[-1]) for part in parts]


def same_rows(these: Rows, those: Rows) -> bool:
    pairs = zip((*these.views, these.labels), (*those.views, those.labels), strict=True)
    return all(np.array_equal(this, that, equal_nan=True) for this, that in pairs)


def rows_hash(rows: Rows) -> str:
    """In float32, so that another machine's rounding seldom changes it."""
    sha = hashlib.sha256()
    with np.errstate(over="ignore"):
        for array in (
            *(np.nan_to_num(view).astype(np.float32) for view in rows.views),
            rows.labels,
            rows.present,
        ):
            sha.update(np.ascontiguousarray(array).data)
    return sha.hexdigest()[:16]


def _row_hashes(rows: Rows) -> set[bytes]:
    return {hashlib.sha256(row).digest() for row in np.hstack(rows.views)}


def _call(damage: Damage, rng: np.random.Generator, *given: Any) -> Any:
    entry = damage.entry
    try:
        if entry.built_in:
            return entry.plugin(*given, damage.level, rng)
        # It may change its arguments in place, and may draw from the global generators.
        with entry.running(), streams.predicting(_peek(rng), torch.device("cpu"), protect=True):
            return entry.plugin(*copy.deepcopy(given), damage.level, rng)
    except BenchError as error:
        raise Unmeetable(f"the {entry.kind} {damage.name} cannot be met: {error}") from error
    except (Exception, SystemExit) as error:
        raise Faulty(damage, f"raised {describe(error)}") from error


def _peek(rng: np.random.Generator) -> int:
    return int(copy.deepcopy(rng).integers(2**32))


def _checked(damage: Damage, rows: Any, given: Rows) -> Rows:
    if not isinstance(rows, Rows):
        fix = "return Rows, as dataclasses.replace(test, views=...) does"
        raise Faulty(damage, f"returned {'None' if rows is None else f'a {type(rows).__name__}'}: {fix}")
    try:
        views = tuple(np.asarray(view, np.float64) for view in rows.views)
        labels, present = np.asarray(rows.labels), np.asarray(rows.present)
        corrupted = None if rows.corrupted is None else np.asarray(rows.corrupted, bool)
        factors = None if rows.factors is None else [float(factor) for factor in rows.factors]
    except (TypeError, ValueError, RuntimeError) as error:
        raise Faulty(damage, f"returned something other than arrays of numbers ({error})") from None
    if fault := _fault(views, labels, present, given):
        raise Faulty(damage, f"returned {fault}")
    if (corrupted is not None and corrupted.shape != labels.shape) or not np.isfinite(factors or 0).all():
        raise Faulty(
            damage, "returned a `corrupted` that is not one per row, or `factors` that are not finite"
        )
    return Rows(views, labels.astype(np.int64), present, corrupted, factors, rows._origin)


def _fault(views: Sequence[np.ndarray], labels: np.ndarray, present: np.ndarray, given: Rows) -> str | None:
    if len(views) != len(given.views):
        return f"{len(views)} views in place of {len(given.views)}: to hide one, set it False in `present`"
    if labels.ndim != 1 or labels.dtype.kind not in "iu":
        return f"labels of shape {list(labels.shape)} and type {labels.dtype}: give one whole number per row"
    for number, (view, before) in enumerate(zip(views, given.views, strict=True), 1):
        if view.shape != (wanted := (len(labels), before.shape[1])):
            return f"the wrong shape for view {number}: {list(view.shape)} in place of {list(wanted)}"
    if present.shape != (len(labels), len(views)) or present.dtype != bool:
        return f"the wrong shape or type for `present`: it is boolean, here {[len(labels), len(views)]}"
    for number, (view, shown) in enumerate(zip(views, present.T, strict=True), 1):
        if not np.isfinite(view).all(1)[shown].all():
            return f"NaN or infinite values in view {number}: to hide a view, set it False in `present`"
    return None
