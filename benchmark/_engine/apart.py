"""Calls a user's model so that nothing that the call changes reaches its training, or a later call.

A worker on Linux makes the call in a forked copy of itself, which then ends. That covers all of Python's
state, wherever it is kept. Where a fork would not work, the call gets a copy of the model, and the caller
must put it off until training has ended.
"""

import io
import os
import pickle
import signal
import sys
import tempfile
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from types import FunctionType, ModuleType
from typing import IO, Any, NamedTuple

import cloudpickle
import torch

from benchmark._api.prediction import BadOutput
from benchmark._engine.failures import cause_of
from benchmark._plugins.ownership import place_of

_THREADS = Path("/proc/self/task")
_SPOOL_BYTES = 2**28  # Copies beyond this wait in a temporary file.

_own_threads: set[str] = set()  # Empty where forks are not allowed.


def allow_forks() -> None:
    """For a worker, before it loads any plugin. The threads that it has now are none of a method's."""
    if sys.platform == "linux":
        _own_threads.update(thread.name for thread in _THREADS.iterdir())


def can_fork() -> bool:
    """A fork has neither the GPU nor the other threads of its parent, and would wait for them for ever."""
    if not _own_threads or torch.cuda.is_initialized():
        return False
    idle = {
        str(each.native_id) for each in threading.enumerate() if type(each).__name__ == "TMonitor"
    }  # tqdm's
    with suppress(OSError):
        others = [each for each in _THREADS.iterdir() if each.name not in _own_threads | idle]
        return all((thread / "comm").read_text().startswith("jemalloc") for thread in others)  # Arrow's
    return False


def call(function: Callable[..., Any], model: Any, *arguments: Any) -> Any:
    """`function(model, *arguments)`, which leaves no trace."""
    if can_fork():
        return _unwrapped(_in_a_fork(function, model, *arguments))
    return Copied(model, io.BytesIO()).call(function, *arguments)


class Forked:
    """A model as it is now, in a copy of this process that does nothing but wait to be called."""

    def __init__(self, model: Any) -> None:
        self._line, theirs = Pipe()

        def serve() -> None:
            self._line.close()
            while True:
                function, arguments = theirs.recv()
                theirs.send(_in_a_fork(function, model, *arguments))

        with theirs:
            weakref.finalize(self, _end, _fork(serve), os.getpid())

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._line.send((function, arguments))
        return _unwrapped(self._line.recv())


class Copied:
    """A model as it is now, written to `spool`. What cannot be copied, such as an open file, is shared."""

    def __init__(self, model: Any, spool: IO[bytes]) -> None:
        self._spool, self._start = spool, spool.seek(0, io.SEEK_END)
        copier = _Copier(spool)
        copier.dump(model)
        self._shared = copier.shared

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._spool.seek(self._start)
        reader = _Reader(self._spool)
        reader.shared = self._shared
        return function(reader.load(), *arguments)


def spool() -> IO[bytes]:
    """For the copies of one training. It has no name, so nothing else can write to it."""
    return tempfile.SpooledTemporaryFile(_SPOOL_BYTES)


class _Failed(NamedTuple):
    cause: str
    traceback: str = ""


def _in_a_fork(function: Callable[..., Any], *arguments: Any) -> Any:
    ours, theirs = Pipe(duplex=False)

    def answer() -> None:
        try:
            theirs.send(function(*arguments))
        except (Exception, SystemExit) as error:
            theirs.send(_Failed(cause_of(error) + place_of(error), traceback.format_exc()))

    with ours:
        with theirs:
            child = _fork(answer)
        try:
            return ours.recv()
        except EOFError:
            return _Failed("its process died while it predicted, perhaps for lack of memory")
        finally:
            os.waitpid(child, 0)


def _unwrapped(answer: Any) -> Any:
    if isinstance(answer, _Failed):
        error = BadOutput(answer.cause)
        error.add_note(answer.traceback)
        raise error
    return answer


def _fork(work: Callable[[], None]) -> int:
    sys.stdout.flush()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of threads: see `can_fork`.
        if child := os.fork():
            return child
    try:
        work()
        sys.stdout.flush()
    finally:
        os._exit(0)


def _end(child: int, parent: int) -> None:
    if os.getpid() == parent:  # A later fork has a copy of the object too.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


class _Shared:
    def __init__(self, original: Any) -> None:
        self.original = original


def _itself(original: Any) -> Any:
    return original


class _Copier(cloudpickle.Pickler):
    """Unlike `copy.deepcopy`, it copies closures with what they hold, and tensors within a graph."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.shared: list[Any] = []

    def persistent_id(self, x: Any) -> int | None:
        if not isinstance(x, _Shared | type | ModuleType | io.IOBase):
            return None
        self.shared.append(x.original if isinstance(x, _Shared) else x)
        return len(self.shared) - 1

    def reducer_override(self, x: Any) -> Any:
        if isinstance(x, FunctionType) or type(x) in self.dispatch_table:
            return super().reducer_override(x)
        try:
            reduced = x.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:
            reduced = ""
        return (_itself, (_Shared(x),)) if isinstance(reduced, str) else reduced


class _Reader(pickle.Unpickler):
    shared: list[Any]

    def persistent_load(self, position: int) -> Any:
        return self.shared[position]
