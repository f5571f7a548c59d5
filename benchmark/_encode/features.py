"""The features of many items. Each is computed once, and kept under its content and its encoder."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmark._encode import media, store
from benchmark._encode.encoders import Encoder, find, folder_of
from benchmark._encode.items import NOUNS, Item
from benchmark._errors import BenchError
from benchmark._files import digest

log = logging.getLogger("benchmark")


@dataclass(frozen=True, eq=False)
class RawView:
    """What a view's features were made from."""

    encoder: Encoder
    items: tuple[Item | None, ...]  # One for each sample: None where the view is absent.
    device: str | None  # Where to compute features. With None, they must be in the cache.


def features(view: RawView) -> np.ndarray:
    """float64 [items, width], with NaN for None. There must be an item."""
    encoder, items, device = view.encoder, view.items, view.device
    distinct = {item.digest: item for item in items if item}
    with store.opened(f"{encoder.kind}-{encoder.identity}") as kept:

        def lacking() -> list[Item]:
            return [item for key, item in distinct.items() if kept.get(key) is None]

        if lacking():
            if device is None:
                raise BenchError(
                    f"its {NOUNS[encoder.kind]} are not encoded; `bench datasets inspect` does that"
                )
            # Processes that want the same items take turns, and the later ones find them in the cache.
            with _turn(kept.path.with_suffix(f".{digest(sorted(distinct), 2)}.lock"), encoder):
                if left := lacking():
                    _compute(encoder, left, device, kept)
        values = np.full((len(items), len(kept.get(next(iter(distinct))) or b"") // 4), np.nan)
        for row, item in zip(values, items, strict=True):
            if item:
                row[:] = np.frombuffer(kept.get(item.digest) or b"", "<f4")
    return values


def _turn(path: Path, encoder: Encoder) -> Any:
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        return lock.acquire(timeout=5)
    except Timeout:
        log.info("waiting for another process, which is encoding with %s", encoder.name)
        return lock.acquire()


def _compute(encoder: Encoder, items: list[Item], device: str, kept: store.Store) -> None:
    from tqdm import tqdm

    from benchmark._encode.network import Network

    if find(encoder.kind, encoder.name, encoder.layer, offline=True).identity != encoder.identity:
        raise BenchError(f"the encoder {encoder.name} changed after the data was loaded; repeat the command")
    network = Network(encoder, folder_of(encoder.kind, encoder.name, offline=True), device)
    noun, digests = NOUNS[encoder.kind], (item.digest for item in items)
    log.info("encoding %d %s with %s on %s", len(items), noun, encoder.name, network.device)
    with tqdm(desc=f"encoding {noun}", total=len(items), leave=False, disable=None) as bar:
        for batch in network.batches(contents(items, encoder.side)):
            kept.put([(next(digests), found.astype("<f4").tobytes()) for found in batch])
            bar.update(len(batch))


def contents(items: Iterable[Item], side: int) -> Iterator[Any]:
    for item in items:
        try:
            yield item.read(side)
        except media.Unusable as fault:
            raise BenchError(f"{item.source} was checked, but {fault}; repeat the command") from None
