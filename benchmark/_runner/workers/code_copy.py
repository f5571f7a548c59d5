"""Copies of the plugins' files, so that a user may go on editing while jobs wait on a cluster.

A copy holds each file under its absolute path. A task runs in a mirror: the copy, with links to all
that stands beside the originals. A plugin thus finds every file where it expects to, copied or not.
"""

import ast
import importlib
import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmark._paths import shipped
from benchmark._plugins import ownership, registry
from benchmark._plugins.syntax import parsed

# Files other than code are copied up to these limits. The rest are read where they lie.
_MOST_FILES = 1000
_MOST_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Mirror:
    root: str
    path: list[str]  # The mirror's counterparts of entries of `sys.path`.

    def of(self, original: str | Path) -> str:
        return str(_under(Path(self.root), Path(original)))

    def enter(self) -> None:
        """In a worker, before any plugin is imported."""
        ownership.add_mirror(Path(self.root))
        sys.path[:0] = self.path
        importlib.import_module("benchmark.methods").__path__.insert(0, self.of(shipped("methods")))


@dataclass(frozen=True)
class CodeCopy:
    folder: Path
    path: list[str]  # The entries of `sys.path` through which a copied module may have been found.

    @classmethod
    def take(cls, plugins: Sequence[str], folder: Path, results: Path) -> "CodeCopy":
        """Of the built-in methods, and of all that the plugins in this process are made of or name."""
        code = _known_files(plugins)
        named = _named_files(code, results)
        code |= {file for file in named if file.suffix == ".py"}
        for file in (*shipped("methods").rglob("*.py"), *code, *_within_limits(named)):
            if not (target := _under(folder, file)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError, PermissionError):  # Then no plugin can read it either.
                    shutil.copy(file, target)
        places = dict.fromkeys(Path(place).resolve() for place in sys.path)
        return cls(folder, [str(p) for p in places if any(file.is_relative_to(p) for file in code)])

    @contextmanager
    def mirrored(self, written: Path) -> Iterator[Mirror]:
        """Files that a plugin writes beside itself end up in `written`."""
        with tempfile.TemporaryDirectory(prefix="bench-mirror-") as name:
            root = Path(name).resolve()
            shutil.copytree(self.folder, root, dirs_exist_ok=True)
            for place, folders, files in list(os.walk(root)):
                original = Path("/") / Path(place).relative_to(root)
                with suppress(OSError):  # The node may not see the original.
                    for each in {path.name for path in original.iterdir()} - {
                        *folders,
                        *files,
                        "__pycache__",
                    }:
                        Path(place, each).symlink_to(original / each)
            before = _files_in(root)
            try:
                yield Mirror(str(root), [str(_under(root, Path(place))) for place in self.path])
            finally:
                for file, _ in _files_in(root) - before:
                    (target := written / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, target)


def _under(root: Path, original: Path) -> Path:
    return root / original.relative_to(original.anchor)


def _files_in(folder: Path) -> set[tuple[Path, int]]:
    """Each with the time of its last change. Links are neither followed nor listed."""
    found = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return {(x, x.stat().st_mtime_ns) for x in found if not x.is_symlink() and x.suffix != ".pyc"}


def _known_files(plugins: Sequence[str]) -> set[Path]:
    """The user's modules, with those that only a function imports."""
    code = set(map(Path, plugins))
    for entry in (entry for entries in registry.BY_KIND.values() for entry in entries.values()):
        code |= {*entry.identity.texts, *(entry.scope.sources if entry.scope else ())}
    return {file for file in code if ownership.is_own(file) and "site-packages" not in file.parts}


def _named_files(code: Iterable[Path], results: Path) -> list[Path]:
    """What stands beside the code and may be read later, because the code has its name in a string.

    Nothing else is copied, since the folder may hold anything, and results get passed on.
    """
    found: dict[Path, None] = {}
    pending = sorted(code)
    while pending:
        module = pending.pop()
        words = {module.stem, *_words_in(module)}
        for path in sorted(module.parent.iterdir()):
            if path.name in words or (path.stem in words and path.is_file()):
                new = [
                    file for file in itertools.islice(_walk(path, results), _MOST_FILES) if file not in found
                ]
                found |= dict.fromkeys(new)
                pending += [file for file in new if file.suffix == ".py"]
    return list(found)


def _words_in(module: Path) -> set[str]:
    """Each step of each string, read as a path, and its start, read as a module's name."""
    try:
        nodes = ast.walk(parsed(module.read_bytes()))
    except (OSError, SyntaxError, ValueError):
        return set()
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return {
        word for text in texts for word in (*re.split(r"[/\\]", text), text.lstrip(".").partition(".")[0])
    }


def _walk(path: Path, results: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and not (path.is_symlink() or path == results or path.name == "__pycache__"):
        with suppress(PermissionError):
            for each in sorted(path.iterdir()):
                yield from _walk(each, results)


def _within_limits(files: Iterable[Path]) -> Iterator[Path]:
    room = _MOST_BYTES
    for file in itertools.islice(filter(Path.is_file, dict.fromkeys(files)), _MOST_FILES):
        if (size := file.stat().st_size) <= room:
            room -= size
            yield file
