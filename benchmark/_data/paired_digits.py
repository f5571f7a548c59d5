"""Spoken digits and MNIST's pictures, paired into a table of files.

A digit's recordings are ordered by speaker and then by take. Its k-th recording gets its k-th picture.
"""

import csv
import gzip
import tempfile
from pathlib import Path

import numpy as np

from benchmark._data import download

_SIDE = 28


def build(recordings: Path, members: str, pictures: Path, labels: Path, target: Path) -> Path:
    """Create the folder `target`, unless it exists, from verified files. Returns the table in it."""
    with download.lock(target):
        if not target.exists():
            with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
                folder = Path(scratch) / target.name
                folder.mkdir()
                _write(download.members_of(recordings, members), _idx(pictures, 3), _idx(labels, 1), folder)
                folder.rename(target)
    return target / "table.csv"


def _idx(path: Path, axes: int) -> np.ndarray:
    """The bytes of an IDX file. Its header has a word for the type, and one for each axis."""
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=4 * (1 + axes))


def _write(recordings: dict[str, bytes], pixels: np.ndarray, labels: np.ndarray, folder: Path) -> None:
    from PIL import Image

    pictures = pixels.reshape(-1, _SIDE, _SIDE)
    unused = {digit: iter(np.flatnonzero(labels == digit)) for digit in range(10)}
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["sound", "picture", "label", "speaker"])
        for name in sorted(recordings, key=_described):
            digit, speaker, _ = _described(name)
            number = next(unused[digit])
            (folder / name).write_bytes(recordings[name])
            Image.fromarray(pictures[number]).save(folder / f"{number}.png")
            table.writerow([name, f"{number}.png", digit, speaker])


def _described(name: str) -> tuple[int, str, int]:
    """`7_theo_12.wav` is the digit 7, from the speaker theo, in take 12."""
    digit, speaker, take = name.removesuffix(".wav").split("_")
    return int(digit), speaker, int(take)
