"""From the JSON of any release to today's records. JSON that is no such record raises ValueError."""

import dataclasses
import types
import typing
from collections.abc import Callable
from typing import Any

from benchmark._store import upgrade
from benchmark._store.record import FORMAT, Announcement, Evaluation, Failure, Record, Result


class NewerFormat(ValueError):
    """A later release wrote it."""


def record(value: Any) -> Record:
    value = _upgraded(upgrade.run, value)
    return from_json(Result if value.get("error") is None else Failure, value)


def announcement(value: Any) -> Announcement:
    return from_json(Announcement, _upgraded(upgrade.announcement, value))


def evaluation(value: Any) -> Evaluation:
    return from_json(Evaluation, _upgraded(upgrade.evaluation, value))


def _upgraded(step: Callable[[Any], dict[str, Any]], value: Any) -> dict[str, Any]:
    try:
        if value.get("format", 1) > FORMAT:
            raise NewerFormat(f"it has format {value['format']}")
        return step(value)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("a field is missing, or has another type") from error


def from_json(kind: Any, value: Any) -> Any:
    """Rebuild the dataclass `kind` from parsed JSON. Raise ValueError if any part has another type."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else from_json(arguments[0], value)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        try:
            return kind(
                **{
                    f.name: from_json(f.type, value[f.name])
                    for f in dataclasses.fields(kind)
                    if f.name in value
                }
            )
        except TypeError as error:
            raise ValueError(f"a field of {kind.__name__} is missing") from error
    if origin is list and isinstance(value, list):
        return [from_json(arguments[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: from_json(arguments[1], item) for key, item in value.items()}
    if kind is Any or (origin is None and isinstance(value, int | float if kind is float else kind)):
        return value
    raise ValueError(f"expected {getattr(kind, '__name__', kind)}, found {type(value).__name__}")
