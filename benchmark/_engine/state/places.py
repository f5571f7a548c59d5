"""The kinds of place in which Python keeps something that can change, and how each is read and written."""

import contextlib
import copy
import functools
import gc
import hashlib
import operator
import random
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmark._api.torch_internals import has_gradient_hook, times_written

ABSENT = object()
CACHE = type(functools.cache(len))
NUMBERS = (bool, int, float, complex, str, bytes, np.generic)

_SAMPLED = 1009  # Of a large parameter, every such element is read.


class Place:
    """One object that can change. A *content* is what it holds at some moment."""

    def __init__(self, name: str, owner: Any) -> None:
        self.name, self.owner = name, owner

    def read(self) -> Any:
        raise NotImplementedError

    def write(self, content: Any) -> None:
        raise NotImplementedError

    def holds(self, content: Any) -> bool:
        return bool(self.read() == content)

    def describe(self, content: Any, name_of: Callable[[Any], Any]) -> dict[str, Any]:
        """By name, values that are equal where another object of this kind holds the like."""
        return {self.name: content}

    def redo(self, before: Any, after: Any) -> None:
        self.write(after)

    def undo(self, before: Any, after: Any) -> None:
        """Keep whatever the user's own program has changed since."""
        if self.holds(after):
            self.write(before)

    def changed_part(self, content: Any) -> str:
        return self.name


def same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, NUMBERS) and bool(a == b))


class Keyed(Place):
    """A dictionary, which may be the attributes of an object."""

    def read(self) -> dict[Any, Any]:
        return dict(self.owner)

    def write(self, content: dict[Any, Any]) -> None:
        self.owner.clear()
        for key, value in content.items():  # A Counter's `update` would add.
            self.owner[key] = value

    def holds(self, content: dict[Any, Any]) -> bool:
        now = self.owner
        return len(now) == len(content) and (
            (all(map(operator.is_, now.values(), content.values())) and all(map(operator.is_, now, content)))
            or not _differing(now, content)
        )

    def describe(self, content: dict[Any, Any], name_of: Callable[[Any], Any]) -> dict[str, Any]:
        described: dict[str, list[Any]] = {}
        for key, value in content.items():
            described.setdefault(self.part(key), []).append(name_of(value))
        return described

    def redo(self, before: dict[Any, Any], after: dict[Any, Any]) -> None:
        self._copy(after, _differing(before, after))

    def undo(self, before: dict[Any, Any], after: dict[Any, Any]) -> None:
        since = set(_differing(self.read(), after))
        self._copy(before, [key for key in _differing(before, after) if key not in since])

    def _copy(self, source: dict[Any, Any], keys: Sequence[Any]) -> None:
        content = self.read() | {key: source.get(key, ABSENT) for key in keys}
        self.write({key: value for key, value in content.items() if value is not ABSENT})

    def changed_part(self, content: dict[Any, Any]) -> str:
        return self.part(_differing(self.read(), content)[0])

    def part(self, key: Any) -> str:
        if self.name.endswith("_hooks"):  # PyTorch numbers hooks across all models.
            return self.name
        return f"{self.name}.{key}".lstrip(".") if isinstance(key, str) else f"{self.name}[{key!r}]"


class Variables(Keyed):
    """Some of a module's globals, which need not exist yet."""

    def __init__(self, name: str, owner: Any, keys: Sequence[str]) -> None:
        super().__init__(name, owner)
        self._keys = keys

    def read(self) -> dict[str, Any]:
        return {key: self.owner[key] for key in self._keys if key in self.owner}

    def write(self, content: dict[str, Any]) -> None:
        for key in _differing(self.read(), content):
            self._assign(key, content.get(key, ABSENT))

    def holds(self, content: dict[str, Any]) -> bool:
        return not _differing(self.read(), content)

    def _assign(self, key: str, value: Any) -> None:
        if value is ABSENT:
            del self.owner[key]
        else:
            self.owner[key] = value


