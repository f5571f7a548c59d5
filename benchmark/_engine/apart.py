"""Calls a user's model so that nothing that the call changes reaches its training, or a later call.

A worker on Linux makes the call in a forked copy of itself, which then ends. That covers all of Python's
state, wherever it is kept. Where a fork would not work, the call gets a copy of the model, and the caller
must put it off until training has ended.
"""

import io
import os
import signal
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmark._api.prediction import BadOutput
from benchmark._engine.copies import Copied
from benchmark._engine.failures import cause_of
from benchmark._plugins.ownership import place_of

_THREADS = Path("/proc/self/task")

_own_threads: set[str] = set()  # Empty where forks are not allowed.


def allow_forks() -> None:
    """For a worker, before it loads any plugin. The threads that it has now are none of a method's."""
    if sys.platform == "linux":
        _own_threads.update(thread.name for thread in _THREADS.iterdir())


def can_fork() -> bool:
    """A fork has neither the GPU nor the other threads of its parent, and would wait for them for ever."""
    if not _own_threads or torch.cuda.is_initialized():
        return False
    monitors = (each for each in threading.enumerate() if type(each).__name__ == "TMonitor")  # tqdm's
    idle = {str(each.native_id) for each in monitors}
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
