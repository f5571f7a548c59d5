"""Which files a plugin is made of, found without importing them."""

import ast
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path

from benchmark._plugins import built_in, scopes
from benchmark._plugins.ownership import is_own
from benchmark._plugins.syntax import imports


def home(module: str) -> Path | None:
    """The file of a loaded module. A notebook has none."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).resolve() if file and file.endswith(".py") and Path(file).is_file() else None


def imported_files(module: str, file: Path, tree: ast.AST) -> dict[str, Path]:
    """By module name, `file` and what its `tree` imports, at any depth, of the user's modules.

    Those of the built-ins are listed too, but what an unedited one imports is not.
    """
    files, pending = {module: file}, [(module, tree)]
    while pending:
        importer, tree = pending.pop()
        package = importer if files[importer].stem == "__init__" else importer.rpartition(".")[0]
        for name in imports(tree, package):
            found = find_file(name)
            if found and found not in files.values():
                files[name] = found
                if not built_in.is_released(name):
                    pending.append((name, ast.parse(found.read_bytes())))
    return files


def find_file(name: str) -> Path | None:
    """The file of a module of the user's, or of one that the built-ins are made of."""
    parts, places = name.split("."), None
    if parts[0] == "benchmark":
        return built_in.files().get(name)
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
    return Path(spec.origin).resolve() if is_own(spec.origin) else None


def _folders(spec: ModuleSpec, part: str, places: list[str] | None) -> list[str]:
    if spec.origin is None:  # A namespace package.
        return [f"{place or '.'}/{part}" for place in (sys.path if places is None else places)]
    return list(spec.submodule_search_locations or ())