class Fields(Variables):
    """Attributes that are in no dictionary of ours: slots, a function's defaults, a closure's variable."""

    def read(self) -> dict[str, Any]:
        content = {}
        for key in self._keys:
            with contextlib.suppress(AttributeError, ValueError):  # Not assigned yet.
                content[key] = getattr(self.owner, key)
        return content

    def part(self, key: Any) -> str:
        return self.name if key == "cell_contents" else super().part(key)

    def _assign(self, key: str, value: Any) -> None:
        base: Any = type if isinstance(self.owner, type) else object  # Past a frozen class's refusal.
        if value is ABSENT:
            base.__delattr__(self.owner, key)
        else:
            base.__setattr__(self.owner, key, value)


class Namespace(Fields):
    """What the user has defined in a class or a module."""

    def __init__(self, name: str, owner: Any) -> None:
        super().__init__(name, owner, ())

    def read(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in vars(self.owner).items()
            if not key.startswith("__") or type(value) is types.FunctionType
        }


class Listed(Place):
    """A list, a deque or a set."""

    def read(self) -> list[Any]:
        return list(self.owner)

    def write(self, content: list[Any]) -> None:
        self.owner.clear()
        (self.owner.update if isinstance(self.owner, set) else self.owner.extend)(content)

    def holds(self, content: list[Any]) -> bool:
        if isinstance(self.owner, set):
            return self.owner == set(content)
        return len(self.owner) == len(content) and (
            all(map(operator.is_, self.owner, content)) or all(map(same, self.owner, content))
        )

    def describe(self, content: list[Any], name_of: Callable[[Any], Any]) -> dict[str, Any]:
        return {self.name: [name_of(item) for item in content]}


class Buffer(Place):
    """A `bytearray` or an `array.array`."""

    def read(self) -> Any:
        return self.owner[:]

    def write(self, content: Any) -> None:
        self.owner[:] = content


class Array(Place):
    def read(self) -> np.ndarray:
        return self.owner.copy()

    def write(self, content: np.ndarray) -> None:
        self.owner[...] = content

    def holds(self, content: np.ndarray) -> bool:
        return np.array_equal(self.owner, content) or self.owner.tobytes() == content.tobytes()  # NaNs.

    def describe(self, content: np.ndarray, name_of: Callable[[Any], Any]) -> dict[str, Any]:
        return {self.name: _digest(content)}


class _TensorContent(NamedTuple):
    memory: Tensor  # What `.data` was.
    values: Tensor
    gradient: Tensor | None
    trainable: bool


class Values(Place):
    """A tensor's values, its gradient, and the memory that it points to."""

    def read(self) -> _TensorContent:
        tensor = self.owner
        gradient = None if not tensor.is_leaf or tensor.grad is None else tensor.grad.clone()
        return _TensorContent(tensor.data, tensor.data.clone(), gradient, tensor.requires_grad)

    def write(self, content: _TensorContent) -> None:
        tensor = self.owner
        with torch.inference_mode(tensor.is_inference()):
            tensor.data = content.memory.copy_(content.values)
        if tensor.is_leaf:
            tensor.grad = None if content.gradient is None else content.gradient.clone()
            tensor.requires_grad = content.trainable

    def holds(self, content: _TensorContent) -> bool:
        tensor = self.owner
        return (
            (tensor.data_ptr(), tensor.requires_grad) == (content.memory.data_ptr(), content.trainable)
            and _equal(tensor.data, content.values)
            and (not tensor.is_leaf or _equal(tensor.grad, content.gradient))
        )

    def describe(self, content: _TensorContent, name_of: Callable[[Any], Any]) -> dict[str, Any]:
        return {self.name: (content.values.shape, _digest(_bytes_of(content.values).cpu().numpy()))}


class Outline(Place):
    """A tensor whose values are the engine's business."""

    def read(self) -> tuple[Any, ...]:
        tensor = self.owner
        return tensor.shape, tensor.dtype, tensor.requires_grad, has_gradient_hook(tensor)

    def write(self, content: tuple[Any, ...]) -> None:
        if self.owner.is_leaf:
            self.owner.requires_grad = content[2]


