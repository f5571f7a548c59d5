"""A module's code without its comments, docstrings and layout, and what it imports."""

import ast
import importlib.util
from collections.abc import Iterator
from typing import Any

from benchmark._files import digest


def parsed(source: bytes | str) -> ast.Module:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return tree


def normalised(source: bytes | str) -> str:
    return ast.unparse(parsed(source))


def fingerprint(tree: ast.AST) -> str:
    """A hash that is the same under every version of Python, as `ast.unparse` and `ast.dump` are not."""
    return digest(_outline(tree))


def _outline(node: Any) -> Any:
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Python 3.12 pads some with an empty string.
        return ["f", *(_outline(part) for part in node.values if getattr(part, "value", None) != "")]
    if isinstance(node, ast.AST):
        fields = {name: _outline(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, fields]
    return list(map(_outline, node)) if isinstance(node, list) else node


def imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that might be an imported module, with the packages above it."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                names = [alias.name for alias in aliases]
            case ast.ImportFrom(module=module, names=aliases, level=level) if package or not level:
                base = importlib.util.resolve_name("." * level + (module or ""), package)
                names = [f"{base}.{alias.name}" for alias in aliases]
            case ast.Call(args=[ast.Constant(value=str(name)), *_]) if _imports_by_call(node):
                names = [] if name.startswith(".") else [name]
            case _:
                continue
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _imports_by_call(call: ast.AST) -> bool:
    function = getattr(call, "func", None)
    return getattr(function, "attr", getattr(function, "id", None)) in ("import_module", "__import__")
