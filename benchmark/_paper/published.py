"""The numbers that the paper prints. They are shown beside ours, and never stand in for them."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from benchmark import _paths


@dataclass(frozen=True)
class Published:
    mean: float
    std: float | None


@cache
def table(number: int) -> dict[tuple[str, str, str, str], Published]:
    """One of the paper's tables, by (method, dataset, condition, metric), in the paper's order."""
    return {
        (row["method"], row["dataset"], row["condition"], row["metric"]): Published(
            float(row["mean"]), float(row["std"]) if row["std"] else None
        )
        for row in _read("published.csv")
        if row["table"] == str(number)
    }


def methods(number: int = 1) -> list[str]:
    """The methods of one of the paper's tables, in its order. Table 1 has all of them."""
    return list(dict.fromkeys(method for method, *_ in table(number)))


def datasets(number: int) -> list[str]:
    return list(dict.fromkeys(dataset for _, dataset, *_ in table(number)))


def settings() -> dict[str, dict[str, float]]:
    """The paper's Table 6: dataset -> setting -> value."""
    return {
        row.pop("dataset"): {k: float(v) for k, v in row.items()} for row in _read("published_settings.csv")
    }


def _read(name: str) -> Iterator[dict[str, str]]:
    with (_paths.shipped("reports") / name).open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)
