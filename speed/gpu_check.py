"""Checks a GPU in under eight minutes, and writes what it found as one Markdown file.

It needs no network, no installation and no datasets. With `--device cpu` it rehearses every step.
"""

import argparse
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmark import BenchError, _data
from benchmark._engine import devices
from benchmark._plugins.loading import select
from benchmark._protocol.protocol import SEEDS
from benchmark._runner.provenance import versions
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Failure, Result
from speed.agreement import TOLERANCES
from speed.commands import BENCH_RUN, MAIN_METHODS, ROOT, Timing, python, write_noise

_DATASETS = "handwritten,scene,landuse,pie,webkb,uci,cub,msrcv1,bbc,leaves"
_COLUMNS = {"device": "Device and CPU", "traced": "Traced and plain", "graph": "Graph and plain"}
_MOST_PROCESSES = 8
_REHEARSAL_EPOCHS = 2
_AGREEMENT_SHARE, _GRAPH_SHARE = 0.55, 0.7  # The most of the time that is left when each starts.


class Check:
    def __init__(self, options: argparse.Namespace, device: str, scratch: Path) -> None:
        self._options, self._device, self._scratch = options, device, scratch
        self._end = time.monotonic() + options.seconds
        self.passed = True

    def lines(self) -> Iterator[str]:
        rehearsal = self._device == "cpu"
        yield f"## {'Rehearsal on a CPU: no GPU ran' if rehearsal else devices.describe(self._device)}\n"
        software = ", ".join(f"{name} {version}" for name, version in versions().items())
        yield f"`make gpu-check` on {time.strftime('%Y-%m-%d')}{_commit()}, with {os.cpu_count()} CPUs:"
        yield f"{software}.\n"
        yield from self._agreement()
        yield from self._main_job()
        yield f"\n**{'Every check passed' if self.passed else 'Not every check passed'}.**"

    def _share(self, fraction: float) -> float:
        return fraction * (self._end - time.monotonic())

    def _agreement(self) -> Iterator[str]:
        limits = " and ".join(f"{limit:g} in {name}" for name, limit in TOLERANCES.items())
        yield "Each figure is the largest gap after a short training on generated rows: of predictions,"
        yield f"and in float64 also of weights. Up to {limits} counts as agreement.\n"
        yield f"| Method | {' | '.join(_COLUMNS.values())} |\n|---|---|---|---|"
        entries = [entry for entry in select(self._options.methods.split(","))[0] if entry.cls.uses_gpu]
        # Those that train themselves take longest, so they start first.
        names = [entry.name for entry in sorted(entries, key=lambda entry: entry.neural)]
        count = min(self._options.jobs or psutil.cpu_count(logical=False) or 1, _MOST_PROCESSES)
        end = time.monotonic() + self._share(_AGREEMENT_SHARE)
        found: dict[str, dict] = {}
        with ThreadPoolExecutor(count) as pool:
            for part in pool.map(lambda start: self._compare(names[start::count], end), range(count)):
                found |= part
        for name in sorted(names):
            cells = [found[name].get(column, (True, "")) for column in _COLUMNS]
            self.passed &= all(agrees for agrees, _ in cells)
            yield _row(name, *(text if agrees else f"**FAILED:** {text}" for agrees, text in cells))

    def _compare(self, names: Sequence[str], end: float) -> dict[str, dict]:
        """A process that a method has spoilt or crashed is replaced for the rest."""
        found: dict[str, dict] = {}
        while left := [name for name in names if name not in found]:
            timing = python(
                ["-m", "speed.agreement", self._device, *left],
                ROOT,
                end - time.monotonic(),
                OMP_NUM_THREADS="1",
            )
            lines = (json.loads(line) for line in timing.out.splitlines() if line.startswith('{"method"'))
            found |= {line["method"]: line["found"] for line in lines}
            if timing.code != 0:
                lost = [name for name in left if name not in found][: None if timing.code is None else 1]
                found |= {name: {"device": (False, _ending(timing))} for name in lost}
        return found

    def _main_job(self) -> Iterator[str]:
        names = self._options.datasets.split(",")
        logging.getLogger("benchmark").setLevel(logging.ERROR)  # What is missing is listed below.
        real = _data.select(names, _data.DataOptions(), skip_missing=True)
        made = [name for name in names if name not in real]
        noise = [write_noise(_data.cards()[name], self._scratch / f"like-{name}.npz") for name in made]
        datasets = ",".join(map(str, [*real, *noise]))
        epochs = self._options.epochs or (_REHEARSAL_EPOCHS if self._device == "cpu" else 0)
        flags = ["--device", self._device, *(("--epochs", epochs) if epochs else ())]
        runs = len(MAIN_METHODS.split(",")) * len(names) * len(SEEDS)
        length = f"{epochs} epochs" if epochs else "at full length"
        yield f"\nThe main job: `{MAIN_METHODS}`, five seeds, {length}."
        if real:
            yield f"Real datasets: {', '.join(real)}."
        if made:
            yield f"Noise in the shape of a dataset, with the methods' general settings: {', '.join(made)}."
        yield "\n| How | Wall time (s) | What ran |\n|---|---:|---|"
        flags += ["--jobs", self._options.jobs] if self._options.jobs else []
        for engine, share in (("graph", _GRAPH_SHARE), ("auto", 1)):
            results = self._scratch / engine
            grid = [
                "--methods",
                MAIN_METHODS,
                "--datasets",
                datasets,
                "--engine",
                engine,
                "--results",
                results,
            ]
            timing = python([*BENCH_RUN, *grid, *flags], ROOT, self._share(share))
            yield self._job_row(engine, timing, results, runs)

    def _job_row(self, engine: str, timing: Timing, results: Path, wanted: int) -> str:
        """A job that runs out of time is slow, which the row says. It fails if no run has finished."""
        records = ResultsFolder(results).records()
        finished = [record for record in records if isinstance(record, Result)]
        paths = Counter(record.plan["path"] for record in finished)
        notes = [f"{len(finished)} of {wanted} runs", *(f"{count} {path}" for path, count in paths.items())]
        notes += sorted({record.plan["notice"] for record in finished} - {""})
        errors = sorted({record.error for record in records if isinstance(record, Failure)})
        notes += [f"**FAILED:** {error}" for error in errors]
        if timing.code != 0:
            notes.append(_ending(timing))
        on_its_path = set(paths) == {engine} or (engine == "auto" and bool(paths))
        self.passed &= on_its_path and not (timing.code or errors)
        seconds = f"{'over ' if timing.code is None else ''}{timing.seconds:.0f}"
        return _row(f"`bench run --engine {engine}`", seconds, "; ".join(notes))


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def _ending(timing: Timing) -> str:
    if timing.code is None:
        return "stopped at the time limit"
    return f"exit code {timing.code}: {timing.err.strip().rpartition(chr(10))[2][:300]}"


