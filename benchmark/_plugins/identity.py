"""What a plugin is known by in stored runs: a built-in by its version, and a user's by its code."""

import ast
import sys
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark._files import digest
from benchmark._plugins import built_in
from benchmark._plugins.code import find_file, home, imported_files
from benchmark._plugins.ownership import is_own
from benchmark._plugins.slicing import code_for
from benchmark._plugins.syntax import imports, normalised, parsed

FIRST_VERSION = "1"  # Of a built-in condition or scenario.


@dataclass(frozen=True)
class Identity:
    code: str
    built_in: bool = False
    texts: dict[Path, bytes] = field(default_factory=dict, repr=False)  # Its file, and all that that imports.

    def edited(self) -> bool:
        return any(not file.is_file() or file.read_bytes() != text for file, text in self.texts.items())


def identify(plugin: Any, registrar: str | None = None) -> Identity:
    """For a class or a function, with its imports in view. `registrar` is the module that registered it."""
    file, module = home(plugin.__module__), plugin.__module__
    if file is None:
        return Identity(uuid.uuid4().hex[:16])  # The code cannot be seen, so nothing else may reuse its runs.
    if registrar and registrar != module and (outer := home(registrar)) and is_own(outer):
        file, module = outer, registrar  # It may have made the plugin, with arguments of its own.
    if version := _version(module):
        return Identity(version, built_in=True)
    whole = parsed(file.read_bytes())
    own = code_for(whole, plugin.__name__, _imports_a_library)
    others = {name: path for name, path in imported_files(module, file, own).items() if name != module}
    parts = [ast.unparse(own), *(_part(name, path) for name, path in others.items())]
    texts = {path: path.read_bytes() for path in imported_files(module, file, whole).values()}
    return Identity(digest(sorted(filter(None, parts))), texts=texts)


def _version(module: str) -> str | None:
    """That of the built-ins in this module. An edited one has none. No metric's value is ever stored."""
    if not (module.startswith("benchmark.metrics.") or built_in.is_released(module)):
        return None
    if module.startswith(built_in.METHODS):
        return next(reversed(built_in.versions(module)), None)
    return str(getattr(sys.modules.get(module), "VERSION", FIRST_VERSION))


def _part(module: str, file: Path) -> str:
    if module in built_in.MATHEMATICS and built_in.is_released(module):
        return ""
    return _version(module) or normalised(file.read_bytes())


def _imports_a_library(statement: ast.stmt) -> bool:
    if not (
        isinstance(statement, ast.Import) or (isinstance(statement, ast.ImportFrom) and not statement.level)
    ):
        return False
    return not any(is_own(file) for name in imports(statement, "") if (file := find_file(name)))
