"""What `methods/built-in.toml` says, and which modules hold the built-in plugins."""

import functools
import importlib
import pkgutil
import re
import tomllib
from pathlib import Path
from typing import Any

from benchmark._paths import shipped


def modules(kind: str) -> dict[str, str]:
    """By the name that each file's name suggests, the modules that register the built-ins of a kind."""
    package = importlib.import_module(f"benchmark.{kind}s")
    found = [module.name for module in pkgutil.iter_modules(package.__path__)]
    return {plugin_name(name): f"{package.__name__}.{name}" for name in found if not name.startswith("_")}


def load(kind: str) -> None:
    for module in modules(kind).values():
        importlib.import_module(module)


def plugin_name(module: str) -> str:
    return module.lower().replace("_", "-")


def method_set(name: str) -> list[str]:
    return list(_listing()[name])


def versions(file: Path) -> list[str]:
    """What stands for each version of the method in `file`, up to its present one. Empty for other files."""
    listed = _listing()["versions"].get(plugin_name(file.stem), [])
    declared = re.search(r"^    version = (\d+)", file.read_text(encoding="utf-8"), re.MULTILINE)
    return listed[: int(declared[1])] if declared and int(declared[1]) <= len(listed) else []


def kept_versions(name: str) -> list[str]:
    """What stands for each version that the method's `version` setting offers. Empty without that setting."""
    return list(_listing()["versions"][name]) if name in _listing()["kept"] else []


@functools.cache
def _listing() -> dict[str, Any]:
    return tomllib.loads((shipped("methods") / "built-in.toml").read_text(encoding="utf-8"))
