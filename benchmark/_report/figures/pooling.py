"""Per-row predictions of a cell, pooled over its seeds, and their density."""

from collections.abc import Mapping

import numpy as np

from benchmark._analysis.rows import Row
from benchmark._report.ledger import Ledger

_GRID = 200
_NARROWEST = 0.012  # Of the range. A spike at one value would flatten every other curve.


def pooled(ledger: Ledger, row: Row, dataset: str, row_axes: Mapping[str, int]) -> dict[str, np.ndarray]:
    """Each named array, joined along its axis of rows. Empty unless some run has them all."""
    cell = ledger.scope.cell(row, dataset)
    runs = [run for run in cell.finished if run.scores(ledger.rule, "accuracy")]
    found = [arrays for run in runs if len(arrays := run.arrays(ledger.rule, row_axes)) == len(row_axes)]
    if not found:
        return {}
    ledger.pool(row, cell)
    return {name: np.concatenate([arrays[name] for arrays in found], axis) for name, axis in row_axes.items()}


def density(values: np.ndarray, low: float = 0, high: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel estimate with Silverman's bandwidth, reflected at both ends of the range."""
    counts, edges = np.histogram(np.clip(values, low, high), _GRID, (low, high))
    centres = (edges[:-1] + edges[1:]) / 2
    bandwidth = max(1.06 * float(np.std(values)) * len(values) ** -0.2, _NARROWEST * (high - low))
    sources = np.stack([centres, 2 * low - centres, 2 * high - centres])
    kernels = np.exp(-0.5 * ((centres[:, None, None] - sources) / bandwidth) ** 2).sum(1)
    heights = kernels @ counts
    return centres, heights / (heights.sum() * (edges[1] - edges[0]))
