"""Shared libraries that are built on this machine, and kept between runs under a hash of their source."""

import hashlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from benchmark._files import atomic
from benchmark._paths import cache_dir

log = logging.getLogger("benchmark")


def compiler() -> str | None:
    default = "clang++" if sys.platform == "darwin" else "g++"
    return None if sys.platform == "win32" else shutil.which(os.environ.get("CXX", default))


def has_compiler() -> bool:
    return compiler() is not None


def kept(source: object, build: Callable[[Path], object]) -> Path:
    """The library that `repr(source)` describes in full. If it is not there yet, `build` writes it."""
    library = cache_dir() / "compiled" / f"{hashlib.sha256(repr(source).encode()).hexdigest()[:32]}.so"
    if _is_whole(library):
        return library
    library.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(library.with_suffix(".lock")), tempfile.TemporaryDirectory() as folder:
        if not _is_whole(library):
            if library.exists():
                log.warning("warning: %s is damaged, so it is compiled again", library)
            build(built := Path(folder) / "built.so")
            with atomic(library) as scratch:
                shutil.copy(built, scratch)
            with atomic(library.with_suffix(".sha256")) as scratch:
                scratch.write_bytes(_checksum(built))
    return library


def _is_whole(library: Path) -> bool:
    """Loading a library that is cut short would kill the process."""
    try:
        return library.with_suffix(".sha256").read_bytes() == _checksum(library)
    except FileNotFoundError:
        return False


def _checksum(library: Path) -> bytes:
    return hashlib.sha256(library.read_bytes()).hexdigest().encode()
