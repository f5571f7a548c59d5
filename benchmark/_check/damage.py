"""The checks of a condition or a scenario, at one level."""

from collections.abc import Callable

from benchmark._api.rows import Rows
from benchmark._check import problems
from benchmark._data import Dataset
from benchmark._errors import BenchError
from benchmark._pipeline.parts import split
from benchmark._pipeline.spoiling import UNREPEATABLE, Unmeetable, same_rows
from benchmark._plugins.damage import Damage


def contract(damage: Damage) -> str:
    _spoilt(damage, problems.dataset())
    return f"tried as {damage.name}"


def repeatability(damage: Damage) -> None:
    if not same_rows(*(_spoilt(damage, problems.dataset()) for _ in range(2))):
        raise BenchError(f"it {UNREPEATABLE}")


def effect(damage: Damage) -> str | None:
    data = problems.dataset()
    parts = problems.parts_of(data)
    clean = parts.rows.take(parts.test) if damage.entry.kind == "condition" else parts.rows
    if not same_rows(_spoilt(damage, data), clean):
        return None
    if damage.level == 0:
        return "at level 0, no"
    raise BenchError("it changed nothing: return the changed rows, as dataclasses.replace makes them")


def _copes(make: Callable[[], Dataset]) -> Callable[[Damage], str | None]:
    return may_decline(lambda damage: _spoilt(damage, make()))


def may_decline(attempt: Callable[[Damage], object]) -> Callable[[Damage], str | None]:
    def check(damage: Damage) -> str | None:
        try:
            attempt(damage)
        except Unmeetable as refusal:
            return f"it declines: {refusal.__cause__ or refusal}"
        return None

    return check


CHECKS: dict[str, Callable[[Damage], str | None]] = {
    "returns sound rows": contract,
    "same seed, same rows": repeatability,
    "changes something": effect,
    "2 classes": _copes(lambda: problems.dataset(classes=2, views=2)),
    "one view": _copes(lambda: problems.dataset(views=1)),
    "constant columns": _copes(lambda: problems.with_constant_columns(problems.dataset())),
    "absent views": _copes(lambda: problems.with_absent_views(problems.dataset())),
}


def _spoilt(damage: Damage, data: Dataset) -> Rows:
    if damage.entry.kind == "condition":
        return next(problems.parts_of(data).spoiler().draws(damage))
    return split(data, problems.GIVEN, 0, scenario=damage).rows
