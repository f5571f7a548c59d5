"""The choices of protocol that a user can make, and the constants that they cannot."""

from dataclasses import dataclass

SEEDS = (3407, 7, 601, 101, 503)
TEST_FRACTION = 0.2
HELD_OUT_FRACTION = 0.2  # Of the training rows, for tuning and calibration, unless --validation is given.
RULES = ("last", "validation", "oracle")

# Raise this whenever a change to the harness changes results. Stored runs are then repeated.
NUMERICS = 1


@dataclass(frozen=True)
class Protocol:
    split: str = "random"  # random, given or kfold
    folds: int = 1
    validation: float = 0.0  # The share of the training rows held out to choose an epoch.
    calibrated: bool = False
    trials: int = 0  # Above 0, settings were tuned for each seed with this many trials...
    tuning_fraction: float = 0.0  # ...on this share of its training rows.
    precision: str = "float32"  # float32, float64 or bfloat16 (matrix products only)
