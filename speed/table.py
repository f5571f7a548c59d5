"""Measures the table of docs/speed.md: whole-process wall time of `bench run` against a plain loop.

Run it on an idle machine. Both sides may use every core, as they would for a user.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmark import _data
from benchmark._paths import cache_dir
from benchmark._plugins.loading import select
from benchmark._protocol.protocol import SEEDS
from benchmark._store.folder import ResultsFolder

PARTS = ("rcml", "tmur", "all-methods", "start-up")
BENCH = (sys.executable, "-m", "benchmark")


def timed(command: Sequence[object], **environment: str) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return time.perf_counter() - began, done.stdout


def ours(
    options: argparse.Namespace, method: str, dataset: str, *more: object, **environment: str
) -> tuple[float, float]:
    """Wall time, and the part of it that was training and per-epoch scoring, summed over the seeds."""
    with tempfile.TemporaryDirectory() as results:
        grid = ("--methods", method, "--datasets", dataset, "--device", options.device, "--results", results)
        seconds, _ = timed([*BENCH, "run", *grid, *more], **environment)
        return seconds, sum(record.seconds for record in ResultsFolder(Path(results)).records())


def warm(options: argparse.Namespace, method: str, dataset: str) -> tuple[float, float]:
    """`ours`, repeated if it had to compile."""
    before = set(cache_dir().glob("compiled/*.so"))
    first = ours(options, method, dataset)
    if set(cache_dir().glob("compiled/*.so")) == before:
        return first
    print(f"| {method} on {dataset}, cold cache | | {first[0]:.1f} | | |", flush=True)
    return ours(options, method, dataset)


def plain(options: argparse.Namespace, method: str, dataset: str, *more: object) -> tuple[float, float]:
    """As `ours`. Seeds that --plain-seeds leaves out count as the mean of those that ran."""
    if method == "rcml" and options.rcml_script and not more:
        file = Path(os.environ["BENCH_DATA_DIR"]) / str(_data.cards()[dataset].path)
        seconds, output = timed([sys.executable, options.rcml_script, file])
        return seconds, float(output.split()[-1])
    script = Path(__file__).with_name("plain.py")
    flags = ("--seeds", options.plain_seeds, "--device", options.device)
    seconds, output = timed([sys.executable, script, method, dataset, *flags, *more])
    each = [float(value) for value in re.findall(r"seconds (\S+)", output)]
    training = len(SEEDS) * statistics.mean(each)
    return seconds - sum(each) + training, training


def row(work: str, theirs: tuple[float, float], mine: tuple[float, float]) -> float:
    whole, per_epoch = theirs[0] / mine[0], theirs[1] / mine[1]
    print(f"| {work} | {theirs[0]:.1f} | {mine[0]:.1f} | {whole:.1f}x | {per_epoch:.1f}x |", flush=True)
    return whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int, default=100, help="for the part all-methods")
    parser.add_argument(
        "--plain-seeds", type=int, default=len(SEEDS), help="time fewer, and scale up to five"
    )
    parser.add_argument("--rcml-script", help="a yardstick that takes a MAT file and prints its seconds last")
    options = parser.parse_args()
    _data.select(["handwritten", "scene", "landuse"], _data.DataOptions())
    print("| Work | Plain (s) | bench (s) | Speed-up | In training alone |\n|---|---|---|---|---|")
    for dataset in ("handwritten", "scene") * ("rcml" in options.parts):
        theirs = plain(options, "rcml", dataset)
        row(f"rcml on {dataset}, no compiler", theirs, ours(options, "rcml", dataset, CXX="no-compiler"))
        row(f"rcml on {dataset}, warm cache", theirs, warm(options, "rcml", dataset))
    for dataset in ("handwritten", "scene", "landuse") * ("tmur" in options.parts):
        row(f"tmur on {dataset}, warm cache", plain(options, "tmur", dataset), warm(options, "tmur", dataset))
    if "all-methods" in options.parts:
        ratios = []
        for name in (entry.name for entry in select(["all"])[0] if entry.neural):
            cell = (options, name, "handwritten", "--epochs", options.epochs)
            ratios.append(row(f"{name} on handwritten, {options.epochs} epochs", plain(*cell), ours(*cell)))
        print(f"| Geometric mean of these {len(ratios)} | | | {statistics.geometric_mean(ratios):.1f}x | |")
    if "start-up" in options.parts:
        with tempfile.TemporaryDirectory() as results:
            run = (
                *BENCH,
                "run",
                "--methods",
                "tmur,tmc",
                "--datasets",
                "all",
                "--epochs",
                1,
                "--results",
                results,
            )
            timed(run)
            for name, command in (("Repeating a finished run", run), ("bench --help", (*BENCH, "--help"))):
                print(f"| {name} | | {statistics.median(timed(command)[0] for _ in range(3)):.2f} | | |")


if __name__ == "__main__":
    main()
