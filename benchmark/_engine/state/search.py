"""Follows references from a model, a class or a function to every place that its code can change."""

import array
import enum
import functools
import io
import numbers
import random
import re
import sys
import types
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark._api.torch_internals import BUFFERS, PARAMETERS, SUBMODULES
from benchmark._engine.state import authorship, places
from benchmark._engine.state.places import Place

CONSTANTS = (
    *places.NUMBERS, type(None), numbers.Number, range, slice, enum.Enum, PurePath, re.Pattern,
    np.dtype, torch.dtype, torch.device,
)  # fmt: skip
_COMMON = {bool, int, float, str, type(None)}
# Their objects belong to a thread, a file or a screen, or fill caches of their own when they are only read.
_LEFT_ALONE = (
    *("logging", "threading", "queue", "multiprocessing", "concurrent", "asyncio", "socket", "subprocess"),
    *("tempfile", "weakref", "typing", "dataclasses", "tqdm", "matplotlib", "pandas", "_pytest", "IPython"),
    *("numba", "jax", "jaxlib", "tensorflow", "keras", "joblib", "ctypes", "torch.fx", "torch.jit"),
    *(
        "torch._dynamo",
        "torch._ops",
        "torch.utils.tensorboard",
        "wandb",
        "benchmark._engine",
        "benchmark._pipeline",
    ),
)
_GLOBAL_GENERATORS = {  # They are seeded afresh for each piece of work.
    id(random.random.__self__),  # type: ignore[attr-defined]
    id(np.random.rand.__self__),  # type: ignore[attr-defined]
    id(torch.default_generator),
}
_WRAPPERS: dict[type, tuple[str, ...]] = {  # Objects that cannot change, and what they refer to.
    types.MethodType: ("__self__", "__func__"),
    types.BuiltinMethodType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    functools.partial: ("func", "args", "keywords"),
    np.random.Generator: ("bit_generator",),
}


