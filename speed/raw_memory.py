"""Measures the peak memory of encoding, on some rows and on ten times as many, for docs/raw-data.md."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from speed.commands import Timing, python
from speed.table import checked

_WIDTH, _HEIGHT, _SECONDS = 640, 480, 2
_LOAD = "import sys, benchmark; benchmark.load_dataset(sys.argv[1])"
# In a process of its own, since a child's peak is at least its parent's size.
_WRITE = "import sys, speed.tiny_encoders as tiny; tiny.write_encoder(*sys.argv[1:])"


def _run(code: str, cache: Path, *arguments: object) -> Timing:
    return checked(python(["-c", code, *arguments], BENCH_CACHE_DIR=cache))


def write_files(folder: Path, rows: int) -> list[str]:
    """A picture and a recording of noise for each row, and the lines of their table."""
    rng, lines = np.random.default_rng(0), []
    for row in range(rows):
        blocks = Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8))
        blocks.resize((_WIDTH, _HEIGHT), Image.Resampling.NEAREST).save(folder / f"{row}.jpg")
        soundfile.write(folder / f"{row}.wav", rng.uniform(-0.5, 0.5, _SECONDS * 16_000), 16_000)
        lines.append(f"{row}.jpg,{row}.wav,{row % 2}\n")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines, card = write_files(folder, 10 * rows), 'path = "table.csv"\n'
        for kind in ("image", "audio"):
            _run(_WRITE, folder, kind, folder / kind)
            card += f'[[views]]\n{kind} = "{kind}"\nencoder = "{kind}"\n'
        (folder / "card.toml").write_text(card)
        print("| Rows | Their items, decoded | Peak memory |\n|---:|---:|---:|")
        for count in (rows, 10 * rows):
            (folder / "table.csv").write_text("image,audio,label\n" + "".join(lines[:count]))
            timing = _run(_LOAD, folder / f"cache{count}", folder / "card.toml")
            decoded = count * (3 * _WIDTH * _HEIGHT + 4 * 16_000 * _SECONDS) / 1e9
            print(f"| {count:,} | {decoded:.2f} GB | {timing.peak:.3f} GB |")


if __name__ == "__main__":
    main()
