"""The one door through which every method, condition, scenario and metric enters."""

import inspect
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from benchmark._api import config as configs
from benchmark._errors import BenchError
from benchmark._plugins import built_in, ownership, scopes
from benchmark._plugins.entries import (
    ConditionEntry,
    DamageEntry,
    MethodEntry,
    MetricEntry,
    PluginEntry,
    ScenarioEntry,
)

Group = Literal["trusted", "non-trusted", "ours", "reference"]
Fidelity = Literal["official", "paper", "reconstruction"]
Modality = Literal["image", "audio", "text"]
M = TypeVar("M", bound=type)
F = TypeVar("F", bound=Callable[..., Any])

NAME = re.compile(r"[a-z][a-z0-9_-]*")
RESERVED = ("all", "paper", "clean")
GROUPS = get_args(Group)

methods: dict[str, MethodEntry] = {}
conditions: dict[str, ConditionEntry] = {}
scenarios: dict[str, ScenarioEntry] = {}
metrics: dict[str, MetricEntry] = {}
BY_KIND: dict[str, dict[str, Any]] = {
    "method": methods,
    "condition": conditions,
    "scenario": scenarios,
    "metric": metrics,
}

_ARGUMENTS = {
    "condition": ("test", "train", "level", "rng"),
    "scenario": ("train", "test", "level", "rng"),
    "metric": ("outcome",),
}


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
    return _door(MethodEntry, name, title=title or name, group=group, fidelity=fidelity, citation=citation)


