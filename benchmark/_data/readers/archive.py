"""ZIP archives, which are unpacked into a temporary folder and nowhere else."""

import io
import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from benchmark._data.limits import MAX_DEPTH, MAX_MEMBERS, Budget, check_expansion
from benchmark._data.names import is_description
from benchmark._data.readers import SUFFIXES, is_folder, suffix_of
from benchmark._data.readers.values import reading
from benchmark._encode.features import RawView
from benchmark._encode.items import Item
from benchmark._errors import BenchError


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse it by its table of contents. `zipfile` inflates no member past the size that is listed there."""
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise BenchError(
            f"{path.name} holds more files than the limit of {MAX_MEMBERS:,}; pack only the data"
        )
    size = sum(member.file_size for member in members)
    check_expansion(size, path.stat().st_size, path.name)
    Budget().spend(size // 8, path.name)
    for member in members:
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BenchError(f"{path.name} has a password or an unusual compression; unpack it yourself")


def unpack(path: Path, folder: Path) -> None:
    with reading("a ZIP archive"), zipfile.ZipFile(path) as archive:
        check_archive(path, archive)
        seen = set()
        for member in archive.infolist():
            name = PureWindowsPath(member.filename)  # It knows both separators, and ignores letter case.
            if name.anchor or ".." in name.parts:
                raise BenchError(f"{member.filename!r} points outside the archive; pack the data again")
            if len(name.parts) > MAX_DEPTH:
                raise BenchError(f"its folders are nested past the limit of {MAX_DEPTH}; pack only the data")
            if member.is_dir() or any(part.startswith((".", "__MACOSX")) for part in name.parts):
                continue
            if name in seen:
                raise BenchError(f"{member.filename!r} is in the archive twice; pack the data again")
            seen.add(name)
            member.filename = name.as_posix()
            archive.extract(member, folder)  # It writes plain files only, never a link.


def content_of(path: Path) -> Path:
    """The one file or folder of data in an unpacked archive, or else the archive's own folder."""
    if suffix_of(path) == ".zip" and path.is_file():
        raise BenchError(f"{path.name} is an archive within an archive, past the limit of one; unpack it")
    inner = list(path.iterdir()) if is_folder(path) else []
    data = [
        entry
        for entry in inner
        if (entry.is_dir() or suffix_of(entry) in (*SUFFIXES, ".toml")) and not is_description(entry.stem)
    ]
    return content_of(data[0]) if len(data) == 1 else path


def left_in(path: Path, folder: Path, views: Sequence[RawView | None]) -> tuple[RawView | None, ...]:
    """The views with their files in the archive, as `folder` is gone when a condition comes to read them."""
    with zipfile.ZipFile(path) as archive:
        members = {folder / PureWindowsPath(name).as_posix(): name for name in archive.namelist()}

    def packed(item: Item | None) -> Item | None:
        if item and item.kind != "text" and (name := members.get(Path(os.path.normpath(item.source)))):
            return replace(item, source=Packed(path, name))
        return item

    return tuple(view and replace(view, items=tuple(map(packed, view.items))) for view in views)


class Packed(NamedTuple):
    archive: Path
    name: str

    def open(self, mode: str) -> io.BytesIO:
        return io.BytesIO(_opened(self.archive, self.archive.stat().st_mtime_ns, os.getpid()).read(self.name))


@lru_cache(maxsize=1)  # Its table of contents is slow to read. A forked process must not share the handle.
def _opened(path: Path, modified: int, process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)
