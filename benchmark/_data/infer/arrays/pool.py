"""The variables of one part, while they are given roles."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Column
from benchmark._data.infer import labels
from benchmark._data.infer.arrays.variable import Variable, is_numeric, is_vector
from benchmark._data.layout import Expected, Layout
from benchmark._errors import BenchError


@dataclass
class Pool:
    rest: list[Variable]  # Those that have no role yet.
    all: list[Variable]  # With those that belong to no part.
    layout: Layout
    account: Account
    expected: Expected | None
    labels: Column | None = None

    @property
    def n(self) -> int:
        """The number of samples, where labels tell it, and otherwise 0."""
        return len(self.labels.values) if self.labels else 0

    def take(self, variables: Iterable[Variable]) -> list[Variable]:
        taken = list(variables)
        self.rest = [variable for variable in self.rest if variable not in taken]
        return taken

    def named(self, key: str, wanted: str) -> Variable:
        match = re.fullmatch(r"(.+?)(?:\{(\d+)\})?", wanted.strip() or "?")
        assert match
        found = [v for v in self.all if match[1] in (v.name, v.place)]
        found = found or [
            v for v in self.all if names.key(match[1]) in (names.key(v.name), names.key(v.short))
        ]
        if len(found) != 1 or (match[2] and not 1 <= int(match[2]) <= len(found[0].members)):
            raise BenchError(f"the card's {key} names {wanted!r}, but the file holds {self.contents()}")
        self.take(found)
        return found[0].members[int(match[2]) - 1] if match[2] else found[0]

    def contents(self) -> str:
        return names.listing(self.all, 12) or "no variables"

    def carded_vector(self, key: str, named: str) -> Column:
        variable = self.named(key, named)
        if not is_vector(variable.value):
            raise BenchError(f"the card's {key}, {variable}, must hold one value per sample")
        return variable.column

    def fits(self, value: Any) -> bool:
        lengths = self.expected.dims if self.expected else (self.n,)
        if self.expected and is_numeric(value) and value.ndim > 2:
            return True
        if self.expected:
            lengths = (*lengths, sum(lengths))
        return is_numeric(value) and any(length in lengths for length in value.shape)

    def is_one_hot_copy(self, value: Any) -> bool:
        axis = labels.one_hot_axis(value) if isinstance(value, np.ndarray) else None
        return bool(
            self.labels and axis is not None and labels.same_classes(value.argmax(axis), self.labels.values)
        )
