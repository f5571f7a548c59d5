"""Noise in the shape of a built-in dataset. It serves to measure cost, and gives no result."""

from pathlib import Path

import numpy as np

from benchmark._data import Card


def write_noise(card: Card, file: Path, multiple: int = 1) -> Path:
    """With `multiple` times the dataset's rows."""
    rng, rows = np.random.default_rng(0), multiple * card.n_samples
    arrays = {f"x{v + 1}": rng.random((rows, dim), np.float32) for v, dim in enumerate(card.view_dims)}
    with file.open("wb") as stream:
        np.savez(stream, **{"labels": np.arange(rows) % card.n_classes, **arrays})  # type: ignore[arg-type]
    return file
