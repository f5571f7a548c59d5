"""Runs Python commands on a chosen copy of the project, and times their whole process."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BENCH_RUN = ("-m", "benchmark", "run")
TEN_DATASETS = ("handwritten", "scene", "landuse", "pie", "webkb", "uci", "cub", "msrcv1", "bbc", "leaves")
MAIN_METHODS = ("tmur", "tmc")

_PATH_VARIABLES = ("BENCH_DATA_DIR", "BENCH_CACHE_DIR")


@dataclass(frozen=True)
class Timing:
    command: str
    seconds: float
    code: int | None  # None if it was stopped.
    out: str
    err: str

    def checked(self) -> "Timing":
        if self.code:
            sys.exit(f"{self.command} failed:\n{self.err}")
        return self


@dataclass(frozen=True)
class Checkout:
    folder: Path = ROOT
    variables: Mapping[str, str] = field(default_factory=dict)

    def python(
        self, arguments: Sequence[object], stop: Callable[[], bool] | None = None, **variables: str
    ) -> Timing:
        """Run Python in the folder, which thus supplies `benchmark`. Interrupt it once `stop()` is true."""
        command = [sys.executable, *map(str, arguments)]
        paths = {name: str(Path(os.environ[name]).resolve()) for name in _PATH_VARIABLES if os.getenv(name)}
        paths["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.folder), os.getenv("PYTHONPATH")]))
        environment = {**os.environ, **paths, **self.variables, **variables}
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            began = time.perf_counter()
            with subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=out, stderr=err
            ) as process:
                code = _wait(process, stop) if stop else process.wait()
            seconds = time.perf_counter() - began
            out.seek(0)
            err.seek(0)
            texts = (file.read().decode(errors="replace") for file in (out, err))
            return Timing(shlex.join(command), seconds, code, *texts)


def after(seconds: float) -> Callable[[], bool]:
    """A `stop` for a time limit that starts now."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


def _wait(process: subprocess.Popen[bytes], stop: Callable[[], bool]) -> int | None:
    while process.poll() is None:
        if stop():
            process.send_signal(signal.SIGTERM)
            return None
        time.sleep(0.02)
    return process.returncode
