"""On Linux, the process that imports torch once and forks each worker, so that a worker starts at once.

    command -> template -> keeper -> worker -> whatever a plugin starts

The template loads no plugin, computes nothing and never touches a GPU, so its copies are as good as fresh
processes. A keeper does nothing but outlive its worker: it then kills what is left, and reports the exit.
"""

import ctypes
import json
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from benchmark._runner.workers import worker
from benchmark._runner.workers.descendants import children, kill_trees

_PR_SET_CHILD_SUBREAPER = 36  # Orphans then pass to this process, even those that made themselves daemons.
_MADV_COLLAPSE, _HUGE_PAGE = 25, 2**21
_WATCH_SECONDS = 0.25
_SWEEP_SECONDS = 5  # A process that cannot be killed must not hold up the command.


def main() -> NoReturn:
    """Fork a worker for each socket that arrives on stdin. The arguments are the command's older children."""
    command, older = os.getppid(), {os.getpid(), *map(int, sys.argv[1:])}
    worker.load()
    with suppress(Exception):  # A sandbox may hide the map of its memory.
        _use_huge_pages()
    requests = socket.socket(fileno=0)
    strays: set[psutil.Process] = set()  # What a plugin started inside the command, on import, say.
    while os.getppid() == command:
        strays.update(children(command, besides=older))
        _reap()
        if not select.select([requests], [], [], _WATCH_SECONDS)[0]:
            continue
        message, channels, _, _ = socket.recv_fds(requests, 1, 1)
        if not message:
            break
        if not channels:  # The command is ending in good order, and has stopped its workers.
            with suppress(ChildProcessError):
                while True:
                    os.wait()  # So that their processor time counts as the command's.
            os._exit(0)
        fork(keep, channels[0], os.getpid())
        os.close(channels[0])
    kill_trees(strays)
    os._exit(0)


def _use_huge_pages() -> None:
    """Forks and exits then have far fewer pages to count. Linux before 6.1 refuses, which does no harm."""
    for region in psutil.Process().memory_maps(grouped=False):
        if region.path in ("[heap]", "[anon]") and region.rss >= _HUGE_PAGE and region.rss > region.size / 2:
            start = int(region.addr.partition("-")[0], 16)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(region.size), _MADV_COLLAPSE)


def fork(function: Callable[..., object], *arguments: int) -> int:
    if child := os.fork():
        return child
    try:
        function(*arguments)
    except SystemExit as ending:
        os._exit(ending.code if isinstance(ending.code, int) else 1)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def keep(channel: int, template: int) -> None:
    os.dup2(channel, 0)
    os.dup2(channel, 1)
    os.close(channel)
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    child = fork(worker.serve)
    os.setpgid(0, 0)  # The worker stays in the command's group, for Ctrl-Z. The keeper survives its killing.
    for sent in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(sent, signal.SIG_IGN)
    hang_up = select.poll()
    hang_up.register(0, select.POLLRDHUP)
    while (status := _reap().get(child)) is None:
        if hang_up.poll(1000 * _WATCH_SECONDS) or os.getppid() != template:
            os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]
            break
    deadline = time.monotonic() + _SWEEP_SECONDS
    while (left := kill_trees(children())) and time.monotonic() < deadline:
        psutil.wait_procs(left, timeout=_WATCH_SECONDS)
    with suppress(OSError):  # The first newline ends a line that the worker left unfinished.
        os.write(1, f"\n{json.dumps({'exit': os.waitstatus_to_exitcode(status)})}\n".encode())


def _reap() -> dict[int, int]:
    """The status of each child that has ended, by process ID."""
    ended = {}
    with suppress(ChildProcessError):
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = found[1]
    return ended
