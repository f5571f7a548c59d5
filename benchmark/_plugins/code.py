"""Which files a plugin is made of, and their code without comments and layout."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

from benchmark._paths import PACKAGE
from benchmark._plugins import built_in, scopes
from benchmark._plugins.ownership import is_own

MATHEMATICS = {"benchmark.evidential", "benchmark.layers"}


def home(module: str) -> Path | None:
    """The file of a loaded module. A notebook has none."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).resolve() if file and file.endswith(".py") and Path(file).is_file() else None


def parsed(source: bytes | str) -> ast.Module:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return tree


def normalised(source: bytes | str) -> str:
    return ast.unparse(parsed(source))


def imported_files(module: str, file: Path, tree: ast.AST, by_call: bool = True) -> dict[str, Path]:
    """By module name, `file` and what its `tree` imports, at any depth, of the user's modules.

    Built-in methods and the shared mathematics are listed too, but what they import is not.
    """
    files, pending = {module: file}, [(module, tree)]
    while pending:
        importer, tree = pending.pop()
        package = importer if files[importer].stem == "__init__" else importer.rpartition(".")[0]
        for name in imports(tree, package, by_call):
            found = find_file(name)
            if found and found not in files.values():
                files[name] = found
                if name not in MATHEMATICS and (is_own(found) or not built_in.versions(found)):
                    pending.append((name, ast.parse(found.read_bytes())))
    return files


def imports(tree: ast.AST, package: str, by_call: bool = True) -> Iterator[str]:
    """Every name that might be an imported module, with the packages above it."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                names = [alias.name for alias in aliases]
            case ast.ImportFrom(module=module, names=aliases, level=level) if package or not level:
                base = importlib.util.resolve_name("." * level + (module or ""), package)
                names = [f"{base}.{alias.name}" for alias in aliases]
            case ast.Call(args=[ast.Constant(value=str(name)), *_]) if by_call and _called(node) in (
                "import_module",
                "__import__",
            ):
                names = [name] * (not name.startswith("."))
            case _:
                continue
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _called(node: ast.AST) -> str | None:
    """`f` in `f(...)` or in `module.f(...)`."""
    function = getattr(node, "func", None)
    return getattr(function, "attr", getattr(function, "id", None))


def find_file(name: str) -> Path | None:
    """The file of a module of the user's, of a method or of the shared mathematics, without importing it."""
    parts, places = name.split("."), None
    if name in MATHEMATICS:
        return PACKAGE / f"{parts[1]}.py"
    if parts[0] == "benchmark":
        if len(parts) < 3 or parts[1] != "methods":
            return None
        parts, places = parts[2:], list(importlib.import_module("benchmark.methods").__path__)
    spec = None
    for part in parts:
        loaded = getattr(sys.modules.get(part), "__spec__", None) if places is None else None
        # An editable install may not be on the path.
        spec = loaded if loaded and loaded.submodule_search_locations else scopes.find(part, places)
        if spec is None:
            return None
        places = _folders(spec, part, places)
    if spec is None or not spec.origin or not spec.origin.endswith(".py"):
        return None
    return Path(spec.origin).resolve() if is_own(spec.origin) or name.startswith("benchmark.") else None


def _folders(spec: ModuleSpec, part: str, places: list[str] | None) -> list[str]:
    if spec.origin is None:  # A namespace package.
        return [f"{place or '.'}/{part}" for place in (sys.path if places is None else places)]
    return list(spec.submodule_search_locations or ())
