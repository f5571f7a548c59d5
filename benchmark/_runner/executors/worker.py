"""A worker process. It reads one job per line on stdin, and writes one event per line on stdout."""

import gc
import importlib
import json
import logging
import os
import queue
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

_PROGRESS_INTERVAL = 0.5  # Seconds.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command decides when to stop.
    events, orders = os.fdopen(os.dup(1), "w", buffering=1), os.fdopen(os.dup(0))
    os.dup2(2, 1)  # What a plugin prints must not be taken for an event.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in orders:
            inbox.put(line)
        os._exit(0)  # The command has ended, perhaps killed. No worker may outlive it.

    def send(**event: Any) -> None:
        events.write(json.dumps(event) + "\n")

    class Forward(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(notice=record.getMessage())

    threading.Thread(target=listen, daemon=True).start()
    logger = logging.getLogger("benchmark")
    logger.addHandler(Forward())
    logger.setLevel(logging.INFO)
    logger.propagate = False

    gc.disable()  # Scanning the objects that torch makes on import costs a third of the time.
    import torch

    from benchmark._runner.execute import CannotStore, execute
    from benchmark._runner.job import Job
    from benchmark._store.record import from_json

    importlib.import_module("sklearn.model_selection")
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    torch.set_flush_denormal(True)
    last = 0.0

    def on_progress(fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _PROGRESS_INTERVAL:
            last = time.monotonic()
            send(progress=fraction)

    while True:
        order = json.loads(inbox.get())
        job = from_json(Job, order["job"])
        sys.path.extend(place for place in order["path"] if place not in sys.path)
        if order["methods"]:  # A snapshot of the code goes before the files that it was taken from.
            sys.path[:0] = [str(Path(plugin).parent) for plugin in job.plugins]
            importlib.import_module("benchmark.methods").__path__.insert(0, order["methods"])
        torch.set_num_threads(job.threads)
        try:
            execute(job, order["device"], on_progress)
        except CannotStore as error:
            send(fatal=str(error))
        sys.stdout.flush()
        send(done=True)
        gc.collect()
