"""Which plugins are built in: those whose code has the hashes in `methods/built-in.lock`.

`python -m benchmark._plugins.built_in` writes that file from the code as it is.
"""

import functools
import importlib
import json
import pkgutil
import tomllib
from pathlib import Path
from typing import Any

from benchmark._paths import PACKAGE, shipped
from benchmark._plugins import syntax

MATHEMATICS = ("benchmark.evidential", "benchmark.layers")
METHODS = "benchmark.methods."
_LOCKED = ("benchmark.methods", "benchmark.conditions", "benchmark.scenarios")

_texts: dict[str, bytes] = {}  # By module, as it was first read.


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


def versions(module: str) -> list[str]:
    """What stands for each version of the method in `module`, the present one last. Empty if it has none."""
    name = plugin_name(module.removeprefix(METHODS).partition(".")[0])
    return list(_listing()["versions"].get(name, [])) if module.startswith(METHODS) else []


@functools.cache
def files() -> dict[str, Path]:
    """By module, the files that the built-in methods, conditions and scenarios may be made of."""
    found = {module: PACKAGE / f"{module.rpartition('.')[2]}.py" for module in MATHEMATICS}
    for package in _LOCKED:
        for folder in map(Path, reversed(list(importlib.import_module(package).__path__))):
            for file in folder.rglob("*.py"):
                steps = [
                    step for step in file.relative_to(folder).with_suffix("").parts if step != "__init__"
                ]
                if steps:
                    found[".".join([package, *steps])] = file.resolve()
    return found


def is_released(module: str) -> bool:
    """Whether it, and all of `files` that it imports, has the code that this release lists."""
    seen, pending = set(), [module]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            if name not in files() or _read(name)[0] != _lock().get(name):
                return False
            pending += _read(name)[1]
    return True


def edited_since_read() -> Path | None:
    """A file that this process has judged, and may have imported, before it was edited."""
    for module, text in _texts.items():
        file = files()[module]
        if file.is_file() and file.read_bytes() != text and _read.__wrapped__(module)[0] != _read(module)[0]:
            return file
    return None


def hashes() -> dict[str, str]:
    return {module: _read(module)[0] for module in sorted(files())}


@functools.cache
def _read(module: str) -> tuple[str, list[str]]:
    """Its hash, and those of `files` that it imports."""
    file = files()[module]
    try:
        _texts.setdefault(module, text := file.read_bytes())
        tree = syntax.parsed(text)
    except (OSError, SyntaxError):  # Importing it will say why.
        return "", []
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    return syntax.fingerprint(tree), [name for name in syntax.imports(tree, package) if name in files()]


@functools.cache
def _listing() -> dict[str, Any]:
    return tomllib.loads((shipped("methods") / "built-in.toml").read_text(encoding="utf-8"))


@functools.cache
def _lock() -> dict[str, str]:
    return json.loads((shipped("methods") / "built-in.lock").read_bytes())


if __name__ == "__main__":
    (shipped("methods") / "built-in.lock").write_text(json.dumps(hashes(), indent=0) + "\n", encoding="utf-8")
