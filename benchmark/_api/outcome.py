"""What a metric is computed from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Outcome:
    """One run's predictions for its test rows, under one condition and one selection rule.

    Whatever the run lacks is None.
    """

    labels: np.ndarray  # int64 [rows]
    predicted: np.ndarray  # int64 [rows]
    confidence: np.ndarray  # [rows]: the largest probability
    uncertainty: np.ndarray | None = None  # [rows], in [0, 1]
    probabilities: np.ndarray | None = None  # [rows, classes]
