"""Imports the modules that register methods: built-ins, installed entry points and the user's files."""

import importlib
import importlib.util
import logging
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

from benchmark import methods as builtins
from benchmark._errors import BenchError, unknown
from benchmark._files import digest
from benchmark._plugins.code import code_hash
from benchmark._plugins.registry import RESERVED, Entry, entries

ENTRY_POINT_GROUP = "tmur_bench.methods"

log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Broken:
    """A plugin that could not be imported."""

    name: str
    origin: str
    cause: str

    def might_define(self, method: str) -> bool:
        file = Path(self.origin)
        text = file.read_text(errors="replace").lower() if file.is_file() else ""
        return method == _method_name(self.name) or f'"{method}"' in text or f"'{method}'" in text


def builtin_modules() -> dict[str, str]:
    """By the method name that each file's name suggests, the modules in `methods/`."""
    found = [module.name for module in pkgutil.iter_modules(builtins.__path__)]
    return {_method_name(name): f"{builtins.__name__}.{name}" for name in found if not name.startswith("_")}


def load(plugins: Iterable[Path | str] = (), wanted: Sequence[str] | None = None) -> list[Broken]:
    """Register what there is. If the `wanted` names are found early, the other built-ins are not imported."""
    modules = builtin_modules()
    broken = []

    def attempt(name: str, origin: str, action: Callable[[], object]) -> None:
        before = dict(entries)
        try:
            action()
        except (Exception, SystemExit) as error:
            # Keep the methods of the modules that it imported whole, since they will not register again.
            kept = {key: e for key, e in entries.items() if e.cls.__module__ in sys.modules}
            entries.clear()
            entries.update(kept | before)
            broken.append(Broken(name, origin, _describe(error)))
        for entry in entries.values():
            code_hash(entry.cls)  # Now, before the file can be edited.

    def import_builtins(names: Iterable[str]) -> None:
        for name in names:
            attempt(name, modules[name], partial(importlib.import_module, modules[name]))

    first = [name for name in modules if wanted is None or name in wanted]
    import_builtins(first)
    for point in entry_points(group=ENTRY_POINT_GROUP):
        attempt(point.name, point.value, point.load)
    for file in map(Path, plugins):
        attempt(file.stem, str(file), partial(_import_file, file.resolve()))
    if wanted is not None and not set(wanted) <= set(entries):
        import_builtins(name for name in modules if name not in first)
    return broken


def select(names: Sequence[str], plugins: Iterable[Path | str] = ()) -> tuple[list[Entry], list[str]]:
    """The methods that `names` mean, and those of the names that a broken plugin would have defined."""
    from benchmark._paper import paper_methods

    lowered = [name.lower() for name in names]
    wanted = [each for name in lowered for each in (paper_methods() if name == "paper" else [name])]
    broken = load(plugins, None if "all" in wanted else wanted)
    wanted = [each for name in wanted for each in (sorted(entries) if name == "all" else [name])]
    lost = {}
    for name in dict.fromkeys(wanted):
        if name not in entries:
            lost[name] = next((plugin for plugin in broken if plugin.might_define(name)), None)
    found = [entries[name] for name in dict.fromkeys(wanted) if name in entries]
    for plugin in broken:
        message = f"the plugin {plugin.origin} is broken: {plugin.cause}"
        if not found and plugin in lost.values():
            raise BenchError(message)
        log.warning("warning: %s", message)
    for name, culprit in lost.items():
        if culprit is None:
            raise unknown("method", name, [*entries, *RESERVED])
    return found, list(lost)


def select_one(name: str, plugins: Iterable[Path | str] = ()) -> Entry:
    found, _ = select([name], plugins)
    if len(found) != 1:
        raise BenchError(f"{name!r} means {len(found)} methods: name one")
    return found[0]


def _method_name(module: str) -> str:
    return module.lower().replace("_", "-")


def _import_file(file: Path) -> None:
    """Import under the file's own name where that is free, so that a sibling which imports it shares it."""
    if any(
        getattr(module, "__dict__", {}).get("__file__") == str(file) for module in list(sys.modules.values())
    ):
        return
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    importlib.invalidate_caches()
    free = file.stem.isidentifier() and file.stem not in sys.modules
    found = importlib.util.find_spec(file.stem) if free else None
    name = file.stem if found and found.origin == str(file) else f"plugin_{digest(str(file))}"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None:
        raise ImportError("it is not a .py file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not through the loader: its bytecode cache misses an edit of the same size within one second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise


def _describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    place = next((frame for frame in frames if frame.name == "<module>"), None)
    return f"{type(error).__name__}: {' '.join(str(error).split())}" + (
        f" (line {place.lineno})" if place else ""
    )
