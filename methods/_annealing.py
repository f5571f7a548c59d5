"""The weight of the KL term, for the methods that were released without such a setting."""

import inspect
import sys
from collections.abc import Iterable
from types import CodeType
from typing import Any

_NAME = "kl_weight"


def kl_weight(config: Any) -> float:
    """The setting. It is 1 for a plugin that has none, or that applies a setting of that name itself."""
    declared: type = type(config)
    return 1.0 if _is_the_plugins_own(declared) else getattr(config, _NAME, 1.0)


def _is_the_plugins_own(config: type) -> bool:
    """Whether a plugin both declares the setting and reads it. To declare it alone changes the default."""
    modules = {base.__module__ for base in config.__mro__ if _NAME in inspect.get_annotations(base)}
    return any(
        _reads(vars(sys.modules[module]).values(), module)
        for module in modules & sys.modules.keys()
        if not module.startswith("benchmark.")
    )


def _reads(members: Iterable[Any], module: str) -> bool:
    for member in list(members):
        if isinstance(member, CodeType):
            found = _NAME in member.co_names or _reads(member.co_consts, module)
        elif isinstance(member, type):
            inner = (x for x in vars(member).values() if not isinstance(x, type))
            found = member.__module__ == module and _reads(inner, module)
        elif isinstance(member, property):
            found = _reads([member.fget], module)
        elif isinstance(member, staticmethod | classmethod):
            found = _reads([member.__func__], module)
        elif inspect.isfunction(member):
            function = inspect.unwrap(member)
            found = function.__module__ == module and _reads([function.__code__], module)
        else:
            continue
        if found:
            return True
    return False
