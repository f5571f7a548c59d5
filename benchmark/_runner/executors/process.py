"""The command's handle on a worker process. It imports little, so a worker can start before torch loads."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import Any

from benchmark._paths import PACKAGE

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_DEFAULTS = {
    # Keep freed blocks: glibc would return each step's temporaries to the kernel and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "PYTHONHASHSEED": "0",  # A plugin that iterates over a set stays repeatable.
}

Events = queue.Queue[tuple["Worker", dict[str, Any]]]


class Worker:
    def __init__(self, events: Events, threads: int) -> None:
        environment = _DEFAULTS | dict(os.environ) | dict.fromkeys(_THREAD_VARIABLES, str(threads))
        # -P keeps the working folder off the path, where a user's own benchmark.py would shadow the package.
        start = f"import sys; sys.path.append({str(PACKAGE.parent)!r})\n"
        start += f"from {__package__}.worker import main; main()"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", start],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
        )
        self._reader = threading.Thread(target=self._forward, args=(events,), daemon=True)
        self._reader.start()

    def send(self, order: Mapping[str, Any]) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # If it has died, that arrives as an event.
            self._process.stdin.write(json.dumps(order) + "\n")
            self._process.stdin.flush()

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _forward(self, events: Events) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with contextlib.suppress(ValueError):  # A line cut short, or printed during start-up.
                    events.put((self, dict(json.loads(line))))
        events.put((self, {"died": _describe(self._process.wait())}))


def _describe(code: int) -> str:
    if code >= 0:
        return f"the worker exited with code {code}"
    name = signal.Signals(-code).name
    return f"the worker was killed by {name}" + (
        ", which usually means out of memory" if name == "SIGKILL" else ""
    )


class Workers:
    """The idle workers of one command. They all end with the `with` block."""

    def __init__(self, threads: int) -> None:
        self.events: Events = queue.Queue()
        self._threads = threads
        self._idle: list[Worker] = []
        self._all: list[Worker] = []

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._all:
            worker.stop()

    def warm_up(self) -> None:
        """Start one now, so that it imports torch while the command plans."""
        self.give_back(self.take())

    def take(self) -> Worker:
        if self._idle:
            return self._idle.pop()
        self._all.append(Worker(self.events, self._threads))
        return self._all[-1]

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)

    def retire(self, worker: Worker) -> None:
        worker.stop()
        self._idle = [other for other in self._idle if other is not worker]
