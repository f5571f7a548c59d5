"""A registered plugin of each kind."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from benchmark._api import config as configs
from benchmark._errors import BenchError
from benchmark._plugins.code import home
from benchmark._plugins.identity import Identity, identify
from benchmark._plugins.scopes import ImportScope, in_view

if TYPE_CHECKING:
    from benchmark._api.outcome import Outcome


@dataclass(frozen=True, eq=False)
class PluginEntry:
    kind: ClassVar[str]

    name: str
    plugin: Any  # The class or function.
    scope: ImportScope | None  # None for a built-in or an installed plugin.
    registrar: str | None  # The module whose import registered it.

    @property
    def module(self) -> str:
        return self.plugin.__module__

    @cached_property
    def identity(self) -> Identity:
        with self.running():
            return identify(self.plugin, self.registrar)

    @cached_property
    def file(self) -> Path | None:
        with self.running():
            return home(self.module)

    @property
    def built_in(self) -> bool:
        return self.identity.built_in

    @property
    def in_script(self) -> bool:
        """Whether the calling script or notebook defines it, so that no other process can import it."""
        return self.module == "__main__" or self.file is None

    def running(self) -> AbstractContextManager[None]:
        """Around any call of its code, so that its own modules are in view."""
        return nullcontext() if self.module.startswith("benchmark.") else in_view(self.scope)


@dataclass(frozen=True, eq=False)
class MethodEntry(PluginEntry):
    kind = "method"

    title: str
    group: str
    fidelity: str
    citation: str

    @property
    def cls(self) -> Any:
        return self.plugin

    @property
    def neural(self) -> bool:
        from benchmark._api.neural import NeuralMethod

        return issubclass(self.cls, NeuralMethod)

    @property
    def search_space(self) -> dict[str, Any]:
        """Less any setting that comes from a base class whose config it does not share."""
        own, settings = "search_space" in vars(self.cls), configs.kinds(self.cls.Config)
        return {name: values for name, values in self.cls.search_space.items() if own or name in settings}

    def config(
        self, dataset: str | None = None, settings: Mapping[str, Any] | None = None, scenario: str = ""
    ) -> Any:
        """The checked config: `settings` over the scenario's defaults, the dataset's and the method's."""
        try:
            values = _under(self.cls.per_dataset, dataset), self.scenario_defaults(scenario), settings or {}
            return configs.build(
                self.cls.Config, {k: v for each in values for k, v in self.parse(each).items()}
            )
        except BenchError as error:
            raise BenchError(f"{self.name}: {str(error).removeprefix(f'{self.name}: ')}") from None

    def caveat(self, config: Any) -> str:
        """The words that every table must print about results with this config."""
        transductive = "transductive: its test rows may affect each other" if self.cls.transductive else ""
        return "; ".join(filter(None, [config.caveat(), transductive]))

    def scenario_defaults(self, scenario: str) -> dict[str, Any]:
        return self.parse(_under(self.cls.per_scenario, scenario))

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


def _under(table: Mapping[str, Mapping[str, Any]], name: str | None) -> Mapping[str, Any]:
    return next((values for key, values in table.items() if name and key.lower() == name.lower()), {})


@dataclass(frozen=True, eq=False)
class DamageEntry(PluginEntry):
    """A condition or a scenario: a way to spoil rows, to a degree that its level sets."""

    about: str
    default: float | None  # The level that its bare name means.
    limits: Mapping[str, float]  # As in {"at least": 0}.

    @property
    def levels(self) -> str:
        return " and ".join(f"{word} {limit:g}" for word, limit in self.limits.items())

    def allows(self, level: float) -> bool:
        return all(configs.BOUNDS[word](level, limit) for word, limit in self.limits.items())


@dataclass(frozen=True, eq=False)
class ConditionEntry(DamageEntry):
    kind = "condition"

    draws: int
    modality: str | None  # The kind of raw view that it damages. None if it works on features.


@dataclass(frozen=True, eq=False)
class ScenarioEntry(DamageEntry):
    kind = "scenario"

    open_set: bool


@dataclass(frozen=True, eq=False)
class MetricEntry(PluginEntry):
    kind = "metric"

    title: str
    unit: str
    higher_is_better: bool | None
    digits: int
    about: str

    def __call__(self, outcome: "Outcome") -> Any:
        function: Callable[[Outcome], Any] = self.plugin
        with self.running():
            return function(outcome)
