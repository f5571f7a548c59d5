"""Gives a worker the plugins that the calling script or notebook defines, which it cannot import."""

import base64
import functools
import io
import pickle
import sys
import threading
from collections.abc import Callable
from typing import Any

import cloudpickle
import torch

from benchmark._errors import BenchError
from benchmark._plugins import registry
from benchmark._plugins.ownership import is_own

_CACHED = type(functools.cache(print))


def can_copy() -> bool:
    """Whether a fork of this very process can train. It would have all the script's state."""
    pools = sys.modules.keys() & {
        "jax",
        "tensorflow",
        "lightgbm",
        "xgboost",
    }  # A fork would wait for their threads.
    executors = any("Executor" in f"{type(each).__name__} {each.name}" for each in threading.enumerate())
    return sys.platform == "linux" and not (pools or executors) and not torch.cuda.device_count()


def packed() -> str:
    """The plugins with all that they refer to, as they are now. It goes down a pipe, never into a file."""
    entries = [
        entry for entries in registry.BY_KIND.values() for entry in entries.values() if entry.in_script
    ]
    files = {module: getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    own = [
        module for module, file in files.items() if file and is_own(file) and module.__name__ != "__main__"
    ]
    for entry in entries:
        _ = entry.identity  # A worker could not tell it.
    try:
        for module in own:  # The script may have changed their variables.
            cloudpickle.register_pickle_by_value(module)
        _Packer(buffer := io.BytesIO()).dump(entries)
    except (pickle.PicklingError, TypeError) as error:
        raise BenchError(
            f"a worker cannot be given what this script defines ({error}): "
            "put it in a file of its own, and name that in plugins"
        ) from error
    finally:
        for name in cloudpickle.list_registry_pickle_by_value():
            if sys.modules.get(name) in own:
                cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return base64.b64encode(buffer.getvalue()).decode()


def unpack(text: str) -> None:
    for entry in pickle.loads(base64.b64decode(text)):
        registry.BY_KIND[entry.kind][entry.name] = entry


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, x: Any) -> Any:
        if isinstance(x, _CACHED) and x.__module__ == "__main__":  # It would be sent as a name to look up.
            return _cached, (x.__wrapped__, x.cache_parameters())
        return super().reducer_override(x)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
