"""Notes the files and environment variables that plugins read, since these decide a result as code does.

A variable is named `$NAME`. A file is named as it was opened, with no link followed: from the plugin's
folder, or as `$PWD/NAME` from the working folder. So a name leads to what the plugin would open today.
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
from typing import Any, NamedTuple

from benchmark._files import digest
from benchmark._paths import PACKAGE, cache_dir
from benchmark._plugins.code import normalised
from benchmark._plugins.ownership import is_own, original

IMPORT = "import"

# Workers and clusters set these, so they differ between the processes of one command.
_SURROUNDINGS = re.compile(
    r".*_THREADS|(SLURM|SUBMITIT|CUDA|MALLOC)_.*|PYTHONHASHSEED|PATH|TMPDIR"
    r"|BENCH_(CACHE_DIR|CHECKPOINT_SECONDS|DATA_DIR|MAX_VALUES|OFFLINE)"
)
_WORKING = "$PWD/"
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_HARNESS, _READERS = f"{PACKAGE}{os.sep}_", f"{PACKAGE}{os.sep}_data{os.sep}"


class _Activity(NamedTuple):
    name: str
    file: Path | None
    thread: int


_activities: list[_Activity] = []
_reads: dict[tuple[Path, str], dict[Path | str, str]] = defaultdict(dict)  # By reading file and activity.
_written: set[Path | str] = set()
_moved = threading.Event()  # Set once a plugin has chosen the working folder itself.
_busy = threading.local()


@contextmanager
def watching(activity: str, file: Path | None = None) -> Iterator[None]:
    """`activity` is `IMPORT`, or the kind of plugin that runs. What other threads read counts for `file`."""
    _listen()
    _activities.append(_Activity(activity, file, threading.get_ident()))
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
            real = source.resolve() if isinstance(source, Path) else source
            if not (source in found or real in known or real in _written):
                found[source] = value
                pending += [real] if isinstance(real, Path) else []
    return {_name(source, folder): value for source, value in sorted(found.items(), key=str)}


def of_modules(texts: Mapping[Path, bytes], folder: Path) -> dict[str, str]:
    """The user's modules among `texts`, as inputs."""
    return {_name(file, folder): _code_hash(text) for file, text in texts.items() if is_own(file)}


def changed(inputs: Mapping[str, str], folder: Path) -> str | None:
    """The name of an input that is no longer as it was."""
    return next((name for name, value in inputs.items() if _hash(_source(name, folder)) != value), None)


def forget(files: Collection[Path]) -> None:
    for key in [key for key in _reads if key[0] in files]:
        del _reads[key]


def _name(source: Path | str, folder: Path) -> str:
    if isinstance(source, str):
        return source
    if not source.is_absolute():
        return f"{_WORKING}{source.as_posix()}"
    source, folder = original(source), original(folder)
    for steps, above in enumerate([folder, *folder.parents[:-1]]):
        if source.is_relative_to(above):
            name = "../" * steps + source.relative_to(above).as_posix()
            return f"./{name}" if name.startswith("$") else name
    return source.as_posix()


def _source(name: str, folder: Path) -> Path | str:
    if name.startswith(_WORKING):
        return Path(name.removeprefix(_WORKING))
    return name if name.startswith("$") else folder / name


@functools.lru_cache(maxsize=64)
def _code_hash(text: bytes) -> str:
    return digest(normalised(text))


def _hash(source: Path | str) -> str:
    if isinstance(source, str):
        return digest(os.environ.get(source[1:]))
    try:
        facts = source.stat()
        if source.suffix == ".py":
            with suppress(SyntaxError, ValueError):
                return _code_hash(source.read_bytes())
        if facts.st_size < 2**20:  # An edit within one tick of the clock leaves the times alone.
            return _file_hash.__wrapped__(source)
        return _file_hash(source.resolve(), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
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
        path = Path(name).absolute() if _moved.is_set() else Path(name)
        if flags & (os.O_WRONLY | os.O_RDWR):
            _written.add(path.resolve())
        elif path.is_file() or not path.exists():  # Reading a pipe to hash it would empty it.
            _note(path, sys._getframe(1))
    elif event == "os.chdir" and _activities:
        _moved.set()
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
    source = source.resolve()
    temporary = source.parent == Path(tempfile.gettempdir()) and source.name.startswith("tmp")
    return temporary or source.is_relative_to(cache_dir())


def _reader(source: Path | str, frame: FrameType | None) -> tuple[Path, str] | None:
    """The user's file on whose behalf `source` is read. What libraries read for themselves has none."""
    nearest, activity = None, _activities[-1]
    while frame:
        file = frame.f_code.co_filename
        if is_own(file):
            if frame.f_code.co_name == "<module>":
                return Path(file).resolve(), IMPORT
            nearest = nearest or (Path(file).resolve(), activity.name)
        elif (
            file.startswith(_HARNESS) and not file.startswith(_READERS) and frame.f_code.co_name != "get_code"
        ):
            return nearest
        elif nearest is None and not _passes_on(source, frame):
            return None
        frame = frame.f_back
    if nearest is None and activity.file and activity.thread != threading.get_ident():
        return activity.file, activity.name  # A pool's thread holds no frame of the code that called it.
    return nearest


def _passes_on(source: Path | str, frame: FrameType) -> bool:
    """Whether a library's frame may be reading `source` for its caller."""
    if isinstance(source, str):
        return frame.f_globals.get("__name__") in ("os", "collections.abc")
    if source.suffix == ".py":  # Tracebacks and warnings quote their lines.
        return frame.f_globals.get("__name__") != "linecache"
    return frame.f_code.co_name != "<module>"
