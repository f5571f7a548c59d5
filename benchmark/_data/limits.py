"""The size limit, which is checked against what a file declares before anything is allocated."""

import os

from benchmark._errors import BenchError

MAX_VALUES = 500_000_000  # 4 GB as float64: six times the largest built-in dataset.
OBJECT_COST = 500  # A cell or struct member costs time and memory even when it is empty.
MAX_DEPTH = 16  # Of cells and structs within each other.


class Budget:
    """Counts the values of one dataset, over all its files."""

    def __init__(self) -> None:
        setting = os.environ.get("BENCH_MAX_VALUES") or MAX_VALUES
        try:
            self.limit = int(float(setting))
        except (ValueError, OverflowError):
            raise BenchError(f"BENCH_MAX_VALUES must be a number, not {setting!r}") from None
        self.used = 0

    def spend(self, values: int, place: str) -> None:
        self.used += values
        if self.used > self.limit:
            raise BenchError(
                f"{place} would expand the data to {self.used:,} values, past the size limit of "
                f"{self.limit:,}; use fewer features or samples, or raise BENCH_MAX_VALUES"
            )
