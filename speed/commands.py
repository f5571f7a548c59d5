"""Runs Python on a chosen copy of the project, and measures the whole process."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmark._data import Card

ROOT = Path(__file__).resolve().parent.parent
BENCH_RUN = ("-m", "benchmark", "run")
MAIN_METHODS = "tmur,tmc"


class Timing(NamedTuple):
    seconds: float
    peak: float  # GB, of its largest process.
    code: int | None  # None if it was stopped.
    out: str
    err: str


def python(
    arguments: Sequence[object], folder: Path = ROOT, limit: float = 1e6, **variables: object
) -> Timing:
    """`folder` supplies the package `benchmark`. The process is stopped after `limit` seconds."""
    path = os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, **{name: str(x) for name, x in variables.items()}}
    command = [sys.executable, "-P", *map(str, arguments)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        began = time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=out, stderr=err) as process:
            alarm = threading.Timer(limit, process.terminate)
            alarm.daemon = True
            alarm.start()
            _, status, usage = os.wait4(process.pid, 0)
            alarm.cancel()
        seconds, code = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        out.seek(0)
        err.seek(0)
        texts = (file.read().decode(errors="replace") for file in (out, err))
        return Timing(seconds, peak, None if code and seconds >= limit else code, *texts)


def write_noise(card: Card, file: Path, multiple: int = 1) -> Path:
    """Noise in a dataset's shape, with `multiple` times its rows. It measures cost, and gives no result."""
    rng, rows = np.random.default_rng(0), multiple * card.n_samples
    arrays = {f"x{v + 1}": rng.random((rows, dim), np.float32) for v, dim in enumerate(card.view_dims)}
    np.savez(file, labels=np.arange(rows) % card.n_classes, **arrays)  # type: ignore[arg-type]
    return file
