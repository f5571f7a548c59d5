"""Runs checks. Each returns a remark or nothing, or raises an error that gives the fault and its fix."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from benchmark._engine.failures import cause_of
from benchmark._plugins.ownership import place_of

S = TypeVar("S")


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    remark: str


def verdicts(checks: Mapping[str, Callable[[S], str | None]], subject: S) -> Iterator[Verdict]:
    """Every verdict, or only the first if the plugin does not work at all."""
    for position, (name, check) in enumerate(checks.items()):
        try:
            yield Verdict(name, True, check(subject) or "")
        except (Exception, SystemExit) as error:
            yield Verdict(name, False, cause_of(error) + place_of(error))
            if position == 0:
                return