def condition(
    name: str,
    *,
    modality: Modality | None = None,
    default: float | None = None,
    draws: int = 1,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Callable[[F], F]:
    """Make `function(test, train, level, rng) -> Rows` a way to spoil test rows, used as `NAME-LEVEL`.

    With a `modality` it is `function(item, level, rng)`, and damages one item before its encoder. It gets and
    returns a PIL image, a str, or float32 samples at 16 kHz.

    `default` is the level that the bare name means. Scores are averaged over `draws` calls. The other
    arguments bound the level. Raise `BenchError` if a dataset cannot meet a level.
    """
    limits = configs.limits(at_least, above, at_most, below)
    return _door(
        ConditionEntry, name, about="", default=default, limits=limits, draws=draws, modality=modality
    )


def scenario(
    name: str,
    *,
    default: float | None = None,
    open_set: bool = False,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Callable[[F], F]:
    """Make `function(train, test, level, rng) -> (Rows, Rows)` a way to spoil what methods are trained on.

    With `open_set`, a class left without training rows is unknown: methods are built for the others, and
    its test rows count only in the metrics of detection. The other arguments are as for `condition`.
    """
    limits = configs.limits(at_least, above, at_most, below)
    return _door(ScenarioEntry, name, about="", default=default, limits=limits, open_set=open_set)


def metric(
    name: str,
    *,
    unit: str = "",
    higher_is_better: bool | None = None,
    title: str | None = None,
    digits: int = 2,
    about: str = "",
) -> Callable[[F], F]:
    """Make `function(outcome) -> float` a metric of every run. It returns None where it does not apply."""
    fields = {"unit": unit, "higher_is_better": higher_is_better, "digits": digits, "about": about}
    return _door(MetricEntry, name, title=title or name, **fields)


def _door(kind: type[PluginEntry], name: str, **fields: Any) -> Callable[[Any], Any]:
    if not isinstance(name, str):
        decorator = "register" if kind is MethodEntry else kind.kind
        raise TypeError(f'give the {kind.kind} a name: @{decorator}("my-{kind.kind}")')

    def add(plugin: Any) -> Any:
        described = {"about": (inspect.getdoc(plugin) or "").partition("\n")[0]} if "limits" in fields else {}
        module = getattr(plugin, "__module__", "")
        scope = None if module.startswith("benchmark.") else scopes.current()
        entry = kind(name.lower(), plugin, scope, _importing(), **fields | described)
        try:
            _check_method(entry) if isinstance(entry, MethodEntry) else _check_function(entry)
            _check_name(entry)
        except (TypeError, BenchError) as error:
            raise TypeError(f"cannot register {name!r}: {error}") from None
        _adopt(entry)
        entries = BY_KIND[kind.kind]
        if not ((holder := entries.get(entry.name)) and _yields(entry, holder)):
            entries[entry.name] = entry
        return plugin

    return add


def _yields(entry: PluginEntry, holder: PluginEntry) -> bool:
    """The copy of a plugin that another plugin's import makes yields to the first."""
    scope = holder.scope
    return bool(scope and scope is not entry.scope and scope.file == entry.file and not scope.edited())


def _importing() -> str | None:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return next((f.f_globals.get("__name__") for f in frames if f.f_code.co_name == "<module>"), None)


def _adopt(entry: PluginEntry) -> None:
    top = sys.modules.get(entry.module.partition(".")[0])
    if entry.file and not entry.module.startswith("benchmark."):
        ownership.adopt(next(map(Path, getattr(top, "__path__", ())), entry.file))
    elif entry.file and entry.kind == "method" and not built_in.is_released(entry.module):
        ownership.adopt(entry.file)  # A file that the user has edited, or put among the built-in methods.
        if built_in.versions(entry.module):  # What its class says was promised of the code as released.
            entry.plugin.traceable = False


def _check_name(entry: PluginEntry) -> None:
    reserved = ("all", "paper") if entry.kind == "method" else RESERVED
    if not NAME.fullmatch(entry.name) or entry.name in reserved:
        raise TypeError(
            f"a name is a letter followed by letters, digits, - or _, and is none of {', '.join(reserved)}"
        )
    if isinstance(entry, DamageEntry) and entry.name.rpartition("-")[2].isdecimal():
        raise TypeError("a number at the end of a name is its level: leave it out here")
    if entry.kind != "method" and not entry.module.startswith("benchmark."):
        built_in.load(entry.kind)
    holder = BY_KIND[entry.kind].get(entry.name)
    if entry.kind == "method":
        module = built_in.modules("method").get(entry.name)  # It may not be imported yet.
        if module and not f"{entry.module}.".startswith(f"{module}."):
            raise TypeError(f"the name is taken by {module}")
    if holder and (holder.file, holder.module) != (entry.file, entry.module):  # A notebook may repeat a cell.
        raise TypeError(f"the name is taken by {holder.plugin.__name__} in {holder.file or holder.module}")


def _check_function(entry: PluginEntry) -> None:
    arguments, kind = _ARGUMENTS[entry.kind], entry.kind
    if isinstance(entry, ConditionEntry) and entry.modality is not None:
        if entry.modality not in get_args(Modality):
            raise TypeError(f"the modality {entry.modality!r} is not one of {', '.join(get_args(Modality))}")
        arguments, kind = ("item", "level", "rng"), "condition with a modality"
    try:
        inspect.signature(entry.plugin).bind(*arguments)
        _ = entry.plugin.__name__
    except (TypeError, AttributeError):
        raise TypeError(f"a {kind} is a function of ({', '.join(arguments)})") from None
    if isinstance(entry, ConditionEntry) and entry.draws < 1:
        raise TypeError("draws must be at least 1")


def _check_method(entry: MethodEntry) -> None:
    from benchmark._api.base import Method
    from benchmark._api.neural import NeuralMethod

    if not (inspect.isclass(entry.cls) and issubclass(entry.cls, Method | NeuralMethod)):
        raise TypeError("it must subclass benchmark.NeuralMethod or benchmark.Method")
    for value, kind in ((entry.group, Group), (entry.fidelity, Fidelity)):
        if value not in get_args(kind):
            raise TypeError(f"{value!r} is not one of {', '.join(get_args(kind))}")
    configs.check_declaration(entry.cls.Config)
    if entry.neural and not issubclass(entry.cls.Config, configs.TrainConfig):
        raise TypeError("the Config of a neural method must subclass benchmark.TrainConfig")
    for settings in (*entry.cls.per_dataset.values(), *entry.cls.per_scenario.values()):
        configs.parse(entry.cls.Config, settings)
    for setting, values in entry.search_space.items():
        for value in values:
            configs.parse(entry.cls.Config, {setting: value})
