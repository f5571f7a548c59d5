"""Files of named arrays. Each array has a checksum, so damage is noticed."""

import functools
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchmark._files import atomic, digest

_UNREADABLE = (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


class DamagedRecord(Exception):
    """A stored file cannot be read. The message names it."""

    @classmethod
    def at(cls, path: Path, error: Exception) -> "DamagedRecord":
        return cls(f"{path} is damaged ({error}): repeat the command that made it")


def write(path: Path, arrays: Mapping[str, Any]) -> int:
    """Return the file's size."""
    with atomic(path) as scratch:
        with scratch.open("wb") as file:
            np.savez(file, **arrays)
        return scratch.stat().st_size


def read(path: Path, names: Collection[str] | None = None) -> dict[str, np.ndarray]:
    """All the arrays, or those of `names` that the file has."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            return {name: file[name] for name in file.files if names is None or name in names}
    except _UNREADABLE as error:
        raise DamagedRecord.at(path, error) from error


def is_whole(path: Path) -> bool:
    try:
        facts = path.stat()
        return _passes_checksums(path, facts.st_size, facts.st_ino, facts.st_ctime_ns)
    except _UNREADABLE:
        return False


def content_hash(path: Path, ignoring: Collection[str] = ()) -> str:
    """From the checksums, without reading the arrays. Empty if the file cannot be read."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {each.filename.removesuffix(".npy"): each.CRC for each in archive.infolist()}
    except _UNREADABLE:
        return ""
    return digest({name: checksum for name, checksum in members.items() if name not in ignoring})


@functools.lru_cache(maxsize=4096)
def _passes_checksums(path: Path, *_stamp: int) -> bool:
    with zipfile.ZipFile(path) as archive:
        return archive.testzip() is None
