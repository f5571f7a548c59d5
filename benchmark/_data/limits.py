"""Limits on size, expansion and nesting, checked against what a file declares before memory is taken."""

import os

from benchmark._errors import BenchError

MAX_VALUES = 500_000_000  # 4 GB as float64: six times the largest built-in dataset.
OBJECT_COST = 500  # A cell or struct member costs time and memory even when it is empty.
MAX_DEPTH = 16  # Of cells, structs, groups and an archive's folders within each other.
MAX_MEMBERS = 10_000  # Files in an archive.
MAX_EXPANSION = 200  # Tables of measurements shrink 3 to 10 times when they are compressed.
SMALL_BYTES = 20_000_000  # Up to here, any expansion is harmless.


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


def check_expansion(unpacked: int, packed: int, place: str) -> None:
    if unpacked > max(SMALL_BYTES, MAX_EXPANSION * packed):
        raise BenchError(
            f"{place} expands past the limit of {MAX_EXPANSION} times its size; "
            "if it is sound, save its data uncompressed"
        )
