"""Gives each plugin file its own imports, so that two `utils.py` never meet."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from benchmark._plugins.ownership import is_own


class ImportScope:
    """The modules that one file's plugins have imported, and the entries that they added to `sys.path`.

    The scope without a file is that of the user's program, and of installed plugins.
    """

    def __init__(self, file: Path | None) -> None:
        self.file = file
        self.modules: dict[str, ModuleType] = {}
        self.sources: dict[Path, bytes] = {}  # Each of its files, as it was when imported.
        self.beside = [str(file.parent)] if file else []
        self._names = {x.name.partition(".")[0]: x.parent for x in (file.parent.iterdir() if file else ())}
        self._names.pop("__main__", None)
        self._first: list[str] = []
        self._last = self.beside

    @contextmanager
    def entered(self) -> Iterator[None]:
        if _stack and _stack[-1] is self:
            yield
            return
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
        path, hidden = list(sys.path), {name: sys.modules.pop(name) for name in self._foreign()}
        base = _outer_paths[0] if _outer_paths else path
        sys.path[:] = [*self._first, *base, *self._last]
        sys.modules.update(self.modules)
        before = set(sys.modules)
        _stack.append(self)
        _outer_paths.append(path)
        try:
            yield
        finally:
            _stack.pop()
            _outer_paths.pop()
            self.modules |= {n: m for n in sys.modules.keys() - before if _place(m := sys.modules[n])}
            start = next((i for i, entry in enumerate(sys.path) if entry in base), 0)
            self._first = sys.path[:start]
            self._last = [entry for entry in sys.path[start:] if entry not in base] or self.beside
            sys.path[:] = path
            for name in self.modules if _stack else ():  # The outer plugin must not find them.
                sys.modules.pop(name, None)
            sys.modules.update(hidden)

    def edited(self) -> bool:
        return any(not file.is_file() or file.read_bytes() != source for file, source in self.sources.items())

    def _foreign(self) -> set[str]:
        """The loaded modules of other scopes, and any others that have taken the name of a file here."""
        names = {
            name
            for scope in _scopes.values()
            if scope is not self
            for name, module in scope.modules.items()
            if sys.modules.get(name) is module
        }
        for top in self._names.keys() & sys.modules.keys():
            place, folder = _place(sys.modules[top]), self._names[top]
            if place and not place.is_relative_to(folder / top) and place != folder / f"{top}.py":
                names |= {name for name in sys.modules if name.partition(".")[0] == top}
        return names


_scopes: dict[Path | None, ImportScope] = {}
_stack: list[ImportScope] = []
_outer_paths: list[list[str]] = []


def scope_of(file: Path | None) -> ImportScope:
    if file not in _scopes:
        _scopes[file] = ImportScope(file)
    return _scopes[file]


def in_view(scope: ImportScope | None) -> AbstractContextManager[None]:
    """Enter a plugin's scope. One that has none must still not find the modules of those that have."""
    return (scope or scope_of(None)).entered() if scope or _scopes else nullcontext()


def current() -> ImportScope | None:
    return _stack[-1] if _stack else None


def forget(scope: ImportScope) -> None:
    """Drop its modules, so that the next import reads their files again."""
    for name, module in _scopes.pop(scope.file).modules.items():
        if _place(sys.modules.get(name)) == _place(
            module
        ):  # A model of an earlier import may have put it back.
            sys.modules.pop(name, None)


def find(name: str, places: Sequence[str] | None = None) -> ModuleSpec | None:
    """As an import would find it: a library first, then the current plugin's folder, then anything else."""
    spec = PathFinder.find_spec(name, places)
    if places is None and _stack and not (spec and spec.origin and not is_own(spec.origin)):
        beside = PathFinder.find_spec(name, _stack[-1].beside)
        return beside if beside and beside.origin else spec
    return spec


class SourceLoader(SourceFileLoader):
    """Ignores the bytecode cache, which misses an edit of the same size within one second."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        if _stack:
            _stack[-1].sources[Path(self.path)] = source
        return self.source_to_code(source, self.path)


class _Finder:
    @staticmethod
    def find_spec(name: str, places: Sequence[str] | None = None, _: object = None) -> ModuleSpec | None:
        spec = find(name, places) if _stack else None
        if not (spec and spec.origin and spec.origin.endswith(".py") and is_own(spec.origin)):
            return None
        spec.loader = SourceLoader(name, spec.origin)
        return spec


def _place(module: object) -> Path | None:
    """The file or folder of a module of the user's own."""
    attributes = getattr(module, "__dict__", {})  # Lazy modules import things when asked for an attribute.
    if file := attributes.get("__file__"):
        return Path(file).resolve() if file.endswith(".py") and is_own(file) else None
    folders = getattr(attributes.get("__spec__"), "submodule_search_locations", None) or ()
    return next((Path(folder).resolve() for folder in folders if is_own(folder)), None)
