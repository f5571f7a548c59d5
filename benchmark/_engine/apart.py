"""Calls a user's model so that nothing that the call changes reaches its training, or a later call.

A worker on Linux makes the call in a forked copy of itself, which then ends. That covers all of Python's
state, wherever it is kept. Where a fork would not work, the call gets a copy of the model, and the caller
must put it off until training has ended. `short_cuts` saves most of the forks.
"""

import io
import operator
import os
import pickle
import signal
import socket
import sys
import threading
import time
import traceback
import warnings
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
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
    if not can_fork():
        return Copied(model, io.BytesIO()).call(function, *arguments)
    with closing(Fork(partial(function, model, *arguments))) as fork:
        return fork.call(operator.call)


class Frozen:
    """A model as it is now, in a copy of this process that does nothing but make further copies."""

    def __init__(self, model: Any) -> None:
        self._requests, theirs = socket.socketpair()

        def serve() -> None:
            self._requests.close()
            theirs.setblocking(True)  # Whatever default time limit a plugin has set for sockets.
            while handles := socket.recv_fds(theirs, 1, 1)[1]:
                with Connection(handles[0]) as line:
                    _fork(partial(_answer, line, model))
                os.waitpid(-1, os.WNOHANG)

        with theirs:
            weakref.finalize(self, _end, _fork(serve), os.getpid())
        weakref.finalize(self, self._requests.close)

    def fork_for(self, line: Connection) -> None:
        socket.send_fds(self._requests, [b"+"], [line.fileno()])

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with closing(Fork(self)) as fork:
            return fork.call(function, *arguments)


class Fork:
    """A model, or a `Frozen` one, in a copy of this process. Each call meets what the earlier ones left."""

    def __init__(self, model: Any) -> None:
        self._line, theirs = Pipe()
        self._end: Callable[[], object] | None = None

        def serve() -> None:
            self._line.close()
            _answer(theirs, model)

        with theirs:
            if isinstance(model, Frozen):
                model.fork_for(theirs)
            else:
                self._end = weakref.finalize(self, _end, _fork(serve), os.getpid())

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return unpacked(self.ask(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))[0])

    def ask(self, request: bytes) -> tuple[bytes, float]:
        """The packed answer to a packed call, and the processor time that the fork has used in all."""
        try:
            self._line.send_bytes(request)
            return self._line.recv()
        except (EOFError, OSError):
            raise BadOutput("its process died while it predicted, perhaps for lack of memory") from None

    def close(self) -> None:
        self._line.close()
        if self._end:
            self._end()


class _Failed(NamedTuple):
    cause: str
    traceback: str


def _answer(line: Connection, model: Any) -> None:
    """Until the line is closed."""
    while True:
        function, arguments = line.recv()
        try:
            answer = pickle.dumps(function(model, *arguments), pickle.HIGHEST_PROTOCOL)
        except (Exception, SystemExit) as error:
            answer = pickle.dumps(_Failed(cause_of(error) + place_of(error), traceback.format_exc()))
        sys.stdout.flush()
        line.send((answer, time.process_time()))


def unpacked(answer: bytes) -> Any:
    if isinstance(value := pickle.loads(answer), _Failed):
        error = BadOutput(value.cause)
        error.add_note(value.traceback)
        raise error
    return value


def _fork(work: Callable[[], None]) -> int:
    sys.stdout.flush()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of threads: see `can_fork`.
        if child := os.fork():
            return child
    try:
        work()
    finally:
        os._exit(0)


def _end(child: int, parent: int) -> None:
    if os.getpid() == parent:  # A later fork has a copy of the object too.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
