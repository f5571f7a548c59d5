"""Tells a method's code from the libraries that it calls, and finds the names that the code mentions."""

import contextlib
import dis
import functools
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from benchmark._plugins import built_in
from benchmark._plugins.ownership import is_own

_METHODS = "benchmark.methods."


def is_authored(namespace: Mapping[str, Any], home: str) -> bool:
    """Whether these are the globals of a method's code. `home` is the module of the method's class."""
    name = namespace.get("__name__") or ""
    top = name.partition(".")[0]
    if top == "benchmark":
        return name.startswith(_METHODS)
    if top == home.partition(".")[0]:  # Even if it is installed like a library.
        return True
    file = namespace.get("__file__") or getattr(sys.modules.get(top), "__dict__", {}).get("__file__")
    return is_own(file) if file else top not in sys.stdlib_module_names


def is_built_in(cls: type) -> bool:
    """Whether the class ships with this package, whose tests prove that its predictions change nothing."""
    return cls.__module__.startswith(_METHODS) and _is_listed(cls.__module__)


@functools.lru_cache(maxsize=4096)
def global_names(code: CodeType) -> tuple[str, ...]:
    instructions = _instructions(code)
    return tuple({each.argval: None for each in instructions if each.opname.endswith("_GLOBAL")})


def modules_imported_by(function: FunctionType) -> Iterator[ModuleType]:
    """The author's modules that the function imports when it runs. They are imported now."""
    for name, level, names in _imports(function.__code__):
        with contextlib.suppress(Exception):  # The function will meet the same error, if it gets there.
            spec = None if level else importlib.util.find_spec(name.partition(".")[0])
            if level or (
                spec
                and is_authored(
                    {"__name__": spec.name, "__file__": spec.origin if spec.has_location else None}, ""
                )
            ):
                yield __import__(name, function.__globals__, None, names, level)


@functools.lru_cache(maxsize=4096)
def _imports(code: CodeType) -> list[tuple[str, int, Any]]:
    steps = [each for each in _instructions(code) if each.opname != "EXTENDED_ARG"]
    return [
        (step.argval, steps[index - 2].argval, steps[index - 1].argval)
        for index, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


@functools.cache
def _is_listed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return bool(file and built_in.versions(Path(file)))
