"""Copies of a user's model, for where a fork is impossible or too slow."""

import io
import pickle
import shutil
import sys
import tempfile
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import EnumType
from types import FunctionType, ModuleType, NoneType
from typing import IO, Any

import cloudpickle
import numpy as np
import torch
from torch import Tensor, nn

from benchmark._errors import BenchError
from benchmark._plugins.ownership import is_own

Home = type | ModuleType  # Of variables that lie outside a model.

_PLAIN = frozenset(
    {str, int, float, bool, NoneType, tuple, list, dict, set, OrderedDict}
)  # A quick first test.
_SPOOL_BYTES = 2**28  # Copies beyond this wait in a temporary file.
_MOST_VARIABLE_BYTES = 2**20  # Besides its networks. A larger one is taken to be data that never changes.


class Copied:
    """A model and the variables of `homes` as they are now. What cannot be copied is shared."""

    def __init__(self, model: Any, file: IO[bytes], homes: Sequence[Home] = ()) -> None:
        self._file, self._start = file, file.seek(0, io.SEEK_END)
        copier = _Copier(file)
        copier.dump((model, homes, list(map(_variables, homes))))
        self.shared, self.size = copier.shared, file.tell() - self._start

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._file.seek(self._start)
        model, homes, variables = _Reader(self._file, self.shared).load()
        with _assigned(homes, variables):
            return function(model, *arguments)


class Spool:
    """Holds the copies of one training. Its file has no name, so nothing else can write to it."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115

    def add(self, model: Any, still_to_come: int) -> Copied:
        copied, folder = Copied(model, self._file, homes_of(type(model))), tempfile.gettempdir()
        if (needed := copied.size * still_to_come) > max(_SPOOL_BYTES, shutil.disk_usage(folder).free):
            raise BenchError(
                f"each epoch is kept until training ends, which needs {needed / 1e9:.0f} GB in {folder}: "
                "set TMPDIR to a folder with more room, or make the method traceable = True"
            )
        return copied


def homes_of(cls: type) -> list[Home]:
    """The user's classes among its bases, their modules, and the classes and modules of theirs in those."""
    classes = list(filter(_is_users, cls.__mro__))
    modules = [sys.modules[each.__module__] for each in classes]
    values = (x for module in modules for x in vars(module).values())
    named = [x for x in values if isinstance(x, Home) and not isinstance(x, EnumType) and _is_users(x)]
    return list(dict.fromkeys([*classes, *modules, *named]))


def _is_users(home: Home) -> bool:
    module = home if isinstance(home, ModuleType) else sys.modules.get(home.__module__)
    if module is None or ("." in module.__name__ and "__file__" not in vars(module)):
        return False
    file = vars(module).get("__file__")  # A notebook has none.
    return is_own(file) if file else module.__name__ not in sys.builtin_module_names


def _variables(home: Home) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(home).items()
        if not (
            name.startswith(("__", "_abc_")) or isinstance(value, Home) or hasattr(type(value), "__get__")
        )
        and _can_copy(value)
    }


def _can_copy(value: Any) -> bool:
    trial = _Trial(file := SmallFile(_MOST_VARIABLE_BYTES))
    try:
        trial.dump(value)
        file.seek(0)
        _Reader(file, trial.shared).load()
    except Exception:
        return False
    return True


@contextmanager
def _assigned(homes: Sequence[Home], variables: Sequence[dict[str, Any]]) -> Iterator[None]:
    changes = [(home, *item) for home, own in zip(homes, variables, strict=True) for item in own.items()]
    originals = [(home, name, vars(home).get(name)) for home, name, _ in changes]
    try:
        for change in changes:
            setattr(*change)
        yield
    finally:
        for original in originals:
            setattr(*original)


class _Shared:
    def __init__(self, original: Any) -> None:
        self.original = original


def _itself(original: Any) -> Any:
    return original


def _is_plain_tensor(x: Any) -> bool:
    return (
        type(x) in (Tensor, nn.Parameter)
        and (x.device.type, x.layout) == ("cpu", torch.strided)
        and x.dtype in (torch.float32, torch.float64, torch.int64)
        and x.is_contiguous()
        and not (vars(x) or x.is_nested or x.is_neg())
    )


def _tensor(array: np.ndarray, is_parameter: bool, requires_grad: bool) -> Tensor:
    tensor = torch.tensor(array, requires_grad=requires_grad)  # In memory that is aligned as the original's.
    return nn.Parameter(tensor, requires_grad) if is_parameter else tensor


class _Copier(cloudpickle.Pickler):
    """Unlike `copy.deepcopy`, it copies closures with what they hold, and tensors within a graph."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.shared: list[Any] = []

    def persistent_id(self, x: Any) -> int | None:
        if type(x) in _PLAIN or not isinstance(x, _Shared | type | ModuleType | io.IOBase):
            return None
        self.shared.append(x.original if isinstance(x, _Shared) else x)
        return len(self.shared) - 1

    def reducer_override(self, x: Any) -> Any:
        if _is_plain_tensor(x):  # PyTorch's own way takes ten times as long.
            return _tensor, (x.detach().clone().numpy(), type(x) is nn.Parameter, x.requires_grad)
        if type(x) is OrderedDict or isinstance(x, FunctionType) or type(x) in self.dispatch_table:
            return super().reducer_override(x)
        try:  # The end of a copy must not close or delete what the original still uses.
            reduced = "" if hasattr(type(x), "__del__") else x.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:
            reduced = ""
        return (_itself, (_Shared(x),)) if isinstance(reduced, str) else reduced


class _Trial(_Copier):
    """Passes over networks, and gives up on a large tensor before it has read it."""

    def persistent_id(self, x: Any) -> int | None:
        if isinstance(x, Tensor) and x.numel() * x.element_size() > _MOST_VARIABLE_BYTES:
            raise OverflowError
        return super().persistent_id(_Shared(x) if isinstance(x, nn.Module) else x)


class SmallFile(io.BytesIO):
    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self._most_bytes = most_bytes

    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > self._most_bytes:
            raise OverflowError
        return super().write(data)


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], shared: list[Any]) -> None:
        super().__init__(file)
        self.shared = shared

    def persistent_load(self, position: int) -> Any:
        return self.shared[position]
