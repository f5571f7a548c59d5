"""The one door through which every method enters."""

import importlib.util
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

from benchmark._api import config as configs
from benchmark._api.base import Method
from benchmark._api.neural import NeuralMethod
from benchmark._errors import BenchError

Group = Literal["trusted", "non-trusted", "ours", "reference"]
Fidelity = Literal["official", "paper", "reconstruction"]
M = TypeVar("M", bound=type[Method] | type[NeuralMethod])

NAME = re.compile(r"[a-z][a-z0-9_-]*")
RESERVED = ("all", "paper")
GROUPS = get_args(Group)


@dataclass(frozen=True)
class Entry:
    """A registered method."""

    name: str
    cls: Any
    title: str
    group: str
    fidelity: str
    citation: str

    @property
    def neural(self) -> bool:
        return issubclass(self.cls, NeuralMethod)

    def config(self, dataset: str | None = None, settings: Mapping[str, Any] | None = None) -> Any:
        """The checked config: `settings` over the dataset's defaults over the method's."""
        try:
            by_name = {name.lower(): values for name, values in self.cls.per_dataset.items()}
            defaults = self.parse(by_name.get(dataset.lower(), {})) if dataset else {}
            return configs.build(self.cls.Config, {**defaults, **self.parse(settings or {})})
        except BenchError as error:
            raise BenchError(f"{self.name}: {str(error).removeprefix(f'{self.name}: ')}") from None

    def parse(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return configs.parse(self.cls.Config, settings)
        except BenchError as error:
            raise BenchError(f"{self.name}: {error}") from None

    def check_views(self, views: int, dataset: str) -> None:
        if views < self.cls.min_views:
            raise BenchError(
                f"{self.name} needs at least {self.cls.min_views} views, but {dataset} has {views}"
            )


entries: dict[str, Entry] = {}


def register(
    name: str,
    *,
    title: str | None = None,
    group: Group = "ours",
    fidelity: Fidelity = "paper",
    citation: str = "",
) -> Callable[[M], M]:
    """Make a `Method` or `NeuralMethod` class available under `name`.

    `title` is the name in tables. `fidelity` says whether the class was checked against official code,
    built from its paper, or is a reconstruction.
    """
    if not isinstance(name, str):
        raise TypeError('give the method a name: @register("my-method")')

    def add(cls: M) -> M:
        entry = Entry(name.lower(), cls, title or name, group, fidelity, citation)
        try:
            _check(entry)
        except (TypeError, BenchError) as error:
            raise TypeError(f"cannot register {name!r}: {error}") from None
        entries[entry.name] = entry
        return cls

    return add


def _check(entry: Entry) -> None:
    if not NAME.fullmatch(entry.name) or entry.name in RESERVED:
        raise TypeError("a name is a letter followed by letters, digits, - or _, and is not 'all' or 'paper'")
    if not (inspect.isclass(entry.cls) and issubclass(entry.cls, Method | NeuralMethod)):
        raise TypeError("it must subclass benchmark.NeuralMethod or benchmark.Method")
    for value, kind in ((entry.group, Group), (entry.fidelity, Fidelity)):
        if value not in get_args(kind):
            raise TypeError(f"{value!r} is not one of {', '.join(get_args(kind))}")
    holder = entries.get(entry.name)
    if (
        holder and holder.cls.__module__ != entry.cls.__module__
    ):  # One module may register again, in a notebook.
        raise TypeError(f"the name is taken by {holder.cls.__module__}.{holder.cls.__name__}")
    builtin = f"benchmark.methods.{entry.name.replace('-', '_')}"
    if entry.cls.__module__ != builtin and importlib.util.find_spec(builtin):  # It may not be imported yet.
        raise TypeError(f"the name is taken by {builtin}")
    configs.check_declaration(entry.cls.Config)
    if entry.neural and not issubclass(entry.cls.Config, configs.TrainConfig):
        raise TypeError("the Config of a neural method must subclass benchmark.TrainConfig")
    for settings in entry.cls.per_dataset.values():
        configs.parse(entry.cls.Config, settings)
    for setting, values in entry.cls.search_space.items():
        for value in values:
            configs.parse(entry.cls.Config, {setting: value})