class Search:
    """`found` has each place with its present content, and `names` says how each object was reached."""

    def __init__(self, roots: Mapping[str, Any], home: str, kind_of: Callable[[Tensor], type[Place]]) -> None:
        self.found: list[tuple[Place, Any]] = []
        self.empty: list[tuple[str, Any]] = []  # Most dictionaries of a network are, and cost nothing here.
        self.names: dict[int, str] = {}
        self._home, self._kind_of = home, kind_of
        self._alive: list[Any] = []  # An id means nothing once its object is gone.
        self._pending = deque(roots.items())
        while self._pending:
            name, value = self._pending.popleft()
            if id(value) not in self.names and not isinstance(value, CONSTANTS):
                self._alive.append(value)
                self.names[id(value)] = name
                if not self._visit(name, value):
                    self.names[id(value)] = f"the object at {id(value)}"

    def name_of(self, value: Any) -> Any:
        """What stands for `value` in a comparison with another model's state."""
        if isinstance(value, CONSTANTS):
            return repr(value)
        if isinstance(value, tuple | frozenset):
            return [self.name_of(item) for item in value]
        parts = [self.name_of(getattr(value, part)) for part in _WRAPPERS.get(type(value), ())]
        if isinstance(value, types.FunctionType):
            parts.append(value.__code__)
        elif isinstance(value, type | types.BuiltinMethodType):
            parts.append(value.__qualname__)
        return type(value), self.names.get(id(value)), parts

    def _add(self, place: Place) -> None:
        content = place.read()
        self.found.append((place, content))
        if isinstance(place, places.Keyed):
            for key, value in content.items():
                if type(value) not in _COMMON:
                    inner = place.name if key in (PARAMETERS, BUFFERS, SUBMODULES) else place.part(key)
                    self._pending.append((inner, value))
        elif isinstance(place, places.Listed):
            self._add_items(place.name, content)

    def _add_items(self, name: str, items: Any) -> None:
        self._pending += [(f"{name}[{i}]", x) for i, x in enumerate(items) if type(x) not in _COMMON]

    def _visit(self, name: str, value: Any) -> bool:
        """Whether it is of a kind that can be looked into."""
        kind: Any = type(value)
        if id(value) in _GLOBAL_GENERATORS or _is_left_alone(kind):
            return False
        if kind in _WRAPPERS:
            self._pending += [(name, getattr(value, part)) for part in _WRAPPERS[kind]]
        elif isinstance(value, Tensor):
            if value.is_meta or value.layout != torch.strided:
                return False
            self._add(self._kind_of(value)(name, value))
        elif isinstance(value, types.FunctionType):
            self._visit_function(value)
        elif isinstance(value, type | types.ModuleType):
            return self._visit_namespace(value)
        else:
            return self._visit_contents(name, value) | self._visit_attributes(name, value)
        return True

    def _visit_contents(self, name: str, value: Any) -> bool:
        if isinstance(value, dict | list | set | deque) and not value:
            self.empty.append((name, value))
        elif isinstance(value, dict):
            self._add(places.Keyed(name, value))
        elif isinstance(value, list | set | deque):
            self._add(places.Listed(name, value))
        elif isinstance(value, tuple | frozenset):
            self._add_items(name, value)
        elif isinstance(value, np.ndarray) and value.flags.writeable:
            self._add(places.Array(name, value))
            self._add_items(name, value.flat if value.dtype == object else ())
        elif isinstance(value, bytearray | array.array):
            self._add(places.Buffer(name, value))
        elif isinstance(value, random.SystemRandom | io.IOBase):
            return False
        elif isinstance(
            value, random.Random | np.random.BitGenerator | np.random.RandomState | torch.Generator
        ):
            self._add(places.Generator(name, value))
        elif isinstance(value, places.CACHE):
            if not authorship.is_authored(getattr(value.__wrapped__, "__globals__", vars(sys)), self._home):
                return False
            self._add(places.OneWay(name, value))
        elif isinstance(value, Iterator) and not hasattr(value, "__dict__"):
            self._add(places.OneWay(name, value))
        else:
            return False
        return True

    def _visit_attributes(self, name: str, value: Any) -> bool:
        kind: Any = type(value)
        if kind in (dict, OrderedDict, list, set, tuple):
            return False
        self._pending.append((kind.__name__, kind))
        if slots := _slots(kind):
            self._add(places.Fields(name, value, slots))
        attributes = getattr(value, "__dict__", None)
        if isinstance(attributes, dict):
            self._add(places.Keyed(name, attributes))
        return bool(slots) or isinstance(attributes, dict)

    def _visit_function(self, function: types.FunctionType) -> None:
        name, code, namespace = function.__qualname__, function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if not authorship.is_authored(namespace, self._home):
            # A library's decorator leads to the function that it wraps.
            self._pending.append((name, vars(function).get("__wrapped__")))
            return
        self._add(places.Fields(name, function, ("__defaults__", "__kwdefaults__", "__dict__")))
        for variable, cell in cells.items():
            self._add(places.Fields(f"the variable {variable} of {name}", cell, ("cell_contents",)))
        used = authorship.global_names(code)
        module = str(namespace.get("__name__")).rpartition(".")[2]
        if "globals" in used and getattr(owner := sys.modules.get(function.__module__), "__dict__", None):
            self._pending.append((module, owner))
        if used:
            self._add(places.Variables(module, namespace, used))
        self._pending += [(each.__name__, each) for each in authorship.modules_imported_by(function)]

    def _visit_namespace(self, owner: type | types.ModuleType) -> bool:
        if isinstance(owner, type):
            self._pending += [(base.__name__, base) for base in owner.__bases__]
            home = getattr(sys.modules.get(owner.__module__), "__dict__", {"__name__": owner.__module__})
        else:
            home = vars(owner)
        if authored := authorship.is_authored(home, self._home):
            self._add(places.Namespace(owner.__name__, owner))
        return authored


@functools.lru_cache(maxsize=1024)
def _is_left_alone(kind: type) -> bool:
    return any(f"{kind.__module__}.".startswith(f"{name}.") for name in _LEFT_ALONE)


@functools.lru_cache(maxsize=1024)
def _slots(kind: type) -> tuple[str, ...]:
    return tuple(
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    )
