"""The choices of protocol that a user can make, and the constants that they cannot."""

from dataclasses import dataclass, field, replace

from benchmark._errors import BenchError, unknown
from benchmark._protocol.promise import Promise

SEEDS = (3407, 7, 601, 101, 503)
TEST_FRACTION = 0.2
HELD_OUT_FRACTION = 0.2  # Of the training rows, for tuning, calibration or a promise.
RULES = ("last", "validation", "oracle")
SPLITS = ("auto", "random", "given", "kfold")
PRECISIONS = ("float32", "float64", "bfloat16")

# Raise this whenever a change to the harness changes results. Stored runs are then repeated.
NUMERICS = 1


def standard_conditions(views: int) -> list[str]:
    """What every run is scored under, after its clean rows."""
    names = ["noise-0.1", "noise-1", "noise-10", "strength-2", "strength-5", "conflict"]
    if views > 1:
        names += ["missing-view", *(f"noisy-view-{view + 1}" for view in range(views))]
    return names


@dataclass(frozen=True)
class Protocol:
    split: str = "random"  # random, given or kfold; or auto, until `splits.resolved` has seen the dataset.
    folds: int = 1
    validation: float = 0.0  # The share of the training rows held out to choose an epoch.
    calibrated: bool = False
    trials: int = 0  # Above 0, settings were tuned for each seed with this many trials...
    tuning_fraction: float = 0.0  # ...on this share of its training rows.
    precision: str = "float32"  # float32, float64 or bfloat16 (matrix products only)
    stored_validation: str = ""  # A digest of the rows, where a stored split says which to hold out.
    inherited: bool = False  # The tuning was of the plain method, and this run's settings came on top of it.
    promise: Promise = field(default_factory=Promise)

    def for_trials(self) -> "Protocol":
        """That of its tuning trials, which neither validate nor calibrate, but reserve the same rows."""
        return replace(self, trials=0, validation=0.0, calibrated=False)

    @classmethod
    def of(
        cls,
        *,
        split: str,
        folds: int | None,
        validation: float | None,
        calibrate: bool,
        precision: str,
        trials: int,
        holdout: float,
        promise: Promise,
    ) -> "Protocol":
        """The checked protocol for a user's options, in one spelling, so that equal wishes share runs."""
        for kind, value, known in (("split", split, SPLITS), ("precision", precision, PRECISIONS)):
            if value not in known:
                raise unknown(kind, value, known)
        if folds is not None and (split != "kfold" or folds < 2):
            raise BenchError("folds must be 2 or more, and need the kfold split")
        if not (0 <= (validation or 0) < 1 and 0 < holdout < 1):
            raise BenchError("a held-out share must lie between 0 and 1")
        if trials < 0:
            raise BenchError("the number of trials cannot be negative")
        folds = folds or (5 if split == "kfold" else 1)
        return cls(
            split,
            folds,
            float(validation or 0),
            bool(calibrate),
            trials,
            holdout if trials else 0.0,
            precision,
            promise=promise,
        )
