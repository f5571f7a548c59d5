"""What a plugin is known by in stored runs: a built-in by its version, and a user's by its code."""

import ast
import functools
import sys
import uuid
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark._files import digest
from benchmark._paths import PACKAGE
from benchmark._plugins import built_in
from benchmark._plugins.code import MATHEMATICS, find_file, home, imported_files, imports, normalised, parsed
from benchmark._plugins.ownership import is_own
from benchmark._plugins.slicing import code_for

FIRST_VERSION = "1"  # Of a built-in condition or scenario.

# While the shared mathematics has this hash, it computes what it did in results format 1, and is left out
# of plugins' identities. Update it after an edit that changes no value, and only then.
UNCHANGED_MATHEMATICS = "aa5bee1871b8d33e"
_MATHEMATICS_FILES = ("evidential.py", "layers.py", "_api/special.py")


@dataclass(frozen=True)
class Identity:
    code: str
    former: str | None = None  # What results format 1 called the same code.
    files: dict[str, Path] = field(default_factory=dict)  # By module name, those that it is made of.
    neighbours: frozenset[Path] = frozenset()  # Those, and what other plugins in its file import.
    versioned: bool = False
    texts: dict[Path, bytes] = field(default_factory=dict, compare=False, repr=False)  # Of the neighbours.

    def edited(self) -> bool:
        return any(not file.is_file() or file.read_bytes() != text for file, text in self.texts.items())


def identify(plugin: Any, registrar: str | None = None) -> Identity:
    """For a class or a function, with its imports in view. `registrar` is the module that registered it."""
    file, module = home(plugin.__module__), plugin.__module__
    if file is None:
        return Identity(uuid.uuid4().hex[:16])  # The code cannot be seen, so nothing else may reuse its runs.
    if module.startswith("benchmark.methods.") and (versions := built_in.versions(file)):
        return Identity(versions[-1], files={module: file}, versioned=True)
    if module.startswith("benchmark.") and not module.startswith("benchmark.methods."):
        return Identity(str(getattr(sys.modules[module], "VERSION", FIRST_VERSION)), versioned=True)
    if registrar and registrar != module and (outer := home(registrar)) and is_own(outer):
        file, module = outer, registrar  # It may have made the plugin, with arguments of its own.
    whole = parsed(file.read_bytes())
    own = code_for(whole, plugin.__name__, _imports_a_library)
    files = imported_files(module, file, own)
    parts = [ast.unparse(own), *(_part(name, path) for name, path in files.items() if name != module)]
    texts = {path: path.read_bytes() for path in imported_files(module, file, whole).values()}
    hashed = imported_files(module, file, whole, by_call=False)
    former = _format_1_hash(hashed, files) if module == plugin.__module__ else None
    return Identity(digest(sorted(filter(None, parts))), former, files, frozenset(texts), texts=texts)


def mathematics_hash() -> str:
    return digest([normalised((PACKAGE / name).read_bytes()) for name in _MATHEMATICS_FILES])


def _part(module: str, file: Path) -> str:
    if module in MATHEMATICS:
        return mathematics_hash().replace(UNCHANGED_MATHEMATICS, "")
    versions = built_in.versions(file) if module.startswith("benchmark.methods.") else []
    return versions[-1] if versions else normalised(file.read_bytes())


def _imports_a_library(statement: ast.stmt) -> bool:
    if not (
        isinstance(statement, ast.Import) or (isinstance(statement, ast.ImportFrom) and not statement.level)
    ):
        return False
    return not any(is_own(file) for name in imports(statement, "") if (file := find_file(name)))


def _format_1_hash(files: dict[str, Path], needed: dict[str, Path]) -> str | None:
    """Format 1 hashed the text of every file, built-in methods too, and ignored the shared mathematics."""
    if not needed.keys() <= files.keys() or any(_part(m, files[m]) for m in MATHEMATICS & files.keys()):
        return None
    texts = {}
    pending = [module for module in files if module not in MATHEMATICS]
    while pending:
        module = pending.pop()
        released = released_methods().get(module)
        if released is None:
            texts[module] = normalised(files[module].read_bytes())
        elif module in files and len(built_in.versions(files[module])) > 1:
            return None
        elif module not in texts:
            texts[module] = released
            pending += [name for name in imports(ast.parse(released), "") if name in released_methods()]
    return digest(sorted(texts.values()))


@functools.cache
def released_methods() -> dict[str, str]:
    """The text that went into those hashes. It is never run."""
    with zipfile.ZipFile(Path(__file__).with_name("format1_methods.zip")) as archive:
        return {f"benchmark.methods.{name}": archive.read(name).decode() for name in archive.namelist()}