class Sampled(Place):
    """A parameter too large to copy after each epoch. A change shows, but cannot be undone."""

    def read(self) -> tuple[int, Tensor]:
        return times_written(self.owner), self._sample().clone()

    def write(self, content: tuple[int, Tensor]) -> None:
        pass

    def holds(self, content: tuple[int, Tensor]) -> bool:
        return times_written(self.owner) == content[0] and _equal(self._sample(), content[1])

    def _sample(self) -> Tensor:
        return self.owner.data.reshape(-1)[::_SAMPLED]


class Generator(Place):
    """A random generator of Python, NumPy or PyTorch."""

    def read(self) -> Any:
        match self.owner:
            case random.Random():
                return self.owner.getstate()
            case np.random.BitGenerator():
                return self.owner.state
        return self.owner.get_state()

    def write(self, content: Any) -> None:
        match self.owner:
            case random.Random():
                self.owner.setstate(content)
            case np.random.BitGenerator():
                self.owner.state = content
            case _:
                self.owner.set_state(content)

    def holds(self, content: Any) -> bool:
        return _plain(self.read()) == _plain(content)

    def describe(self, content: Any, name_of: Callable[[Any], Any]) -> dict[str, Any]:
        return {self.name: _plain(content)}


class OneWay(Place):
    """An iterator or a function's cache. Neither can be wound back, but a spare can take its place."""

    def read(self) -> tuple[Any, Any]:
        """How far it has come, and a spare that is as far, if one can be made."""
        position, spare = _position(self.owner), None
        if isinstance(self.owner, CACHE):
            if not position:
                spare = functools.lru_cache(**self.owner.cache_parameters())(self.owner.__wrapped__)
        else:
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                spare = copy.deepcopy(self.owner)
        return position, spare

    def write(self, content: tuple[Any, Any]) -> None:
        pass

    def holds(self, content: tuple[Any, Any]) -> bool:
        return bool(_position(self.owner) == content[0])

    def describe(self, content: tuple[Any, Any], name_of: Callable[[Any], Any]) -> dict[str, Any]:
        return {self.name: content[0]}


def _position(value: Any, depth: int = 4) -> Any:
    if isinstance(value, CACHE):  # Only arrays count: they may be random, or come from a seed's rows.
        return sum(isinstance(x, Tensor | np.ndarray) for x in _within([value], 3))
    if isinstance(value, NUMBERS):
        return repr(value)
    if not depth or not isinstance(value, Iterator | tuple):
        return None
    if isinstance(value, types.GeneratorType):
        parts = [value.gi_frame and value.gi_frame.f_lasti, *gc.get_referents(value)]
    elif isinstance(value, tuple):
        parts = list(value)
    else:
        try:
            with warnings.catch_warnings(action="ignore"):
                parts = list(value.__reduce__())
        except TypeError:
            parts = [repr(value), *gc.get_referents(value)]
    return [_position(part, depth - 1) for part in parts]


def _within(containers: Iterable[Any], depth: int) -> list[Any]:
    found = gc.get_referents(*containers)
    inner = [x for x in found if isinstance(x, dict | tuple | list)]
    return found + (_within(inner, depth - 1) if depth else [])


def _differing(a: dict[Any, Any], b: dict[Any, Any]) -> list[Any]:
    return [key for key in {**a, **b} if not same(a.get(key, ABSENT), b.get(key, ABSENT))]


def _equal(a: Tensor | None, b: Tensor | None) -> bool:
    if a is None or b is None:
        return a is b
    a, b = a.to_dense(), b.to_dense()
    return (a.shape, a.dtype, a.device) == (b.shape, b.dtype, b.device) and _bytes_of(a).equal(_bytes_of(b))


def _bytes_of(tensor: Tensor) -> Tensor:
    return tensor.contiguous().flatten().as_strided([tensor.numel()], [1]).view(torch.uint8)


def _digest(array: np.ndarray) -> tuple[Any, ...]:
    return array.shape, hashlib.sha256(array.tobytes()).digest()


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _plain(value) for key, value in state.items()}
    if isinstance(state, tuple):
        return [_plain(value) for value in state]
    return state.tolist() if isinstance(state, Tensor | np.ndarray) else state
