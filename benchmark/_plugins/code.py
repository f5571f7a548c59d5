"""Which files a method is made of, and a hash of their code that ignores comments and layout."""

import ast
import functools
import importlib.util
import inspect
import sys
import sysconfig
import textwrap
import uuid
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from benchmark import methods as builtins
from benchmark._files import digest

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


def home(cls: type) -> Path | None:
    """The file that defines `cls`. A class typed into a notebook has none."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).resolve() if file and file.endswith(".py") and Path(file).is_file() else None


@functools.cache
def code_hash(cls: type) -> str:
    if home(cls):
        return digest(sorted(_code(file.read_bytes()) for file in source_files(cls).values()))
    try:
        return digest([_code(textwrap.dedent(inspect.getsource(cls))), *map(code_hash, cls.__bases__)])
    except (OSError, TypeError):
        return uuid.uuid4().hex[:16]  # The code cannot be seen, so no other process may reuse its runs.


def source_files(cls: type) -> dict[str, Path]:
    """By module name, the file of `cls` and the local modules and methods that it imports, at any depth."""
    start = home(cls)
    files = {cls.__module__: start} if start else {}
    pending = list(files)
    while pending:
        module = pending.pop()
        for name in _imports(module, files[module]):
            file = _find(name, cls.__module__.partition(".")[0])
            if file and file not in files.values():
                files[name] = file
                pending.append(name)
    return files


def _code(source: bytes | str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)


def _imports(module: str, file: Path) -> Iterator[str]:
    """Every name that might be an imported module, with the packages above it."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{base}.{alias.name}" for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _find(name: str, own_package: str) -> Path | None:
    """The file of a module that is the user's own or a method, found without importing it."""
    parts, places = name.split("."), None
    if parts[0] == "benchmark":
        if len(parts) < 3 or parts[1] != "methods":
            return None
        parts, places = parts[2:], list(builtins.__path__)
    spec = None
    for part in parts:
        if places is None and part == own_package and hasattr(sys.modules.get(part), "__path__"):
            spec = sys.modules[part].__spec__  # An editable install may not be on the path.
        else:
            spec = PathFinder.find_spec(part, places)
        if spec is None:
            return None
        places = _folders(spec, part, places)
    if spec is None or not spec.origin or not spec.origin.endswith(".py"):
        return None
    file = Path(spec.origin).resolve()
    library = {"site-packages", "dist-packages"} & set(file.parts) or file.is_relative_to(_STANDARD_LIBRARY)
    return file if not library or name.partition(".")[0] in (own_package, "benchmark") else None


def _folders(spec: ModuleSpec, part: str, places: list[str] | None) -> list[str]:
    if spec.origin is None:  # A namespace package.
        return [f"{place or '.'}/{part}" for place in (sys.path if places is None else places)]
    return list(spec.submodule_search_locations or ())
