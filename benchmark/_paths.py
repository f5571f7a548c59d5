"""Where the shipped files and the user's cache are."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent


def shipped(folder: str) -> Path:
    """`methods`, `datasets` or `reports`: beside the package in a checkout, inside it in a wheel."""
    installed = (PACKAGE / "datasets").is_dir()
    return (PACKAGE if installed else PACKAGE.parent) / folder


def cache_dir() -> Path:
    """The folder for downloads and compiled code."""
    return Path(os.environ.get("BENCH_CACHE_DIR") or platformdirs.user_cache_dir("tmur-bench"))
