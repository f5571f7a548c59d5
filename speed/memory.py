"""Measures a worker's peak memory and the wall time of TMUR, on noise in the largest datasets' shapes."""

import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from benchmark._data import cards
from speed.commands import BENCH_RUN, Checkout
from speed.shapes import write_noise

CASES = (("animal", 1), ("nus", 1), ("nus", 3), ("nus", 10))  # A dataset's shape, and a multiple of its rows.


def measure(file: Path) -> tuple[float, int]:
    peak = 0

    def look() -> bool:
        nonlocal peak
        with suppress(psutil.Error):
            for command in psutil.Process().children():
                peak = max([peak, *(each.memory_info().rss for each in command.children(recursive=True))])
        return False

    grid = ("--methods", "tmur", "--datasets", file, "--seeds", 7, "--epochs", 1, "--engine", "traced")
    timing = Checkout().python([*BENCH_RUN, *grid, "--device", "cpu", "--results", file.parent], look)
    return timing.checked().seconds, peak


def main() -> None:
    print("| Shape | Rows | Wall time (s) | Worker's peak (GB) |\n|---|---|---|---|")
    for name, multiple in CASES:
        card = cards()[name]
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = measure(write_noise(card, Path(folder) / "generated.npz", multiple))
        print(
            f"| {card.title} | {multiple * card.n_samples} | {seconds:.0f} | {peak / 1e9:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
