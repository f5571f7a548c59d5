"""A fingerprint of the Python state that a model's code can reach, apart from its own tensors.

A trace records tensor operations only. If a step changes this state, or seeds differ in it, one trace
cannot stand for all steps and seeds.
"""

import hashlib
import inspect
import random
import sys
import types
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from benchmark._engine.tensors import tensors_of

GENERATORS = "the global random generator of Python or NumPy"

_DEPTH = 6
_MODULE_FIELDS = frozenset(vars(nn.Module()))
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, torch.dtype, torch.device)


def own_state(model: nn.Module) -> dict[str, Any]:
    """By attribute name, what the model's modules hold besides tensors and submodules."""
    return {
        f"{prefix}.{key}" if prefix else key: _fingerprint(value, _DEPTH)
        for prefix, module in model.named_modules()
        for key, value in vars(module).items()
        if key not in _MODULE_FIELDS and not isinstance(value, torch.Tensor)
    }


def reachable_state(model: nn.Module, function: Callable[..., Any]) -> dict[str, Any]:
    """`own_state`, with `function`'s closure, the model's classes and modules, and global generators."""
    state = own_state(model)
    state |= {name: (tensor.shape, tensor.requires_grad) for name, tensor in tensors_of(model).items()}
    state["a variable of its closure"] = _fingerprint(function, _DEPTH)
    state[GENERATORS] = random.getstate(), _fingerprint(np.random.get_state(), _DEPTH)  # noqa: NPY002
    for cls in {base for module in model.modules() for base in type(module).__mro__}:
        if not cls.__module__.startswith(("torch.", "builtins", "benchmark._")):
            home = sys.modules.get(cls.__module__)
            for owner in (cls, home) if home else (cls,):
                values = vars(owner).items()
                state |= {
                    f"{owner.__name__}.{k}": _fingerprint(v, 3) for k, v in values if k[:1] + k[-1:] != "__"
                }
    return state


def difference(before: dict[str, Any], after: dict[str, Any]) -> str | None:
    """The name of something that differs."""
    return next((name for name in sorted(before | after) if before.get(name) != after.get(name)), None)


def _fingerprint(value: Any, depth: int) -> Any:
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, nn.Parameter):
        return "Parameter"
    if isinstance(value, torch.Tensor):
        if type(value) is not torch.Tensor or value.is_meta or value.layout != torch.strided:
            return id(value)
        value = value.detach().cpu().double().numpy()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, np.random.Generator):
        value = value.bit_generator.state
    elif isinstance(value, np.random.RandomState | torch.Generator):
        value = value.get_state()
    elif isinstance(value, random.Random):
        return value.getstate()
    elif isinstance(value, types.FunctionType):
        value = [value.__qualname__, value.__defaults__, inspect.getclosurevars(value).nonlocals]
    elif depth == 0 or isinstance(value, type | types.ModuleType | types.MethodType | nn.Module):
        return type(value).__name__
    if isinstance(value, torch.Tensor):
        return _fingerprint(value, depth)
    if isinstance(value, dict):
        value = [part for item in value.items() for part in item]
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [_fingerprint(item, depth - 1) for item in value] if depth else len(value)
    if hasattr(value, "__dict__"):
        return _fingerprint(dict(vars(value)), depth)
    return repr(value)  # Iterators such as itertools.count show their position here.
