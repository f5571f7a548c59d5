"""Measures a worker's peak memory and the wall time of TMUR, on generated data of the largest shapes.

The data is noise with the shape of a dataset. It measures cost only, and gives no result.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmark._data import cards

CASES = (("animal", 1), ("nus", 1), ("nus", 3), ("nus", 10))  # A dataset's shape, and a multiple of its rows.


def measure(file: Path) -> tuple[float, int]:
    command = [
        "run",
        "--methods",
        "tmur",
        "--datasets",
        file,
        "--seeds",
        "7",
        "--epochs",
        "1",
        "--engine",
        "traced",
    ]
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "benchmark", *command, "--device", "cpu", "--results", file.parent],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max([peak, *(worker.memory_info().rss for worker in process.children())])
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"the run on {file.name} failed")
    return time.perf_counter() - began, peak


def main() -> None:
    print("| Shape | Rows | Wall time (s) | Worker's peak (GB) |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for name, multiple in CASES:
        card = cards()[name]
        rows = multiple * card.n_samples
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "generated.npz"
            arrays = {
                f"x{v + 1}": rng.random((rows, dim), np.float32) for v, dim in enumerate(card.view_dims)
            }
            np.savez(file, allow_pickle=False, labels=np.arange(rows) % card.n_classes, **arrays)
            del arrays
            seconds, peak = measure(file)
        print(f"| {card.title} | {rows} | {seconds:.0f} | {peak / 1e9:.2f} |", flush=True)


if __name__ == "__main__":
    main()