def _commit() -> str:
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        return ""
    described = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True)
    return f", at commit {described.stdout.decode().strip()}" if described.returncode == 0 else ""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--device", default="cuda", help="cuda means the first GPU that works")
    add("--out", type=Path, default=Path("gpu-check.md"), help="the file to write")
    add("--seconds", type=int, default=440, help="the time for everything, after start-up")
    add("--methods", default="all", help="those to compare, with commas between")
    add("--datasets", default=_DATASETS, help="those of the main job")
    add("--epochs", type=int, help=f"of the main job, if not its full length ({_REHEARSAL_EPOCHS} on a CPU)")
    add("--jobs", type=int, help="the most processes at once")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BENCH_OFFLINE"] = "1"
        os.environ.setdefault("BENCH_CACHE_DIR", scratch)
        try:
            check = Check(options, devices.first(options.device), Path(scratch))
            with options.out.open("w", encoding="utf-8") as file:
                for line in check.lines():  # At once, so that a check that is cut short leaves its findings.
                    print(line, file=file, flush=True)
                    print(line.encode("ascii", "backslashreplace").decode(), flush=True)
        except BenchError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
    print(f"\nwrote {options.out}", file=sys.stderr)
    return 0 if check.passed else 1


if __name__ == "__main__":
    sys.exit(main())
