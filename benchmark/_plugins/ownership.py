"""Tells a user's own files from those of Python, its libraries and this package."""

import functools
import os
import sysconfig
import traceback
from pathlib import Path

from benchmark._paths import PACKAGE, shipped

_SHARED = (Path(sysconfig.get_path("stdlib")).resolve(), PACKAGE)
_installed_plugins: set[Path] = set()
_mirrors: list[Path] = []


@functools.cache
def is_own(file: str | Path) -> bool:
    if str(file).startswith("<"):  # Frozen modules and generated code.
        return False
    path = original(Path(file).resolve())
    if any(path.is_relative_to(root) for root in _installed_plugins):
        return True
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return not (installed or any(path.is_relative_to(root) for root in (*_SHARED, shipped("methods"))))


def add_mirror(root: Path) -> None:
    """Let each file under `root` stand for the one of that absolute path, of which it is a copy."""
    _mirrors.append(root)
    is_own.cache_clear()


def original(path: Path) -> Path:
    return next((path.anchor / path.relative_to(m) for m in _mirrors if path.is_relative_to(m)), path)


def adopt(root: Path) -> None:
    """Count a module or package that registers a plugin as the user's own, wherever it is installed."""
    if not is_own(root):
        _installed_plugins.add(root.resolve())
        is_own.cache_clear()


def place_of(error: BaseException) -> str:
    """The last line of a plugin's own code that the error passed through, as " (mine.py, line 12)"."""
    if isinstance(error, SyntaxError) and error.filename and is_own(error.filename):
        return ""  # Its message has the place.
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_own(frame.filename)]
    own = own or [frame for frame in frames if frame.filename.startswith(f"{shipped('methods')}{os.sep}")]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def describe(error: BaseException) -> str:
    """A plugin's error in one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{place_of(error)}"
