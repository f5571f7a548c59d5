"""What tests of several areas share."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parent.parent


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def require(available, reason):
    """Skip on a user's machine for lack of something that CI must have."""
    if not available:
        (pytest.fail if os.environ.get("BENCH_REQUIRE_ALL") else pytest.skip)(reason)


def real_data():
    folder = Path(os.environ.get("BENCH_DATA_DIR", "no-such-folder"))
    require((folder / "handwritten.mat").exists(), "set BENCH_DATA_DIR to a folder of the real datasets")
    return folder
