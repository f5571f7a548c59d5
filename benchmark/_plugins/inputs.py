"""Notes the files and environment variables that plugins read, since these decide a result as code does.

An input is named by its path, relative to the plugin's folder if it lies within, or as `$NAME`.
"""

import functools
import hashlib
import importlib.util
import os
import re
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from benchmark._files import digest
from benchmark._paths import PACKAGE, cache_dir
from benchmark._plugins.code import normalised
from benchmark._plugins.ownership import is_own, original

IMPORT = "import"

# Workers and clusters set these, so they differ between the processes of one command.
_SURROUNDINGS = re.compile(r".*_THREADS|(SLURM|SUBMITIT|CUDA|MALLOC|BENCH)_.*|PYTHONHASHSEED|PATH|TMPDIR")
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_HARNESS, _READERS = f"{PACKAGE}{os.sep}_", f"{PACKAGE}{os.sep}_data{os.sep}"

_activities: list[str] = []
_reads: dict[tuple[Path, str], dict[Path | str, str]] = defaultdict(dict)  # By reading file and activity.
_written: set[Path | str] = set()
_busy = threading.local()


@contextmanager
def watching(activity: str) -> Iterator[None]:
    """`activity` is `IMPORT`, or the kind of plugin that runs."""
    _listen()
    _activities.append(activity)
    try:
        yield
    finally:
        _activities.pop()


def read_by(
    files: Collection[Path], activity: str, folder: Path, known: Collection[Path] = ()
) -> dict[str, str]:
    """What the code in `files` has read so far, besides the `known` modules, each with its hash then."""
    found: dict[Path | str, str] = {}
    pending = list(files)
    while pending:
        file = pending.pop()
        for source, value in (_reads[file, IMPORT] | _reads[file, activity]).items():
            if not (source in found or source in known or source in _written):
                found[source] = value
                pending += [source] if isinstance(source, Path) else []
    return {_name(source, folder): value for source, value in sorted(found.items(), key=str)}


def changed(inputs: Mapping[str, str], folder: Path) -> str | None:
    """The name of an input that is no longer as it was."""
    for name, value in inputs.items():
        if _hash(name if name.startswith("$") else folder / name) != value:
            return name
    return None


def forget(files: Collection[Path]) -> None:
    for key in [key for key in _reads if key[0] in files]:
        del _reads[key]


def _name(source: Path | str, folder: Path) -> str:
    if isinstance(source, str):
        return source
    source, folder = original(source), original(folder)
    name = (source.relative_to(folder) if source.is_relative_to(folder) else source).as_posix()
    return f"./{name}" if name.startswith("$") else name


def _hash(source: Path | str) -> str:
    if isinstance(source, str):
        return digest(os.environ.get(source[1:]))
    try:
        facts = source.stat()
        if source.suffix == ".py":
            with suppress(SyntaxError, ValueError):
                return digest(normalised(source.read_bytes()))
        if facts.st_size < 2**20:  # An edit within one tick of the clock leaves the times alone.
            return _file_hash.__wrapped__(source)
        return _file_hash(source, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
    except OSError:
        return "absent"


@functools.cache
def _file_hash(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@functools.cache
def _listen() -> None:
    """Python announces each file that it opens, but not the variables that are read."""
    sys.addaudithook(_on_event)
    environment: Any = type(os.environ)
    look_up = environment.__getitem__

    def noting(self: Any, name: str) -> Any:
        if _activities and self is os.environ and not _SURROUNDINGS.fullmatch(str(name)):
            _note(f"${name}", sys._getframe(1))
        return look_up(self, name)

    environment.__getitem__ = noting


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _activities and not isinstance(arguments[0], int):
        name, _, flags = arguments
        name = os.fsdecode(name)
        with suppress(ValueError):
            name = importlib.util.source_from_cache(name) if name.endswith(".pyc") else name
        if not is_own(name) or name.startswith(_SYSTEM):
            return
        path = Path(name).resolve()
        if flags & (os.O_WRONLY | os.O_RDWR):
            _written.add(path)
        elif path.is_file() or not path.exists():  # Reading a pipe to hash it would empty it.
            _note(path, sys._getframe(1))
    elif event == "os.putenv" and _activities:
        _written.add(f"${os.fsdecode(arguments[0])}")


def _note(source: Path | str, frame: FrameType) -> None:
    if getattr(_busy, "noting", False):
        return
    _busy.noting = True
    try:
        if (reader := _reader(source, frame)) and not _is_scratch(source):
            _reads[reader][source] = _hash(source)
    finally:
        _busy.noting = False


def _is_scratch(source: Path | str) -> bool:
    if isinstance(source, str):
        return False
    temporary = source.parent == Path(tempfile.gettempdir()) and source.name.startswith("tmp")
    return temporary or source.is_relative_to(cache_dir())


def _reader(source: Path | str, frame: FrameType | None) -> tuple[Path, str] | None:
    """The user's file on whose behalf `source` is read. What libraries read for themselves has none."""
    nearest = None
    while frame:
        file = frame.f_code.co_filename
        if is_own(file):
            if frame.f_code.co_name == "<module>":
                return Path(file).resolve(), IMPORT
            nearest = nearest or (Path(file).resolve(), _activities[-1])
        elif (
            file.startswith(_HARNESS) and not file.startswith(_READERS) and frame.f_code.co_name != "get_code"
        ):
            break
        elif nearest is None and not _passes_on(source, frame):
            return None
        frame = frame.f_back
    return nearest


def _passes_on(source: Path | str, frame: FrameType) -> bool:
    """Whether a library's frame may be reading `source` for its caller."""
    if isinstance(source, str):
        return frame.f_globals.get("__name__") in ("os", "collections.abc")
    if source.suffix == ".py":  # Tracebacks and warnings quote their lines.
        return frame.f_globals.get("__name__") != "linecache"
    return frame.f_code.co_name != "<module>"
