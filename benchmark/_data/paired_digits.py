"""Spoken digits and MNIST's pictures, paired into a table of files.

A digit's recordings are ordered by speaker and then by take. Its k-th recording gets its k-th picture.
"""

import csv
import gzip
import tempfile
from pathlib import Path

import numpy as np

from benchmark._data import download
from benchmark._data.cards import Card
from benchmark._files import digest

_VERSION = 1  # Raise it whenever the same sources come to give other files.
_SIDE = 28
_PGM = b"P5 %d %d 255\n" % (_SIDE, _SIDE)  # A picture is known by its bytes, and a PNG's depend on zlib.


def table(card: Card, sources: Path, cache: Path) -> Path:
    """The table, in a folder of `cache` that is made once.

    `sources` holds the card's three files, verified: the recordings, the pictures and their labels.
    """
    archive, pictures, labels = (sources / name for name in card.files)
    target = cache / f"paired-{digest([_VERSION, *(release.sha256 for release in card.downloads)])}"
    with download.lock(target):
        if not target.exists():
            with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
                folder = Path(scratch) / target.name
                folder.mkdir()
                recordings = download.members_of(archive, card.downloads[0].members)
                _write(recordings, _idx(pictures, 3), _idx(labels, 1), folder)
                folder.rename(target)
    return target / "table.csv"


def _idx(path: Path, axes: int) -> np.ndarray:
    """The bytes of an IDX file. Its header has a word for the type, and one for each axis."""
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=4 * (1 + axes))


def _write(recordings: dict[str, bytes], pixels: np.ndarray, labels: np.ndarray, folder: Path) -> None:
    pictures = pixels.reshape(-1, _SIDE, _SIDE)
    unused = {digit: iter(np.flatnonzero(labels == digit)) for digit in range(10)}
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["sound", "picture", "label", "speaker"])
        for name in sorted(recordings, key=_described):
            digit, speaker, _ = _described(name)
            number = next(unused[digit])
            (folder / name).write_bytes(recordings[name])
            (folder / f"{number}.pgm").write_bytes(_PGM + pictures[number].tobytes())
            rows.writerow([name, f"{number}.pgm", digit, speaker])


def _described(name: str) -> tuple[int, str, int]:
    """`7_theo_12.wav` is the digit 7, from the speaker theo, in take 12."""
    digit, speaker, take = name.removesuffix(".wav").split("_")
    return int(digit), speaker, int(take)
