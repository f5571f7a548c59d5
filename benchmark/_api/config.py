"""Typed settings: declaring them, and checking the values that users give."""

import dataclasses
import functools
import math
import numbers
import operator
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from benchmark._errors import BenchError, unknown

T = TypeVar("T")
C = TypeVar("C", bound="Config")

BOUNDS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le, "below": operator.lt}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}
# Annotations in quotes can be resolved only while their plugin's modules are in view.
_hints: Callable[[Any], dict[str, Any]] = functools.cache(typing.get_type_hints)


def setting(
    default: T,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    added: bool = False,
) -> T:
    """A numeric field of a `Config` with a range. A subclass that changes the default keeps the range.

    `added` is for a new setting of a built-in method, whose default gives the results that it gave before.
    """
    metadata = {"range": limits(at_least, above, at_most, below), "added": added}
    return dataclasses.field(default=default, metadata=metadata)


def limits(*values: float | None) -> dict[str, float]:
    """Those of the values that are given, each under its word in `BOUNDS`."""
    return {word: value for word, value in zip(BOUNDS, values, strict=True) if value is not None}


def added_defaults(config: type["Config"]) -> dict[str, Any]:
    """The settings that earlier releases lacked, each with the value that stands for its absence."""
    return {field.name: field.default for field in dataclasses.fields(config) if field.metadata.get("added")}


@dataclass(frozen=True)
class Config:
    """A method's settings. Each field is a bool, int, float, str or `Literal`, and has a default."""

    scaling: Literal["minmax", "standard", "none"] = "minmax"

    def caveat(self) -> str:
        """A few words that every table must print about results with these settings."""
        return ""


@dataclass(frozen=True)
class TrainConfig(Config):
    """The settings that every neural method has."""

    epochs: int = setting(200, at_least=1)
    batch_size: int = setting(128, at_least=1)
    lr: float = setting(1e-3, above=0)
    weight_decay: float = setting(0.0, at_least=0)


def kinds(config: type[Config]) -> dict[str, Any]:
    """The declared type of each setting."""
    hints = _hints(config)
    return {field.name: hints[field.name] for field in dataclasses.fields(config)}


def check_declaration(config: Any) -> None:
    """Raise TypeError unless `config` is a class that `build` can work with."""
    if not (isinstance(config, type) and issubclass(config, Config)):
        raise TypeError("its Config must subclass benchmark.Config or benchmark.TrainConfig")
    if "__dataclass_fields__" not in vars(config) and config.__annotations__:
        raise TypeError("its Config needs the decorator @dataclass(frozen=True)")
    declared = kinds(config)
    for name, kind in declared.items():
        if kind not in _KINDS and typing.get_origin(kind) is not Literal:
            raise TypeError(f"its setting {name!r} must be a bool, int, float, str or Literal, not {kind}")
        if name in vars(config) and name not in config.__annotations__:
            raise TypeError(f"its setting {name!r} needs a type annotation to change the default")
    build(config, {})


def parse(config: type[Config], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Give each value, which may be text from a command line, its declared type, and check its range."""
    declared = kinds(config)
    by_lower_case = {name.lower(): name for name in declared}
    parsed = {}
    for key, value in settings.items():
        if key.lower() not in by_lower_case:
            raise unknown("setting", key, declared)
        name = by_lower_case[key.lower()]
        parsed[name] = _convert(name, declared[name], value)
        bounds = _range(config, name)
        if not all(BOUNDS[word](parsed[name], limit) for word, limit in bounds.items()):
            wanted = " and ".join(f"{word} {limit:g}" for word, limit in bounds.items())
            raise BenchError(f"{name}={value} is out of range: give a value {wanted}")
    return parsed


def build(config: type[C], settings: Mapping[str, Any]) -> C:
    """The checked config with `settings` over its defaults."""
    defaults = {f.name: f.default for f in dataclasses.fields(config) if f.default is not dataclasses.MISSING}
    values = parse(config, defaults) | parse(config, settings)
    try:
        return config(**values)
    except (ValueError, AssertionError) as error:  # The config's own __post_init__ refuses the values.
        raise BenchError(str(error) or "its Config refuses these settings") from error


def _range(config: type[Config], name: str) -> Mapping[str, float]:
    for base in config.__mro__:
        field = vars(base).get("__dataclass_fields__", {}).get(name)
        if field is not None and "range" in field.metadata:
            return field.metadata["range"]
    return {}


def _convert(name: str, kind: Any, value: Any) -> Any:
    text = str(value).strip()
    if typing.get_origin(kind) is Literal:
        choices = {str(choice).lower(): choice for choice in typing.get_args(kind)}
        if text.lower() not in choices:
            raise unknown(f"{name} value", text, choices)
        return choices[text.lower()]
    if kind is str:
        return str(value)
    if kind is bool and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if kind in (int, float):
        try:
            number = value if isinstance(value, numbers.Integral) else float(text)
        except ValueError:
            number = math.nan
        if math.isfinite(number) and (kind is float or number == int(number)):
            return kind(number)
    raise BenchError(f"{name}={value} has the wrong type: give {_KINDS[kind]}")
