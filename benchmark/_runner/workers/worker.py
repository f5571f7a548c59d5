"""A worker process. It reads one order per line on stdin, and writes one event per line on stdout."""

import dataclasses
import gc
import importlib
import io
import json
import logging
import os
import pkgutil
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from benchmark._runner.workers.descendants import children, kill_trees

_PROGRESS_INTERVAL = 0.5  # Seconds.

Send = Callable[..., None]


def main() -> None:
    load()
    serve()


def load() -> None:
    """Import what every job needs."""
    gc.disable()  # Scanning the objects that torch makes on import costs a third of the time.
    importlib.import_module("benchmark._runner.work")
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def serve() -> None:
    import torch

    from benchmark._engine import apart, devices, short_cuts

    orders, send = _connect()
    apart.allow_forks()
    torch.set_flush_denormal(True)
    while True:
        order = json.loads(orders.get())
        os.chdir(order["folder"])
        sys.path.extend(place for place in order["path"] if place not in sys.path)
        try:
            with short_cuts.starting_again(possible=not order.get("again")):
                if "examine" in order:
                    send(health=devices.examine(order["device"]))
                elif "call" in order:
                    send(answer=pkgutil.resolve_name(order["call"])(**order["arguments"]))
                else:
                    _carry_out(order, send)
                    gc.collect()
        except short_cuts.StartAgain:
            send(again=True)


def _connect() -> tuple[queue.SimpleQueue[str], Send]:
    """Take stdin and stdout for orders and events, out of a plugin's reach."""
    events, lines = os.fdopen(os.dup(1), "w", buffering=1), os.fdopen(os.dup(0))
    os.dup2(2, 1)  # What a plugin prints must not be taken for an event.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        try:
            for line in lines:
                orders.put(line)
        finally:  # The command has ended, perhaps killed. Nothing may outlive it.
            kill_trees(children())
            os._exit(0)

    def send(**event: Any) -> None:
        try:
            events.write(json.dumps(event) + "\n")
        except OSError:
            listener.join()  # It is about to end this process. The job must not count as failed.

    class Forward(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(notice=record.getMessage())

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    logger = logging.getLogger("benchmark")
    logger.handlers = [Forward()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    return orders, send


def _carry_out(order: dict[str, Any], send: Send) -> None:
    import torch

    from benchmark._engine import devices
    from benchmark._runner.job import Job
    from benchmark._runner.work import CannotStore, execute
    from benchmark._runner.workers.code_copy import Mirror
    from benchmark._store.parsing import from_json

    job, device, last = from_json(Job, order["job"]), order["device"], 0.0

    def on_progress(fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _PROGRESS_INTERVAL:
            last = time.monotonic()
            send(progress=fraction)

    sys.argv = order["argv"]
    if order["mirror"]:
        (mirror := Mirror(**order["mirror"])).enter()
        job = dataclasses.replace(job, plugins=list(map(mirror.of, job.plugins)))
    if "script" in order:
        from benchmark._runner.workers.script import unpack

        unpack(order["script"])
    torch.set_num_threads(job.threads)
    devices.occupy(device)
    try:
        execute(job, device, on_progress)
    except CannotStore as error:
        send(fatal=str(error))
    sys.stdout.flush()
    send(done=True, spent=not devices.release(device))
