"""Imports the modules that register plugins: built-ins, installed entry points and the user's files."""

import importlib
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

from benchmark._errors import BenchError, unknown
from benchmark._files import digest
from benchmark._plugins import built_in, registry, scopes
from benchmark._plugins.built_in import method_set as method_set
from benchmark._plugins.entries import MethodEntry, PluginEntry
from benchmark._plugins.ownership import describe

KINDS = tuple(registry.BY_KIND)
ENTRY_POINT_GROUP = "tmur_bench.plugins"

log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Broken:
    """A plugin that could not be imported."""

    name: str
    origin: str
    cause: str

    def __str__(self) -> str:
        return f"the plugin {self.origin} is broken: {self.cause}"

    def might_define(self, name: str) -> bool:
        file = Path(self.origin)
        text = file.read_text(errors="replace").lower() if file.is_file() else ""
        return name == built_in.plugin_name(self.name) or f'"{name}"' in text or f"'{name}'" in text


def load(
    files: Iterable[Path | str] = (), kinds: Sequence[str] = KINDS, methods: Sequence[str] | None = None
) -> list[Broken]:
    """Register the built-ins of `kinds`, and all that entry points and `files` define.

    If the named `methods` are found early, the other built-in methods are not imported.
    """
    attempts = _Attempts()
    modules = built_in.modules("method") if "method" in kinds else {}
    first = [name for name in modules if methods is None or name in methods]
    attempts.modules({name: modules[name] for name in first})
    for kind in set(kinds) - {"method"}:
        attempts.modules(built_in.modules(kind))
    for point in entry_points(group=ENTRY_POINT_GROUP):
        attempts.attempt(point.name, point.value, point.load)
    paths = [Path(file) for file in files]
    for file in {path.resolve() for path in paths if path.is_file()}:
        scope = scopes.scope_of(file)  # A notebook may name a plugin again after editing it.
        if scope.edited() or any(entry.identity.edited() for entry in _entries_of(scope)):
            _forget(scope)
    for path in paths:
        attempts.attempt(path.stem, str(path), partial(_import_file, path.resolve()))
    if methods is not None and not set(methods) <= set(registry.methods):
        attempts.modules({name: module for name, module in modules.items() if name not in first})
    return attempts.broken


def select(names: Sequence[str], files: Iterable[Path | str] = ()) -> tuple[list[MethodEntry], list[str]]:
    """The methods that `names` mean, and those of the names that a broken plugin would have defined."""
    if edited := built_in.edited_since_read():
        raise BenchError(
            f"{edited} has been edited since this program loaded it: restart the program or notebook"
        )
    known, lowered = registry.methods, [name.lower() for name in names]
    wanted = [each for name in lowered for each in (method_set(name) if name == "paper" else [name])]
    broken = load(files, ["method"], None if "all" in wanted else wanted)
    wanted = [each for name in wanted for each in (sorted(known) if name == "all" else [name])]
    lost = {
        name: next((plugin for plugin in broken if plugin.might_define(name)), None)
        for name in wanted
        if name not in known
    }
    found = [known[name] for name in dict.fromkeys(wanted) if name in known]
    for plugin in broken:
        if not found and plugin in lost.values():
            raise BenchError(str(plugin))
        log.warning("warning: %s", plugin)
    for name, culprit in lost.items():
        if culprit is None:
            raise unknown("method", name, [*known, "all", "paper"])
    return found, list(lost)


def select_one(name: str, files: Sequence[Path | str] = (), afresh: bool = False) -> MethodEntry:
    """With `afresh`, the files are imported anew, so that nothing is left in them of an earlier training."""
    for file in files if afresh else ():
        if Path(file).is_file():
            _forget(scopes.scope_of(Path(file).resolve()))
    found, _ = select([name], files)
    if len(found) != 1:
        raise BenchError(f"{name!r} means {len(found)} methods: name one")
    return found[0]


class _Attempts:
    def __init__(self) -> None:
        self.broken: list[Broken] = []

    def modules(self, modules: dict[str, str]) -> None:
        for name, module in modules.items():
            self.attempt(name, module, partial(importlib.import_module, module))

    def attempt(self, name: str, origin: str, action: Callable[[], object]) -> None:
        before = {kind: dict(entries) for kind, entries in registry.BY_KIND.items()}
        try:
            action()
        except (Exception, SystemExit) as error:
            for kind, entries in registry.BY_KIND.items():
                # Keep the plugins of the modules that it imported whole, since they will not register again.
                kept = {k: e for k, e in entries.items() if e.module in (e.scope or sys).modules}
                entries.clear()
                entries.update(kept | before[kind])
            self.broken.append(Broken(name, origin, describe(error).replace(f"({Path(origin).name}, ", "(")))
        for entries in registry.BY_KIND.values():
            for entry in entries.values():
                _ = entry.identity  # Now, before its files can be edited.


def _entries_of(scope: scopes.ImportScope) -> list[PluginEntry]:
    return [
        entry for entries in registry.BY_KIND.values() for entry in entries.values() if entry.scope is scope
    ]


def _forget(scope: scopes.ImportScope) -> None:
    for entry in _entries_of(scope):
        del registry.BY_KIND[entry.kind][entry.name]
    scopes.forget(scope)


def _import_file(file: Path) -> None:
    """Import under the file's own name where that is free, so that a sibling which imports it shares it."""
    if file.suffix != ".py":
        raise ImportError("it is not a .py file")
    importlib.invalidate_caches()
    with scopes.scope_of(file).entered():
        if any(getattr(m, "__dict__", {}).get("__file__") == str(file) for m in list(sys.modules.values())):
            return
        free = file.stem.isidentifier() and file.stem not in sys.modules
        found = importlib.util.find_spec(file.stem) if free else None
        name = file.stem if found and found.origin == str(file) else f"plugin_{digest(str(file))}"
        loader = scopes.SourceLoader(name, str(file))
        spec = importlib.util.spec_from_file_location(name, file, loader=loader)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
