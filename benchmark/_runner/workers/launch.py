"""How a worker starts: forked from a template on Linux, and as a new interpreter elsewhere.

Either way it owes nothing to the state of the command, which may be a notebook with a GPU in use. The
exception is a worker for the notebook's own plugins.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Protocol

import psutil

from benchmark._paths import PACKAGE
from benchmark._runner.workers.descendants import kill_trees

PATIENCE = 30  # Seconds to wait for a process that has been told to end.

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_DEFAULTS = {
    # Keep freed blocks: glibc would return each step's temporaries to the kernel and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # Huge pages, where Linux gives them only on request.
    "PYTHONHASHSEED": "0",  # A plugin that iterates over a set stays repeatable.
}
# This very copy of the package is imported, whichever other is installed. The command decides when to stop.
_START = """import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path.insert(0, {home!r}); import benchmark; del sys.path[0]
from benchmark._runner.workers.{module} import main; main()"""


class Link(Protocol):
    """The line to one worker."""

    def send(self, line: bytes) -> None: ...

    def lines(self) -> Iterator[bytes]:
        """What it writes, and then its exit code as the event `exit`."""

    def end(self) -> None: ...


def launcher(threads: int, older: Sequence[int]) -> "Spawner | Forker":
    """Windows cannot fork, and the system libraries of macOS do not survive it."""
    return Forker(threads, older) if sys.platform == "linux" else Spawner(threads)


def copy_of_this_process() -> Link:
    """For the plugins of a script or notebook. Pools of threads do not survive a fork, so it uses none."""
    from benchmark._runner.workers import template

    def keep(channel: int, command: int) -> None:
        import threadpoolctl

        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
        threadpoolctl.threadpool_limits(1)
        ours.close()
        template.keep(channel, command)

    ours, theirs = _pair()
    with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of those threads.
        return _Forked(ours, template.fork(keep, theirs.fileno(), os.getpid()))


def _python(module: str, threads: int, *arguments: object, **streams: Any) -> subprocess.Popen[bytes]:
    environment = _DEFAULTS | dict(os.environ) | dict.fromkeys(_THREAD_VARIABLES, str(threads))
    start = _START.format(home=str(PACKAGE.parent), module=module)
    # -P keeps the working folder off the path, where a user's own files would shadow libraries.
    command = [sys.executable, "-P", "-c", start, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **streams)


def _pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(True)  # Whatever default time limit the program has set for sockets.
    return pair


class Spawner:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._warm: list[Link] = []

    def warm_up(self) -> None:
        self._warm.append(self.start())

    def start(self) -> Link:
        if self._warm:
            return self._warm.pop()
        return _Spawned(_python("worker", self._threads, stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def abandon(self) -> None:
        self.close()

    def close(self) -> None:
        while self._warm:
            link = self._warm.pop()
            link.end()
            list(link.lines())


class _Spawned:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._orders, self._events = process, process.stdin, process.stdout
        self._root = psutil.Process(process.pid)

    def send(self, line: bytes) -> None:
        self._orders.write(line)
        self._orders.flush()

    def lines(self) -> Iterator[bytes]:
        with self._events:
            yield from self._events
        yield json.dumps({"exit": self._process.wait()}).encode()

    def end(self) -> None:
        kill_trees([self._root])
        with suppress(OSError):
            self._orders.close()


class Forker:
    """The handle on `template`. `older` are the command's children that have nothing to do with the run."""

    def __init__(self, threads: int, older: Sequence[int]) -> None:
        self._threads, self._older = threads, older
        self._template: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._used = False

    def warm_up(self) -> None:
        self._requests()

    def start(self) -> Link:
        ours, theirs = _pair()
        with theirs, suppress(OSError):  # If the template has just died, the link ends at once.
            socket.send_fds(self._requests(), [b"+"], [theirs.fileno()])
        self._used = True
        return _Forked(ours)

    def abandon(self) -> None:
        """End the template now, even in the middle of its imports."""
        if self._template:
            (process, requests), self._template = self._template, None
            process.kill()
            process.wait()
            requests.close()

    def close(self) -> None:
        if self._template and self._used:
            process, requests = self._template
            with suppress(OSError, subprocess.TimeoutExpired):
                requests.send(b".")
                process.wait(PATIENCE)
        self.abandon()

    def _requests(self) -> socket.socket:
        if self._template is None or self._template[0].poll() is not None:
            self.abandon()
            ours, theirs = _pair()
            with theirs:
                process = _python("template", self._threads, *self._older, stdin=theirs, stdout=2)
            self._template = process, ours
        return self._template[1]


class _Forked:
    def __init__(self, channel: socket.socket, child: int | None = None) -> None:
        self._channel, self._child = channel, child

    def send(self, line: bytes) -> None:
        self._channel.sendall(line)

    def lines(self) -> Iterator[bytes]:
        with self._channel, self._channel.makefile("rb") as events, suppress(OSError):
            yield from events
        if self._child:
            with suppress(ChildProcessError):
                os.waitpid(self._child, 0)

    def end(self) -> None:
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)  # Its keeper does the rest.
